package sources

import (
	"bytes"
	"compress/gzip"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// with gives a request's source the options of a controller's app.
func with(r Request, options Fallback) Request {
	r.Sources[0].Fallback = &options
	return r
}

func TestLayers(t *testing.T) {
	const image, other = "application/vnd.oci.image.layer.v1.tar+gzip", "application/vnd.example.tar+gzip"
	// layer has a ConfigMap for each name, in a file of that name.
	layer := func(mediaType, value string, names ...string) servers.Layer {
		files := map[string]string{}
		for _, name := range names {
			files[name] = configMap(strings.NewReplacer("/", "-", ".", "-").Replace(name), value)
		}
		return servers.Layer{MediaType: mediaType, Content: servers.Archive(files)}
	}
	a, b := layer(image, "a", "a.yaml"), layer(other, "b", "sub/b.yaml")
	loose := servers.Layer{MediaType: "application/yaml", Title: "c.yaml", Content: []byte(configMap("c", "c"))}
	sbom := servers.Layer{MediaType: "application/spdx+json", Content: []byte("{}")}
	packedChart := func(value string) servers.Layer {
		return servers.Layer{MediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", Content: servers.Chart("shop", "1.0.0", chartOf(value))}
	}
	registry, s := servers.NewRegistry(t), newStore(t, Options{})
	for name, c := range map[string]struct {
		layers        []servers.Layer
		options       Fallback
		want, refusal string
	}{
		"all-are-read":            {layers: []servers.Layer{a, sbom, b, loose}, want: "a b c"},
		"an-archive-after-a-file": {layers: []servers.Layer{loose, a}, want: "a c"},
		"a-later-file-wins":       {layers: []servers.Layer{a, layer(image, "new", "a.yaml")}, want: "new"},
		"a-whiteout-deletes":      {layers: []servers.Layer{a, b, layer(image, "x", ".wh.sub")}, want: "a"},
		"an-opaque-folder":        {layers: []servers.Layer{a, b, layer(image, "new", "sub/.wh..wh..opq", "sub/d.yaml")}, want: "a new"},
		"an-unknown-layer":        {layers: []servers.Layer{a, {MediaType: "application/yaml", Content: loose.Content}}, refusal: "layer 2 (application/yaml)"},
		"two-charts":              {layers: []servers.Layer{packedChart("a"), packedChart("b")}, refusal: "2 layers"},
		"flux-takes-the-first":    {layers: []servers.Layer{a, b}, options: Fallback{Flux: true}, want: "a"},
		"flux-selects":            {layers: []servers.Layer{a, b}, options: Fallback{Flux: true, Layer: other}, want: "b"},
		"flux-selects-nothing":    {layers: []servers.Layer{a}, options: Fallback{Flux: true, Layer: other}, refusal: "layerSelector"},
		"argo-skips-other-types":  {layers: []servers.Layer{loose, a}, options: Fallback{ArgoCD: true}, want: "a"},
		"argo-wants-one":          {layers: []servers.Layer{a, b}, options: Fallback{ArgoCD: true}, refusal: "2 layers"},
	} {
		t.Run(name, func(t *testing.T) {
			registry.Push("shop", name, "application/vnd.oci.image.config.v1+json", c.layers...)
			c.options.Recurse = true
			switch r := with(request(Source{RepoURL: registry.URL + "/shop", TargetRevision: name}), c.options); {
			case c.refusal == "":
				wantValues(t, s, r, c.want)
			case c.options.Flux:
				wantFault(t, s, r, fault.NotFound, c.refusal)
			default:
				wantFault(t, s, r, fault.Other, c.refusal)
			}
		})
	}
}

func TestRangesAreStrictExceptForArgoCD(t *testing.T) {
	repo, charts, registry, s := testenv.NewRepo(t), servers.NewCharts(t), servers.NewRegistry(t), newStore(t, Options{})
	for _, version := range []string{"4821937", "1.4.0"} {
		commitValue(repo, version)
		repo.Git("tag", version)
		charts.Add("shop", version, chartOf(version))
		registry.PushChart("charts", "shop", version, chartOf(version))
	}
	for _, r := range []Request{at(repo.URL, ">=1.0.0"), chart(charts.URL, "shop", ">=1.0.0"), chart(registry.URL+"/charts", "shop", "")} {
		wantValues(t, s, r, "1.4.0")
		wantValues(t, s, with(r, Fallback{ArgoCD: true}), "4821937")
		r.Sources[0].TargetRevision, r.Sources[0].Fallback = "4821937", nil
		wantValues(t, s, r, "4821937")
	}
}

func TestTagPrefix(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	for _, tag := range []string{"1.0.1", "v1.0.7", "shop/1.0.1", "shop/1.0.2", "till/1.0.9"} {
		commitValue(repo, tag)
		repo.Git("tag", tag)
	}
	repo.Git("branch", "1.x", "1.0.1")
	prefixed := func(revision string) Request {
		return request(Source{RepoURL: repo.URL, Path: "app", TargetRevision: revision, TagPrefix: "shop/"})
	}
	for revision, want := range map[string]string{"1.0.*": "shop/1.0.2", "1.0.1": "shop/1.0.1", "1.x": "shop/1.0.2", "main": "till/1.0.9"} {
		wantValues(t, s, prefixed(revision), want)
	}
	wantFault(t, s, prefixed("v1.0.7"), fault.NotFound, `the prefix "shop/"`)
	wantValues(t, s, at(repo.URL, "1.0.*"), "v1.0.7")
	wantValues(t, s, at(repo.URL, "1.x"), "1.0.1")
	wantValues(t, s, with(at(repo.URL, "1.x"), Fallback{ArgoCD: true}), "v1.0.7")
}

func TestSparseCheckout(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	for _, name := range []string{"top", "apps/shop/a", "apps/shop-old/b", "apps/till/c", "infra/d"} {
		value := name[strings.LastIndex(name, "/")+1:]
		repo.Write(name+".yaml", configMap(value, value))
	}
	repo.Commit("Start")
	for _, address := range []string{repo.URL, repo.Dir} {
		wantValues(t, s, with(request(Source{RepoURL: address}), Fallback{Flux: true, Sparse: []string{"./apps/shop", "infra/"}}), "a b d")
		wantValues(t, s, with(request(Source{RepoURL: address}), Fallback{Flux: true}), "a b c d top")
		wantValues(t, s, with(request(Source{RepoURL: address}), Fallback{Flux: true, Ignore: "/*\n!/infra"}), "d")
	}
	wantFault(t, s, with(request(Source{RepoURL: repo.URL, Path: "infra"}), Fallback{Flux: true, Sparse: []string{"apps"}}), fault.NotFound, "infra")
}

func TestAManifestInGitLFSIsNotSkipped(t *testing.T) {
	repo := repoWith(t, "one")
	repo.Write("app/crds.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n")
	repo.Commit("Add")
	wantFault(t, newStore(t, Options{}), at(repo.URL, ""), fault.Other, "app/crds.yaml is stored in Git LFS")
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = out.Write(content)
	_ = out.Close()
	return packed.Bytes()
}

// encoding is a proxy that says that the replies for some paths are compressed. It compresses them too if asked to.
func encoding(t *testing.T, backend *servers.HTTP, paths string, compress bool) *servers.HTTP {
	address, _ := url.Parse(backend.Base)
	proxy := httputil.NewSingleHostReverseProxy(address)
	return servers.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		body := reply.Body.Bytes()
		if strings.Contains(r.URL.Path, paths) {
			w.Header().Set("Content-Encoding", "gzip")
			if compress {
				body = gzipped(body)
				w.Header().Del("Content-Length")
				w.Header().Set("ETag", "W/"+w.Header().Get("ETag"))
			}
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(body)
	}))
}

