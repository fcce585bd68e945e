package sources

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func chart(url, name, version string) Request {
	return request(Source{RepoURL: url, Chart: name, TargetRevision: version})
}

var chartVersions = []string{"1.2.0", "1.10.0+build.5", "2.0.0", "3.0.0-rc.1"}

func testChartVersions(t *testing.T, url string) {
	t.Helper()
	s := newStore(t, Options{})
	for wanted, want := range map[string]string{"": "2.0.0", "1.2.0": "1.2.0", "1.x": "1.10.0+build.5", "~1.2": "1.2.0", "3.0.0-rc.1": "3.0.0-rc.1"} {
		if got := wantValues(t, s, chart(url, "shop", wanted), want).Revisions[0]; got != want {
			t.Errorf("%q has the revision %s", wanted, got)
		}
	}
	wantFault(t, s, chart(url, "shop", "9.x"), fault.NotFound, "9.x")
	wantFault(t, s, chart(url, "shoq", "1.2.0"), fault.NotFound, "shoq")
	_, inside := s.InHistory(t.Context(), chart(url, "shop", "1.x"), 0, "1.2.0")
	if _, outside := s.InHistory(t.Context(), chart(url, "shop", "1.x"), 0, "2.0.0"); inside != nil || outside == nil {
		t.Errorf("a version in the range gave %v, and one outside it %v", inside, outside)
	}
}

func TestHelmRepository(t *testing.T) {
	charts := servers.NewCharts(t)
	charts.Add("basket", "9.0.0", chartOf("basket"))
	charts.Add("till", "9.0.0", chartOf("till"))
	for _, version := range chartVersions {
		charts.Add("shop", version, chartOf(version))
	}
	t.Run("versions and ranges resolve, and each chart is downloaded once", func(t *testing.T) {
		testChartVersions(t, charts.URL+"/")
		if downloads := len(charts.Requests("shop-1.2.0")); downloads != 1 {
			t.Errorf("downloaded %d times", downloads)
		}
	})
	t.Run("an index in JSON is read, and a web page is not", func(t *testing.T) {
		other := servers.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"apiVersion":"v1","entries":{"shop":[{"version":"1.2.0","urls":["%s/shop-1.2.0.tgz"]}]}}`, charts.URL)
		}))
		wantValues(t, newStore(t, Options{}), chart(other.Base, "shop", ""), "1.2.0")
		other.Override(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") }))
		wantFault(t, newStore(t, Options{}), chart(other.Base, "shop", ""), fault.Other, "not a chart index")
	})
	t.Run("a large index is read, and one that fills the memory fails alone", func(t *testing.T) {
		padded := func(padding string) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"padding":%s,"entries":{"shop":[{"version":"1.2.0","urls":["%s/shop-1.2.0.tgz"]}]}}`, padding, charts.URL)
			})
		}
		other := servers.Serve(t, padded(strings.Repeat("x", 2<<20)))
		wantValues(t, newStore(t, Options{}), chart(other.Base, "shop", ""), "1.2.0")
		if testing.Short() {
			return
		}
		other.Override(padded("[" + strings.Repeat("0,", 10<<20) + "0]"))
		wantFault(t, newStore(t, Options{}), chart(other.Base, "shop", ""), fault.Other, "went over the limit of 1024 MiB of memory")
	})
	t.Run("helm repo add gives the login and the certificate authority", func(t *testing.T) {
		private := servers.NewCharts(t)
		private.Add("shop", "1.0.0", chartOf("private"))
		private.RequireLogin("deploy", token)
		backend, _ := url.Parse(private.Base)
		secure := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(backend))
		secure.Config.ErrorLog = log.New(io.Discard, "", 0)
		secure.StartTLS()
		defer secure.Close()
		dir, r := t.TempDir(), chart(secure.URL+"/charts", "shop", "")
		t.Setenv("HELM_REPOSITORY_CONFIG", dir+"/repositories.yaml")
		wantFault(t, newStore(t, Options{}), r, fault.Network, "SSL_CERT_FILE")
		write(t, dir+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
		stored := fmt.Sprintf("repositories:\n- url: %s/charts/\n  caFile: %s/ca.pem\n", secure.URL, dir)
		write(t, dir+"/repositories.yaml", stored)
		wantFault(t, newStore(t, Options{}), r, fault.Credentials, "helm repo add")
		write(t, dir+"/repositories.yaml", stored+"  username: deploy\n  password: "+token+"\n")
		wantValues(t, newStore(t, Options{}), r, "private")
	})
	t.Run("what an index points to is checked, and gets no login", func(t *testing.T) {
		index, registry := servers.NewCharts(t), servers.NewRegistry(t)
		index.RequireLogin("deploy", token)
		registry.PushChart("charts", "shop", "4.0.0", chartOf("registry"))
		index.List("shop", "1.2.0", charts.URL+"/shop-1.2.0.tgz", servers.Chart("shop", "1.2.0", chartOf("1.2.0")))
		index.List("shop", "2.0.0", charts.URL+"/shop-2.0.0.tgz", []byte("something else"))
		index.List("shop", "3.0.0", "file://"+t.TempDir()+"/shop.tgz", nil)
		index.List("shop", "4.0.0", registry.URL+"/charts/shop:4.0.0", nil)
		s, private := newStore(t, Options{}), withLogin(index.URL, token)
		passing := chart(private, "shop", "1.2.0")
		passing.Sources[0].Helm = &Helm{PassCredentials: true}
		wantValues(t, s, passing, "1.2.0")
		wantFault(t, s, chart(private, "shop", "2.0.0"), fault.Other, "digest")
		wantFault(t, s, chart(private, "shop", "3.0.0"), fault.Other, "no web address")
		wantValues(t, s, chart(private, "shop", "4.0.0"), "registry")
		wantNoLogin(t, charts.HTTP)
		wantNoLogin(t, registry.HTTP)
	})
}

