package servers

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Registry is an OCI registry without TLS.
type Registry struct {
	*HTTP
	// URL is oci://127.0.0.1:port.
	URL string

	t       testing.TB
	handler http.Handler
}

// Layer is one blob of an artifact.
type Layer struct {
	MediaType string
	Title     string
	Content   []byte
}

// NewRegistry returns an empty registry.
func NewRegistry(t testing.TB) *Registry {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := Serve(t, handler)
	return &Registry{HTTP: server, URL: "oci://" + server.Host(), t: t, handler: handler}
}

// PushArtifact pushes files as flux push artifact does, and returns the manifest's digest.
func (r *Registry) PushArtifact(repository, tag string, files map[string]string) string {
	return r.Push(repository, tag, "application/vnd.cncf.flux.config.v1+json",
		Layer{MediaType: "application/vnd.cncf.flux.content.v1.tar+gzip", Content: Archive(files)})
}

// PushChart pushes a chart to parent/name as helm push does; see Chart.
func (r *Registry) PushChart(parent, name, version string, files map[string]string) string {
	return r.Push(parent+"/"+name, strings.ReplaceAll(version, "+", "_"), "application/vnd.cncf.helm.config.v1+json",
		Layer{MediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", Content: Chart(name, version, files)})
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int               `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Push pushes any artifact, and returns the manifest's digest.
func (r *Registry) Push(repository, tag, configType string, layers ...Layer) string {
	r.t.Helper()
	manifest := struct {
		SchemaVersion int          `json:"schemaVersion"`
		MediaType     string       `json:"mediaType"`
		Config        descriptor   `json:"config"`
		Layers        []descriptor `json:"layers"`
	}{2, "application/vnd.oci.image.manifest.v1+json", r.upload(repository, Layer{MediaType: configType, Content: []byte("{}")}), nil}
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, r.upload(repository, layer))
	}
	content, err := json.Marshal(manifest)
	check(r.t, err)
	r.send(http.MethodPut, "/v2/"+repository+"/manifests/"+tag, manifest.MediaType, content)
	return digest(content)
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func (r *Registry) upload(repository string, layer Layer) descriptor {
	blob := descriptor{MediaType: layer.MediaType, Digest: digest(layer.Content), Size: len(layer.Content)}
	if layer.Title != "" {
		blob.Annotations = map[string]string{"org.opencontainers.image.title": layer.Title}
	}
	r.send(http.MethodPost, "/v2/"+repository+"/blobs/uploads/?digest="+blob.Digest, "application/octet-stream", layer.Content)
	return blob
}

// send goes past the server, so logins and faults do not apply.
func (r *Registry) send(method, target, mediaType string, body []byte) {
	request, reply := httptest.NewRequest(method, target, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	if r.handler.ServeHTTP(reply, request); reply.Code != http.StatusCreated {
		r.t.Fatalf("%s %s: %d %s", method, target, reply.Code, reply.Body)
	}
}
