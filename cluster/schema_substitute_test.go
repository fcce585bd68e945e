package cluster

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

// openAPIServer has the schema of a Node, and refuses the paths that end in refused.
type openAPIServer struct{ refused atomic.Value }

func (s *openAPIServer) RoundTrip(request *http.Request) (*http.Response, error) {
	status, body := http.StatusOK, `{"paths": {"api/v1": {"serverRelativeURL": "/openapi/v3/api/v1?hash=1"}}}`
	if strings.HasSuffix(request.URL.Path, s.refused.Load().(string)) {
		status, body = http.StatusForbidden, ""
	} else if strings.HasSuffix(request.URL.Path, "api/v1") {
		body = `{"components": {"schemas": {"served": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "Node"}]}}}}`
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body)), Request: request}, nil
}

// An API server that is starting refuses requests for a moment. This test runs on synctest's clock.
func TestARefusalOfOpenAPIDoesNotLast(t *testing.T) {
	for _, path := range []string{"openapi/v3", "api/v1"} {
		synctest.Test(t, func(t *testing.T) {
			server := &openAPIServer{}
			client, err := (&Config{connected: &rest.Config{Host: host, Transport: server}}).Connect("", ClientOptions{})
			if err != nil {
				t.Fatal(err)
			}
			isSubstitute := func(refused string, since time.Time) bool {
				server.refused.Store(refused)
				got, err := client.Schema(t.Context(), nodeType.GroupVersionKind, since)
				return err == nil && *got.TypeRef.NamedType != "served"
			}
			if !isSubstitute(path, time.Time{}) {
				t.Errorf("%s: a refusal gave no substitute", path)
			}
			if time.Sleep(time.Minute); isSubstitute("nothing", time.Time{}) {
				t.Errorf("%s: the substitute outlasted the refusal", path)
			}
			if time.Sleep(time.Minute); isSubstitute(path, time.Now()) {
				t.Errorf("%s: a schema that was served gave way to a substitute", path)
			}
		})
	}
}

const gadgetDefinition = `{"spec": {"versions": [{"name": "v0"}, {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": {
	"steps": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": {"type": "object", "properties": {"name": {"type": "string"}}}},
	"template": {"type": "object", "x-kubernetes-embedded-resource": true, "properties": {"size": {"type": "integer"}}}}}}}}}]}}`

func TestASchemaFromADefinitionSplitsAnObjectAsTheServerDoes(t *testing.T) {
	defined, err := definedSchema([]byte(gadgetDefinition), "v1")
	if err != nil {
		t.Fatal(err)
	}
	var gadget map[string]any
	if err := json.Unmarshal([]byte(`{"kind": "Gadget", "metadata": {"finalizers": ["a"]}, "spec": {"steps": [{"name": "build"}], "template": {"kind": "Part"}}}`), &gadget); err != nil {
		t.Fatal(err)
	}
	value, err := defined.FromUnstructured(gadget)
	if err != nil {
		t.Fatal(err)
	}
	set, err := value.ToFieldSet()
	const want = ".kind\n.metadata.finalizers[=\"a\"]\n.spec.steps[name=\"build\"].name\n.spec.template.kind"
	if err != nil || set.Leaves().String() != want {
		t.Errorf("got %v and\n%s", err, set.Leaves())
	}
	if none, err := definedSchema([]byte(gadgetDefinition), "v0"); err != nil || none.Schema != nil {
		t.Errorf("a version without a schema gives %v, %v", none, err)
	}
}

func FuzzDefinedSchema(f *testing.F) {
	f.Add([]byte(gadgetDefinition))
	f.Add([]byte(`{"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"items": [], "additionalProperties": true}}}]}}`))
	f.Fuzz(func(t *testing.T, definition []byte) {
		if defined, err := definedSchema(definition, "v1"); err == nil && defined.Schema != nil && defined.TypeRef.NamedType == nil {
			t.Error("the schema names no type")
		}
	})
}