func TestContentEncoding(t *testing.T) {
	t.Run("on a chart, whether or not it is compressed again", func(t *testing.T) {
		charts := servers.NewCharts(t)
		charts.Add("shop", "1.0.0", chartOf("one"))
		for _, compress := range []bool{false, true} {
			front := encoding(t, charts.HTTP, ".tgz", compress)
			wantValues(t, newStore(t, Options{}), chart(front.Base+"/charts", "shop", ""), "one")
			if len(front.Requests(".tgz")) != 1 {
				t.Error("the chart did not pass the proxy")
			}
		}
	})
	t.Run("on a layer", func(t *testing.T) {
		registry := servers.NewRegistry(t)
		registry.PushArtifact("shop", "latest", map[string]string{"app/a.yaml": configMap("a", "one")})
		wantValues(t, newStore(t, Options{}), at("oci://"+encoding(t, registry.HTTP, "/blobs/", false).Host()+"/shop", ""), "one")
	})
	t.Run("on an object, whether it is stored so or sent so", func(t *testing.T) {
		bucket := newBucket(t)
		bucket.Put("stored/a.yaml", string(gzipped([]byte(configMap("a", "one")))))
		bucket.Put("plain/a.yaml", configMap("a", "one"))
		for _, c := range []struct {
			prefix   string
			compress bool
		}{{"/stored", false}, {"/plain", true}, {"/plain", false}} {
			t.Setenv("AWS_ENDPOINT_URL_S3", encoding(t, bucket.HTTP, ".yaml", c.compress).Base)
			wantValues(t, newStore(t, Options{}), bare(bucket.URL+c.prefix), "one")
		}
	})
}

func TestBucketsOfRealPrograms(t *testing.T) {
	bucket, s := newBucket(t), newStore(t, Options{})
	for key, content := range map[string]string{
		"shop": "", "shop/db": "", "shop/db_$folder$": "", "shop/db/a.yaml": configMap("a", "a"), `shop/web\b.yaml`: configMap("b", "b"),
		"emptied": "", "twice/x/a.yaml": configMap("a", "a"), `twice/x\a.yaml`: configMap("b", "b"),
	} {
		bucket.Put(key, content)
	}
	wantValues(t, s, bare(bucket.URL+"/shop"), "a b")
	wantValues(t, s, request(Source{RepoURL: bucket.URL + "/shop", Path: "web"}), "b")
	wantFault(t, s, bare(bucket.URL+"/emptied"), fault.NotFound, "holds no objects")
	wantFault(t, s, bare(bucket.URL+"/twice"), fault.Other, `both the file "x/a.yaml"`)
}

func TestAnAppThatDoesNotRecurseKeepsAFileWithABackslash(t *testing.T) {
	bucket, cache := newBucket(t), t.TempDir()
	for key, value := range map[string]string{"a.yaml": "a", `web\b.yaml`: "b", "web/c.yaml": "c", `web/db\d.yaml`: "d", `web\._b.yaml`: "debris"} {
		bucket.Put("shop/"+key, configMap(value, value))
	}
	for range 2 {
		// The second store finds the files in the cache.
		s := newStore(t, Options{CacheDir: cache})
		wantValues(t, s, request(Source{RepoURL: bucket.URL + "/shop"}), "a b")
		wantValues(t, s, request(Source{RepoURL: bucket.URL + "/shop", Path: "web"}), "b c d")
		wantValues(t, s, bare(bucket.URL+"/shop"), "a b c d")
	}
}