func TestRegistry(t *testing.T) {
	registry := servers.NewRegistry(t)
	t.Run("a chart resolves under each spelling of its address", func(t *testing.T) {
		for _, version := range chartVersions {
			registry.PushChart("charts", "shop", version, chartOf(version))
		}
		testChartVersions(t, registry.URL+"/charts")
		s := newStore(t, Options{})
		wantValues(t, s, chart(registry.Host()+"/charts", "shop", "1.x"), "1.10.0+build.5")
		wantValues(t, s, chart(registry.URL+"/charts/shop", "shop", "1.2.0"), "1.2.0")
		wantValues(t, s, request(Source{RepoURL: registry.URL + "/charts/shop", Path: ".", TargetRevision: "2.0.0"}), "2.0.0")
	})
	t.Run("an artifact resolves by tag, range and digest", func(t *testing.T) {
		s := newStore(t, Options{})
		digest := registry.PushArtifact("shop", "v1.0.0", map[string]string{"./app/a.yaml": configMap("a", "one")})
		for _, r := range []Request{at(registry.URL+"/shop", "v1.0.0"), at(registry.URL+"/shop", "^1"), at(registry.URL+"/shop", digest), at(registry.URL+"/shop:v1.0.0", ""), at(registry.URL+"/shop@"+digest, "")} {
			if got := wantValues(t, s, r, "one").Revisions[0]; got != digest {
				t.Errorf("%+v has the revision %s", r.Sources, got)
			}
		}
		wantFault(t, s, at(registry.URL+"/shop", ""), fault.NotFound, `"latest"`)
	})
	t.Run("files pushed one to a layer are all read", func(t *testing.T) {
		layer := func(name string) servers.Layer {
			return servers.Layer{MediaType: "application/vnd.oci.image.layer.v1.tar", Title: "app/" + name + ".yaml", Content: []byte(configMap(name, name))}
		}
		registry.Push("loose", "latest", "application/vnd.oci.empty.v1+json", layer("a"), layer("b"))
		wantValues(t, newStore(t, Options{}), at(registry.URL+"/loose", ""), "a b")
	})
	t.Run("Docker's login is used for its own registry only", func(t *testing.T) {
		private, other, dir := servers.NewRegistry(t), servers.NewRegistry(t), t.TempDir()
		private.PushArtifact("shop", "latest", map[string]string{"app/a.yaml": configMap("a", "private")})
		private.RequireLogin("deploy", token)
		other.RequireLogin("deploy", token)
		t.Setenv("DOCKER_CONFIG", dir)
		s, r := newStore(t, Options{}), at(private.URL+"/shop", "")
		wantFault(t, s, r, fault.Credentials, "docker login")
		write(t, dir+"/config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, private.Host(), base64.StdEncoding.EncodeToString([]byte("deploy:"+token))))
		s.Refresh(r)
		wantValues(t, s, r, "private")
		wantFault(t, s, at(other.URL+"/shop", ""), fault.Credentials, "docker login")
		wantNoLogin(t, other.HTTP)
	})
	t.Run("a credential helper's login buys a bearer token", func(t *testing.T) {
		backend, dir := servers.NewRegistry(t), t.TempDir()
		backend.PushArtifact("shop", "latest", map[string]string{"app/a.yaml": configMap("a", "private")})
		tokens := servers.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"token":%q}`, "for-"+r.URL.Query().Get("scope"))
		}))
		tokens.RequireLogin("deploy", token)
		address, _ := url.Parse(backend.Base)
		front := servers.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer for-repository:shop:pull" {
				httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test",scope="repository:shop:pull"`, tokens.Base))
			w.WriteHeader(http.StatusUnauthorized)
		}))
		t.Setenv("DOCKER_CONFIG", dir)
		t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		r := at("oci://"+front.Host()+"/shop", "")
		wantFault(t, newStore(t, Options{}), r, fault.Credentials, "docker login")
		write(t, dir+"/config.json", fmt.Sprintf(`{"credHelpers":{%q:"vault"}}`, front.Host()))
		wantFault(t, newStore(t, Options{}), r, fault.Credentials, "docker-credential-vault")
		write(t, dir+"/docker-credential-vault", "#!/bin/sh\necho '{\"Username\":\"deploy\",\"Secret\":\""+token+"\"}'\n")
		must(t, os.Chmod(dir+"/docker-credential-vault", 0o700))
		wantValues(t, newStore(t, Options{}), r, "private")
	})
}

