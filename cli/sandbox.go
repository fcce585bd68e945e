package cli

import (
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cluster/sandbox"
)

func sandboxCommand(s *session) *cobra.Command {
	options := sandbox.Options{Progress: s.messages.Writer()}
	up := &cobra.Command{
		Use:   "up",
		Short: "Start the sandbox and print its kubeconfig's path",
		Long: `Start a real control plane on loopback, with one simulated node, and print its kubeconfig's path.
It runs until sandbox down. Your own kubeconfig is left alone.`,
		Example: `  export KUBECONFIG="$(reconsole sandbox up)"`,
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			kubeconfig, err := sandbox.Up(command.Context(), options, "sandbox", "serve", "--dir="+options.Dir)
			if err == nil {
				s.out.Line(kubeconfig)
			}
			return err
		},
	}
	down := &cobra.Command{
		Use:     "down",
		Short:   "Stop the sandbox and delete its state",
		Example: "  reconsole sandbox down",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			wasRunning, err := sandbox.Down(command.Context(), options)
			if err == nil && !wasRunning {
				s.messages.Line("No sandbox was running.")
			}
			return err
		},
	}
	serve := &cobra.Command{
		Use:    "serve",
		Hidden: true,
		Args:   arguments(),
		RunE:   func(command *cobra.Command, _ []string) error { return sandbox.Serve(command.Context(), options) },
	}
	command := parentCommand(&cobra.Command{Use: "sandbox", Short: "Start or stop a local control plane"}, up, down, serve)
	command.PersistentFlags().StringVar(&options.Dir, "dir", "", "the sandbox's `folder`, in place of one in the user's cache")
	return command
}
