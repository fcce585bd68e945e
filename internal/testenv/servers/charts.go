package servers

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"
)

// Charts is a Helm repository.
type Charts struct {
	*HTTP
	URL string

	mu      sync.Mutex
	files   map[string][]byte
	entries map[string]string
}

// NewCharts returns an empty repository.
func NewCharts(t testing.TB) *Charts {
	c := &Charts{files: map[string][]byte{"/charts/index.yaml": []byte("apiVersion: v1\nentries: {}\n")}, entries: map[string]string{}}
	c.HTTP = Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		content, found := c.files[r.URL.Path]
		c.mu.Unlock()
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	c.URL = c.Base + "/charts"
	return c
}

// Add publishes a version of a chart; see Chart.
func (c *Charts) Add(name, version string, files map[string]string) {
	c.List(name, version, name+"-"+version+".tgz", Chart(name, version, files))
}

// List adds an index entry with an archive's digest. The archive is served if its location is relative.
func (c *Charts) List(name, version, location string, archive []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files["/charts/"+location] = archive
	c.entries[name] += fmt.Sprintf("  - apiVersion: v2\n    digest: %x\n    name: %s\n    urls:\n    - %s\n    version: %s\n", sha256.Sum256(archive), name, location, version)
	index := "apiVersion: v1\nentries:\n"
	for _, chart := range slices.Sorted(maps.Keys(c.entries)) {
		index += "  " + chart + ":\n" + c.entries[chart]
	}
	c.files["/charts/index.yaml"] = []byte(index)
}
