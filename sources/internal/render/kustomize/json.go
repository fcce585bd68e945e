package kustomize

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/reconsole/reconsole/internal/manifest"
)

// documentOf returns a built object as `kustomize build` would print it. Kustomize does that by writing YAML
// and parsing it again, which takes a third of a small build's time. So simple trees are converted directly,
// and only the rest take Kustomize's way.
func documentOf(built *resource.Resource) (manifest.Document, error) {
	if value, ok := plainValue(built.YNode()); ok {
		data, err := manifest.MarshalJSON(value)
		return manifest.Document{JSON: data, Value: value, Node: built.YNode()}, err
	}
	data, err := built.MarshalJSON()
	if err != nil {
		return manifest.Document{}, err
	}
	documents, err := manifest.Parse("", data)
	if err != nil {
		return manifest.Document{}, err
	}
	return documents[0], nil
}

func plainValue(node *yaml.Node) (value any, ok bool) {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			if fields[pair[0].Value], ok = plainValue(pair[1]); !ok || pair[0].ShortTag() != "!!str" {
				return nil, false
			}
		}
		return fields, true
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			if items[i], ok = plainValue(child); !ok {
				return nil, false
			}
		}
		return items, true
	case node.Kind != yaml.ScalarNode:
	case tag == "!!str":
		return node.Value, node.Tag != "" || node.Value != ""
	case node.Style == 0 && (tag == "!!int" || tag == "!!bool" || tag == "!!null"):
		ok = node.Decode(&value) == nil
	}
	return value, ok
}
