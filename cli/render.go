package cli

import (
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func renderCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "render TARGET...",
		Short: "Print the desired objects",
		Long:  "Print the desired objects. This needs no cluster, and is the one command that shows Secret values. It masks those that --sops has decrypted.",
		Example: `  reconsole render ./overlays/prod
  reconsole render ./chart --values prod.yaml --set replicaCount=3`,
		Args: someTargets,
		RunE: func(command *cobra.Command, targets []string) error {
			apps, err := engine.Render(command.Context(), s.engineOptions(engine.Once, targets))
			if err != nil {
				return err
			}
			var objects [][]byte
			for _, app := range apps {
				report.RenderWarnings(s.messages, app)
				objects = append(objects, app.Objects...)
			}
			if s.asJSON() {
				return report.ManifestsJSON(s.out, objects)
			}
			return report.Manifests(s.out, objects)
		},
	}
	s.bareFlags(command)
	s.contextsFlag(command)
	s.outputFlag(command, "yaml", "json")
	return command
}
