package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// alsoLists lets get take a KIND alone. One argument without a slash has no other meaning there.
func alsoLists(s *session, command *cobra.Command) {
	lists := func(args []string) bool { return len(args) == 1 && args[0] != "" && !strings.Contains(args[0], "/") }
	check, run := command.Args, command.RunE
	var node string
	command.Args = func(command *cobra.Command, args []string) error {
		if lists(args) {
			return nil
		}
		return check(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		switch changed := command.Flags().Changed; {
		case lists(args) && changed("desired"):
			return refuse("See `reconsole get --help`.", "KIND/NAME is missing")
		case lists(args):
			return s.listObjects(command.Context(), engine.ObjectQuery{Kind: args[0], Namespace: s.options.Overrides.Context.Namespace, Node: node})
		case changed("output") || changed("node"):
			return refuse("One object is always printed as YAML.", "--output and --node are for a list, as in `reconsole get pods`")
		}
		return run(command, args)
	}
	command.Flags().StringVar(&node, "node", "", "list only the Pods that run on the Node of this `name`")
	s.outputFlag(command, "text", "wide", "json")
}

// listObjects does not start the engine, so it loads no app.
func (s *session) listObjects(ctx context.Context, query engine.ObjectQuery) error {
	e := engine.New(s.engineOptions(engine.Once, nil))
	defer e.Close()
	list, err := e.Objects(ctx, query)
	if err != nil {
		if problem := fault.From(err, fault.Observe); problem.Cause == fault.MissingCRD {
			return refuse(problem.Remedy+" If "+query.Kind+" is an app, KIND/NAME is missing.", "%s", problem.Message)
		}
		return err
	}
	if list.Narrowed {
		report.Warning(s.messages, list.Plural, "you may not list all namespaces, so these are only those of "+list.Namespace)
	}
	switch {
	case s.asJSON():
		return report.ObjectsJSON(s.out, list)
	case len(list.Objects) > 0:
		report.Objects(s.out, list, s.output == "wide")
	case list.Namespace != "":
		s.messages.Line("No ", list.Plural, " in ", list.Namespace, ".")
	default:
		s.messages.Line("No ", list.Plural, ".")
	}
	return nil
}
