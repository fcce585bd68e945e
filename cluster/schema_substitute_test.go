package cluster

import (
	"encoding/json"
	"testing"
)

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
