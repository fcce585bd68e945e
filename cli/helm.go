package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

func valuesCommand(s *session) *cobra.Command {
	var release string
	command := &cobra.Command{
		Use:   "values APP",
		Short: "Print the values of a Helm release",
		Long: `Print the values that a Helm release or a HelmRelease was installed with, as YAML, without the chart's defaults.
Values that end up in a Secret, or that look like credentials, are masked.`,
		Example:           "  reconsole values podinfo\n  reconsole values podinfo --release 2",
		Args:              arguments("APP"),
		ValidArgsFunction: s.completeApp,
		RunE: func(command *cobra.Command, args []string) error {
			return s.withApp(command.Context(), args[0], func(e *engine.Engine, app *engine.App) error {
				values, err := e.Values(command.Context(), app.ID, release)
				if err == nil {
					s.out.Document(values)
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&release, "release", "", "the `number` of an earlier release")
	return command
}

func adoptCommand(s *session) *cobra.Command {
	var saveValues string
	command := actionCommand(s, &cobra.Command{
		Use:   "adopt RELEASE TARGET",
		Short: "Move a Helm release to reconsole",
		Long: `Make a Helm release's objects those of TARGET, and retire the release. No Pod restarts and no hook runs.
Where TARGET differs from what is live, that is shown, needs a yes, and is left for the next sync.
If it is interrupted, run it again.

RELEASE is a [namespace/]name. A bare TARGET gets the release's name and namespace.`,
		Example: "  reconsole adopt podinfo ./charts/podinfo --save-values values-prod.yaml --dry-run\n  reconsole adopt shop/web apps/web.yaml",
		Args:    arguments("RELEASE", "TARGET"),
	}, func(_ context.Context, _ *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		return engine.Adopt{App: app.ID, Target: args[0], Bare: s.options.Bare, SaveValues: saveValues}, nil
	})
	adopt := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		return adopt(command, []string{s.releaseNamed(command.Context(), args[0]), args[1]})
	}
	command.Flags().StringVar(&saveValues, "save-values", "", "write the release's values to this new `file`, and render a bare target with it")
	return command
}

// releaseNamed gives the target that means a plain Helm release, even if a folder or another app has its name.
// Without such a release it gives the name itself, whose app can then say why there is nothing to adopt.
func (s *session) releaseNamed(ctx context.Context, name string) string {
	release := name + "." + string(engine.DriverHelm)
	e := start(ctx, s.engineOptions(engine.Once, []string{release}))
	defer e.Close()
	if snapshot, err := loaded(ctx, e); err == nil && len(snapshot.Apps) > 0 {
		return release
	}
	return name
}
