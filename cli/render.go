package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/engine"
)

func (s *session) renderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "render TARGET...",
		Short: "Print the desired objects",
		Long:  "Print the desired objects. This needs no cluster, and is the one command that shows Secret values.",
		Example: `  reconsole render ./overlays/prod
  reconsole render ./chart --values prod.yaml --set replicaCount=3`,
		Args: someTargets,
		RunE: func(command *cobra.Command, targets []string) error {
			apps, err := engine.Render(command.Context(), s.engineOptions(engine.Once, targets))
			if err != nil {
				return err
			}
			objects := []json.RawMessage{}
			for _, app := range apps {
				for _, warning := range append(app.Warnings, skippedWarning(app.Skipped)...) {
					s.warn(app.Name, warning)
				}
				for _, object := range app.Objects {
					objects = append(objects, object)
				}
			}
			if s.asJSON() {
				return s.out.json(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
			}
			return printDocuments(s.out, objects)
		},
	}
	s.bareFlags(command)
	s.contextsFlag(command)
	s.outputFlag(command, "yaml", "json")
	return command
}

func printDocuments(p *printer, objects []json.RawMessage) error {
	for i, object := range objects {
		var content map[string]any
		if err := utiljson.Unmarshal(object, &content); err != nil {
			return err
		}
		p.write(when(i > 0, "---\n") + toYAML(content))
	}
	return nil
}

// toYAML spells unstructured content as kubectl does, which escapes control characters.
func toYAML(content any) string {
	data, err := yaml.Marshal(content)
	if err != nil {
		return fmt.Sprint(content)
	}
	return string(data)
}
