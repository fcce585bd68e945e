package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

type inspector func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error

// inspectingCommand completes a command that takes APP [KIND/NAME]. Without KIND/NAME, inspect gets the zero ObjectID.
func inspectingCommand(s *session, command *cobra.Command, inspect inspector) *cobra.Command {
	if command.Args == nil {
		command.Args = func(command *cobra.Command, args []string) error {
			return arguments([]string{"APP", "KIND/NAME"}[:min(max(len(args), 1), 2)]...)(command, args)
		}
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return s.withAppOrObject(ctx, args, inspect, func(e *engine.Engine, app *engine.App) error {
			snapshot, err := e.Settle(ctx)
			if err != nil {
				return err
			}
			app = cmp.Or(snapshot.App(app.ID), app)
			var object engine.ObjectID
			if len(args) > 1 {
				if object, err = findInTreeOrUpstream(ctx, e, app, args[1]); err != nil {
					return err
				}
			}
			return inspect(ctx, e, app.ID, object)
		})
	}
	command.Long += "\nWith KIND/NAME alone, the object may be in any app or in none."
	s.appFlags(command)
	return command
}

// findInTreeOrUpstream is findInTree that also finds what the app hangs on, such as its GitRepository.
func findInTreeOrUpstream(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (engine.ObjectID, error) {
	object, err := findInTree(ctx, e, app, reference)
	if err == nil || app.Upstream == nil {
		return object, err
	}
	upstream := &engine.App{ID: app.ID}
	app.Upstream.Walk(func(node *engine.Node, _ int) {
		if upstream.Resource(node.ID) == nil {
			upstream.Resources = append(upstream.Resources, &engine.Resource{ID: node.ID})
		}
	})
	if found, _ := findObject(ctx, e, upstream, reference); found != nil {
		return *found, nil
	}
	return object, err
}

func treeCommand(s *session) *cobra.Command {
	var upstream bool
	command := inspectingCommand(s, &cobra.Command{
		Use:     "tree APP [KIND/NAME]",
		Short:   "Show objects down to their Pods, with health",
		Long:    "Show an app's objects, or one of them, with all that they own down to Pods and claims. Each has its health and the reason.",
		Example: "  reconsole tree shop\n  reconsole tree shop statefulset/db -o json\n  reconsole tree shop --sources",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		root, err := e.Tree(ctx, app, object)
		if err != nil {
			return err
		}
		if upstream {
			if root = root.Upstream; root == nil {
				return refuse("It is for an app of Flux or of a ResourceSet, without KIND/NAME.", "--sources has nothing to show for %s", cmp.Or(object.Name, app.Name))
			}
		}
		if s.asJSON() {
			err = report.TreeJSON(s.out, root)
		} else {
			report.Tree(s.out, root)
		}
		for _, problem := range report.TreeProblems(root) {
			s.printError(app.Name, problem)
			err = exitFailed
		}
		return err
	})
	command.Flags().BoolVar(&upstream, "sources", false, "show what the app hangs on instead: Flux's sources, and the ResourceSet that makes it")
	s.outputFlag(command, "text", "json")
	return command
}

func getCommand(s *session) *cobra.Command {
	var desired bool
	command := inspectingCommand(s, &cobra.Command{
		Use:   "get [APP] KIND/NAME",
		Short: "Print an object's live or desired YAML, or list a kind's objects",
		Long: "Print an object of the app, or one that it owns, as it is live. A Secret's values are masked.\n" +
			"With only a KIND, list its objects with the server's own columns: in all namespaces, unless -n names one.",
		Example: "  reconsole get shop deploy/web\n  reconsole get deploy/web -n shop\n  reconsole get shop deploy/web --desired\n  reconsole get pods --node worker-1 -o wide",
		Args:    argumentsWithoutApp(arguments("APP", "KIND/NAME")),
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		return s.printManifest(ctx, e, app, object, desired)
	})
	command.Flags().BoolVar(&desired, "desired", false, "print it as the source has it")
	alsoLists(s, command)
	return command
}

func eventsCommand(s *session) *cobra.Command {
	var watch bool
	command := inspectingCommand(s, &cobra.Command{
		Use:     "events APP [KIND/NAME]",
		Short:   "List the Events of an app or an object",
		Long:    "List the Kubernetes Events of an app's objects, or of one, and of all that they own, oldest first.",
		Example: "  reconsole events shop\n  reconsole events deploy/web -n shop\n  reconsole events shop deploy/web --watch",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		if shown := e.Snapshot().App(app); shown != nil && shown.NotCompared != nil && len(shown.Resources) == 0 {
			report.Warning(s.messages, app.Name, "the Events of its objects are left out: "+shown.NotCompared.Error())
		}
		if watch {
			return s.watchEvents(ctx, e, app, object)
		}
		events, err := e.Events(ctx, app, object)
		switch {
		case err != nil:
			return err
		case s.asJSON():
			return report.EventsJSON(s.out, events)
		case len(events) == 0:
			s.messages.Line("No Events. A cluster keeps them for about an hour.")
		default:
			report.Events(s.out, events)
		}
		return nil
	})
	command.Flags().BoolVarP(&watch, "watch", "w", false, "go on printing new Events until interrupted")
	s.outputFlag(command, "text", "json")
	return command
}

func (s *session) watchEvents(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) (failure error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var printed map[string]int
	e.WatchEvents(ctx, app, object, func(events []engine.Event, err error) {
		if err != nil && printed == nil || s.out.Err() != nil {
			failure = err
			stop()
		}
		if err != nil {
			return
		}
		counts := map[string]int{}
		for _, event := range events {
			if counts[event.UID] = event.Count; printed[event.UID] == event.Count {
				continue
			}
			if s.asJSON() {
				failure = report.EventJSON(s.out, event)
			} else {
				report.Event(s.out, event)
			}
		}
		printed = counts
	})
	return failure
}
