package report

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/engine"
)

// RenderWarnings prints the warnings of one rendered app.
func RenderWarnings(p *Printer, app engine.RenderedApp) {
	for _, warning := range withSkipped(app.Warnings, app.Skipped) {
		Warning(p, app.Name, warning)
	}
}

// Manifests prints JSON objects as a stream of YAML documents.
func Manifests(p *Printer, objects [][]byte) error {
	for i, object := range objects {
		var content map[string]any
		if err := utiljson.Unmarshal(object, &content); err != nil {
			return err
		}
		p.write(when(i > 0, "---\n") + toYAML(content))
	}
	return nil
}

type listJSON struct {
	APIVersion string            `json:"apiVersion"`
	Items      []json.RawMessage `json:"items"`
	Kind       string            `json:"kind"`
}

// ManifestsJSON prints JSON objects as one Kubernetes List.
func ManifestsJSON(p *Printer, objects [][]byte) error {
	return printJSON(p, listJSON{"v1", mapped(objects, func(object []byte) json.RawMessage { return object }), "List"})
}

// toYAML writes unstructured content as kubectl does. The encoder escapes control characters.
func toYAML(content any) string {
	data, err := yaml.Marshal(content)
	if err != nil {
		return fmt.Sprint(content)
	}
	return string(data)
}
