package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/internal/demo"
	"github.com/reconsole/reconsole/tui"
)

func demoCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Open the console on a sandbox, with incidents to solve",
		Long: `Start a sandbox and a Git repository in a temporary folder, and open the console on their apps.
It needs no cluster, Docker or git, and no network once the sandbox's programs are installed.
Your kubeconfig is not used, and quitting deletes everything.`,
		Example: "  reconsole demo",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if !isTerminal(s.in) || !isTerminal(s.out.Writer()) {
				return refuse("In a script, use `reconsole sandbox up` and then `reconsole sync`.", "the demo needs a terminal")
			}
			staged, err := demo.Start(command.Context(), s.messages.Writer())
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, staged.Stop()) }()
			if err := staged.Enter(); err != nil {
				return err
			}
			options := tui.Options{Engine: staged.Options(), Welcome: staged.Welcome()}
			options.Engine.ReadOnly = s.options.ReadOnly
			return tui.Run(command.Context(), options)
		},
	}
}
