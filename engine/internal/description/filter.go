package description

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

// filter stands between a describer and the server. It masks the described object, and notes what is refused.
// A describer makes one request at a time.
type filter struct {
	// ctx ends the requests, since a describer takes no context.
	ctx     context.Context
	next    http.RoundTripper
	key     cluster.Key
	secrets mask.Stencil
	// unread has the reason for each resource whose last request failed.
	unread map[string]string
}

func (f *filter) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	resource := resourceOf(request.URL.Path)
	response, body, err := f.read(request.WithContext(ctx))
	switch delete(f.unread, resource); {
	case err != nil:
		f.unread[resource] = err.Error()
		return nil, err
	case response.StatusCode == http.StatusOK && path.Base(request.URL.Path) == f.key.Name:
		if body, err = f.masked(body); err != nil {
			return nil, err
		}
	case response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound:
		f.unread[resource] = strings.ToLower(http.StatusText(response.StatusCode))
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

func (f *filter) read(request *http.Request) (*http.Response, []byte, error) {
	response, err := f.next.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, body, err
}

// resourceOf finds the plural in a request's path, which may have a proxy's prefix.
func resourceOf(requested string) string {
	_, below, core := strings.Cut(requested, "/api/v1/")
	parts := strings.Split(below, "/")
	if !core {
		_, below, _ = strings.Cut(requested, "/apis/")
		parts = strings.Split(below, "/")
		parts = parts[min(2, len(parts)-1):]
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		return parts[2]
	}
	return parts[0]
}

// masked leaves an object of another kind as it is, such as the Lease that has a Node's name.
func (f *filter) masked(body []byte) ([]byte, error) {
	var content map[string]any
	if err := kjson.Unmarshal(body, &content); err != nil {
		return nil, err
	}
	if content["kind"] != f.key.Kind {
		return body, nil
	}
	var sizes map[string]any
	if f.key.Is("", "Secret") {
		sizes = sizesOnly(content)
	}
	fields.Remove(content, fields.Named("metadata", "managedFields"))
	fields.Remove(content, fields.Named("metadata", "annotations", cluster.AnnotationApplied))
	content = f.secrets.Object(content)
	if mask.Object(f.key, content); sizes != nil {
		content["data"] = sizes
	}
	return json.Marshal(content)
}

// sizesOnly replaces each value of a Secret with one of the same size, which is all that kubectl prints of it.
// The exception is a service account's token: that it prints whole.
func sizesOnly(secret map[string]any) map[string]any {
	data, _, _ := unstructured.NestedStringMap(secret, "data")
	sizes := map[string]any{}
	for name, encoded := range data {
		value, _ := base64.StdEncoding.DecodeString(encoded) // the server has encoded it
		standIn := bytes.Repeat([]byte("*"), len(value))
		if name == corev1.ServiceAccountTokenKey && secret["type"] == string(corev1.SecretTypeServiceAccountToken) {
			standIn = []byte(mask.Live)
		}
		sizes[name] = standIn
	}
	return sizes
}