// headers makes an archive of entries without content.
func headers(entries ...tar.Header) []byte {
	var packed bytes.Buffer
	for _, entry := range entries {
		_ = tar.NewWriter(&packed).WriteHeader(&entry)
	}
	return packed.Bytes()
}

func TestBadArchivesAreRefused(t *testing.T) {
	whole := servers.Archive(map[string]string{"a.yaml": configMap("a", "one")})
	link := tar.Header{Name: "a.yaml", Typeflag: tar.TypeSymlink, Linkname: "../outside"}
	registry, s := servers.NewRegistry(t), newStore(t, Options{})
	for i, c := range []struct {
		archive []byte
		words   string
	}{
		{headers(tar.Header{Name: "app/../../a.yaml"}), "leaves the source's root"},
		{headers(tar.Header{Name: "/a.yaml"}), "leaves the source's root"},
		{headers(link), "a.yaml points outside"},
		{headers(link, tar.Header{Name: "a.yaml/b.yaml"}), "under a file or symlink"},
		{headers(tar.Header{Name: "a.yaml", Typeflag: tar.TypeLink, Linkname: "/outside"}), "outside the archive"},
		{headers(tar.Header{Name: "a.yaml", Typeflag: tar.TypeFifo}), "a device or a pipe"},
		{headers(tar.Header{Name: "a.yaml", Size: 100 << 20}), "limit of 64 MiB"},
		{headers(tar.Header{Name: "a.yaml", Size: 1 << 40}), "limit of 256 MiB"},
		{headers(tar.Header{Name: strings.Repeat("d/", 70) + "a.yaml"}), "limit of 64 folders"},
		{whole[:len(whole)-6], "not a whole tar archive"},
	} {
		t.Run(c.words, func(t *testing.T) {
			registry.Push("bad", fmt.Sprint("case", i), "application/json", servers.Layer{MediaType: "application/tar+gzip", Content: c.archive})
			wantFault(t, s, request(Source{RepoURL: registry.URL + "/bad", TargetRevision: fmt.Sprint("case", i)}), fault.Other, c.words)
		})
	}
}

func TestBucket(t *testing.T) {
	bucket := newBucket(t)
	bucket.Put("shop/a.yaml", configMap("a", "one"))
	bucket.Put("shop/deep/b.yaml", configMap("b", "two"))
	bucket.Put("shop-old/c.yaml", configMap("c", "old"))
	r := bare(bucket.URL + "/shop")
	t.Run("only what changed is downloaded again", func(t *testing.T) {
		s := newStore(t, Options{})
		wantValues(t, s, r, "one two")
		bucket.Put("shop/new.yaml", configMap("new", "three"))
		s.Refresh(r)
		wantValues(t, s, r, "one three two")
		bucket.Delete("shop/new.yaml")
		s.Refresh(r)
		wantValues(t, s, r, "one two")
		if downloads := len(bucket.Requests("GET /manifests/shop/a.yaml")); downloads != 1 {
			t.Errorf("downloaded %d times", downloads)
		}
	})
	t.Run("a prefix may be one object, but not nothing", func(t *testing.T) {
		s := newStore(t, Options{})
		wantValues(t, s, bare(bucket.URL+"/shop/a.yaml"), "one")
		wantValues(t, s, bare(bucket.URL), "old one two")
		wantFault(t, s, bare(bucket.URL+"/sho"), fault.NotFound, "holds no objects")
		wantFault(t, s, bare("s3://missing/shop"), fault.NotFound, "NoSuchBucket")
	})
	t.Run("a profile gives the keys", func(t *testing.T) {
		home := newHome(t)
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		wantFault(t, newStore(t, Options{}), r, fault.Credentials, "AccessDenied")
		t.Setenv("AWS_PROFILE", "ops")
		wantFault(t, newStore(t, Options{}), r, fault.Credentials, "cannot get AWS credentials")
		write(t, home+"/.aws/credentials", "[ops]\naws_access_key_id = "+servers.AccessKey+"\naws_secret_access_key = "+token+"\n")
		wantValues(t, newStore(t, Options{}), r, "one two")
	})
	t.Run("an endpoint named by the address gets none of the user's keys", func(t *testing.T) {
		other, s := servers.NewS3(t), newStore(t, Options{})
		wantFault(t, s, bare(other.URL+"/shop?endpoint="+other.Base), fault.Credentials, "AccessDenied")
		wantNoLogin(t, other.HTTP)
		wantValues(t, s, bare(bucket.URL+"/shop?endpoint="+bucket.Base), "one two")
	})
}
