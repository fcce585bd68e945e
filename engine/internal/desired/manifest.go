package desired

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/sources"
)

// Manifest is one rendered object, with what its annotations ask for.
type Manifest struct {
	*sources.Object
	Key cluster.Key
	// Digest is what the inventory stores once this manifest has been applied.
	Digest  string
	Wave    int
	Options definition.Options
	// Hook is nil for an ordinary object.
	Hook *Hook
}

func kindOf(object *sources.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
}

// GroupVersionKind is the kind as the source spells it.
func (m *Manifest) GroupVersionKind() schema.GroupVersionKind { return kindOf(m.Object) }

// Content parses the manifest. The caller may change the result.
func (m *Manifest) Content() map[string]any {
	content := map[string]any{}
	// This cannot fail, since the renderer has encoded the JSON from a map.
	_ = kjson.Unmarshal(m.JSON, &content)
	return content
}

// DisplayKey is Key, with generateName standing in for the name of a hook that has none.
func (m *Manifest) DisplayKey() cluster.Key {
	key := m.Key
	if key.Name == "" {
		prefix, _ := fields.Get(m.Content(), fields.Named("metadata", "generateName"))
		key.Name = fmt.Sprint(prefix)
	}
	return key
}

// JobLifetime is the path of the time after which a finished Job is deleted.
var JobLifetime = fields.Named("spec", "ttlSecondsAfterFinished")

// Expires reports whether this is a Job that the cluster deletes once it has finished.
func (m *Manifest) Expires() bool {
	return m.Key.GroupKind() == kinds.Job && fields.Has(m.Content(), JobLifetime)
}

// inventoryDigest goes into the record, which anyone who reads ConfigMaps can see. So a Secret's covers only its keys.
func inventoryDigest(m *Manifest) string {
	if !m.Key.Is("", "Secret") {
		if m.Unstable {
			return generatedMark + digest.Short(m.Public())
		}
		return digest.Short(m.Public())
	}
	return secretDigest(m)
}

func secretDigest(m *Manifest) string {
	var secret struct{ Data, StringData map[string]json.RawMessage }
	_ = json.Unmarshal(m.JSON, &secret)
	keys := append(slices.Sorted(maps.Keys(secret.Data)), slices.Sorted(maps.Keys(secret.StringData))...)
	return digest.Short([]byte(strings.Join(keys, ",")))
}

// Steps spells the path of a field as the source has it, for finding that field's line.
func (m *Manifest) Steps(path fields.Path) []sources.Step {
	if m.Key.Is("", "Secret") && len(path) == 2 && fields.LastName(path[:1]) == "data" {
		if plain := fields.Named("stringData", fields.LastName(path)); fields.Has(m.Content(), plain) {
			path = plain
		}
	}
	var steps []sources.Step
	for i, element := range path {
		var step sources.Step
		switch {
		case element.FieldName != nil:
			step.Field = *element.FieldName
		case element.Key != nil:
			step.Keys = map[string]string{}
			for _, key := range *element.Key {
				step.Keys[key.Name] = fmt.Sprint(key.Value.Unstructured())
			}
		default:
			if location, ok := fields.Location(m.Content(), path[:i+1]); ok {
				step.Index, _ = location[i].(int)
			}
		}
		steps = append(steps, step)
	}
	return steps
}
