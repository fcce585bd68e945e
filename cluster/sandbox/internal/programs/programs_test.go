package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	apiServerPath = "/v" + KubernetesVersion + "/bin/linux/arm64/" + APIServer
	etcdBundle    = "etcd-" + etcdVersion + "-linux-arm64"
	etcdPath      = "/" + etcdVersion + "/" + etcdBundle + ".tar.gz"
	etcdSumsPath  = "/" + etcdVersion + "/SHA256SUMS"
)

// mirror serves releases in which each program's content is its name.
type mirror struct {
	releases
	files    map[string]string
	requests atomic.Int32
}

func newMirror(t *testing.T) *mirror {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(binVariable, "")
	digest := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	archive := tarball(t, etcdBundle+"/etcdctl", etcdBundle+"/etcd")
	m := &mirror{files: map[string]string{
		etcdPath:     archive,
		etcdSumsPath: digest("other") + "  etcd-other.zip\n" + digest(archive) + "  " + etcdBundle + ".tar.gz\n",
	}}
	for _, name := range []string{APIServer, ControllerManager} {
		path := strings.TrimSuffix(apiServerPath, APIServer) + name
		m.files[path], m.files[path+".sha256"] = name, digest(name)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		if content, found := m.files[r.URL.Path]; found {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.releases = releases{kubernetes: server.URL, etcd: server.URL, os: "linux", arch: "arm64"}
	return m
}

func tarball(t *testing.T, members ...string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, member := range members {
		content := filepath.Base(member)
		must(t, archive.WriteHeader(&tar.Header{Name: member, Size: int64(len(content))}))
		fmt.Fprint(archive, content)
	}
	must(t, errors.Join(archive.Close(), zipped.Close()))
	return packed.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSimultaneousInstallsDownloadOnce(t *testing.T) {
	m, root := newMirror(t), t.TempDir()
	var installs sync.WaitGroup
	for range 4 {
		installs.Go(func() {
			paths, err := ensure(t.Context(), root, m.releases, io.Discard)
			for _, name := range names {
				if content, _ := os.ReadFile(paths[name]); string(content) != name {
					t.Errorf("%s holds %q: %v", name, content, err)
				}
			}
		})
	}
	installs.Wait()
	if got := int(m.requests.Load()); got != len(m.files) {
		t.Errorf("%d requests for %d files", got, len(m.files))
	}
}

func TestDownloadsShowProgress(t *testing.T) {
	var progress strings.Builder
	_, err := ensure(t.Context(), t.TempDir(), newMirror(t).releases, &progress)
	must(t, err)
	if !strings.Contains(progress.String(), "Downloading kube-apiserver\n  100%") {
		t.Errorf("the progress was:\n%s", &progress)
	}
}

func TestAFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*testing.T, *mirror)
		words string
	}{
		"an altered program":        {func(_ *testing.T, m *mirror) { m.files[apiServerPath] += "!" }, "kube-apiserver has checksum"},
		"an altered archive":        {func(_ *testing.T, m *mirror) { m.files[etcdPath] += "!" }, ".tar.gz has checksum"},
		"no checksum":               {func(_ *testing.T, m *mirror) { m.files[etcdSumsPath] = "<html>" }, "has no checksum"},
		"an absent file":            {func(_ *testing.T, m *mirror) { delete(m.files, etcdPath) }, "404"},
		"a system without releases": {func(_ *testing.T, m *mirror) { m.os = "darwin" }, "install micromamba"},
		"micromamba fails": {func(t *testing.T, _ *mirror) {
			must(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), "micromamba"), []byte("#!/bin/sh\necho unsolvable\nexit 1\n"), 0o700))
		}, "unsolvable"},
	} {
		t.Run(name, func(t *testing.T) {
			m, root := newMirror(t), t.TempDir()
			test.spoil(t, m)
			if _, err := ensure(t.Context(), root, m.releases, io.Discard); err == nil || !strings.Contains(err.Error(), test.words) {
				t.Errorf("got %v, want an error with %q", err, test.words)
			}
			if left, _ := filepath.Glob(filepath.Join(root, KubernetesVersion+"*")); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestTheVariableComesBeforeTheCacheAndTheCacheBeforePATH(t *testing.T) {
	chosen, cache, path := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv(binVariable, chosen)
	t.Setenv("PATH", path)
	folders := []string{chosen, cache, path}
	for i, folder := range folders {
		for _, name := range names[:i+1] {
			must(t, os.WriteFile(filepath.Join(folder, name), nil, 0o700))
		}
	}
	paths := find(cache)
	for i, name := range names {
		if want := filepath.Join(folders[i], name); paths[name] != want {
			t.Errorf("found %q, want %q", paths[name], want)
		}
	}
}
