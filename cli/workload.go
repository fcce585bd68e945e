package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

type looker func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error

// lookCommand completes a command that takes APP [KIND/NAME]. Without an object, look gets the zero one.
func (s *session) lookCommand(command *cobra.Command, look looker) *cobra.Command {
	if command.Args == nil {
		command.Args = func(command *cobra.Command, args []string) error {
			return arguments([]string{"APP", "KIND/NAME"}[:min(max(len(args), 1), 2)]...)(command, args)
		}
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return s.withApp(ctx, args[0], func(e *engine.Engine, app *engine.App) error {
			snapshot, err := e.Settle(ctx)
			if err != nil {
				return err
			}
			app = cmp.Or(snapshot.App(app.ID), app)
			var object engine.ObjectID
			if len(args) > 1 {
				if object, err = findInTree(ctx, e, app, args[1]); err != nil {
					return err
				}
			}
			return look(ctx, e, app.ID, object)
		})
	}
	s.appFlags(command)
	return command
}

// findInTree is needObject that also finds what the app's objects own, such as a Pod.
func findInTree(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (engine.ObjectID, error) {
	id, err := needObject(ctx, e, app, reference)
	if err == nil {
		return *id, nil
	}
	owned := &engine.App{ID: app.ID}
	if root, err := e.Tree(ctx, app.ID, engine.ObjectID{}); err == nil {
		root.Walk(func(node *engine.Node, depth int) {
			if depth > 1 && owned.Resource(node.ID) == nil && app.Resource(node.ID) == nil {
				owned.Resources = append(owned.Resources, &engine.Resource{ID: node.ID})
			}
		})
	}
	if id, _ := findObject(ctx, e, owned, reference); id != nil {
		return *id, nil
	}
	if _, unclear := findObject(ctx, e, app, reference); unclear == nil && len(owned.Resources) > 0 {
		err = noSuchObject(app.ID, reference, slices.Concat(app.Resources, owned.Resources))
	}
	return engine.ObjectID{}, err
}

func (s *session) treeCommand() *cobra.Command {
	command := s.lookCommand(&cobra.Command{
		Use:     "tree APP [KIND/NAME]",
		Short:   "Show objects down to their Pods, with health",
		Long:    "Show an app's objects, or one of them, with all that they own down to Pods and claims. Each has its health and the reason.",
		Example: "  reconsole tree shop\n  reconsole tree shop statefulset/db -o json",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		root, err := e.Tree(ctx, app, object)
		if err != nil {
			return err
		}
		var rows [][]any
		var problems []*engine.Problem
		root.Walk(func(node *engine.Node, depth int) {
			rows, problems = append(rows, nodeRow(node, depth)), addProblem(problems, node.Problem)
		})
		if s.asJSON() {
			err = s.out.json(newNode(root))
		} else {
			s.out.table("OBJECT HEALTH AGE DETAIL", rows)
		}
		for _, problem := range problems {
			s.report(app.Name, problem)
			err = exitFailed
		}
		return err
	})
	s.outputFlag(command, "text", "json")
	return command
}

func nodeRow(node *engine.Node, depth int) []any {
	details := []string{node.Reason, when(node.Restarts() > 0, text.Count(node.Restarts(), "restart"))}
	for _, column := range node.Columns {
		details = append(details, column.Name+"="+column.Value)
	}
	colour := map[engine.Health]style{engine.Healthy: green, engine.Progressing: yellow, engine.Degraded: red, engine.Missing: red}[node.Health]
	return []any{
		strings.Repeat("  ", depth) + sentence("/", node.ID.Kind, node.ID.Name), styled{colour, string(node.Health)},
		when(!node.Created.IsZero(), text.Age(time.Since(node.Created))), sentence("; ", details...),
	}
}

type nodeJSON struct {
	engine.ObjectID
	Health     engine.Health      `json:"health"`
	Reason     string             `json:"reason"`
	Created    *time.Time         `json:"created"`
	Columns    []engine.Column    `json:"columns,omitempty"`
	Containers []engine.Container `json:"containers,omitempty"`
	Error      *problemJSON       `json:"error"`
	Children   []nodeJSON         `json:"children"`
}

func newNode(n *engine.Node) nodeJSON {
	return nodeJSON{n.ID, n.Health, n.Reason, instant(n.Created), n.Columns, n.Containers, newProblem(n.Problem), mapped(n.Children, newNode)}
}

func (s *session) getCommand() *cobra.Command {
	var desired bool
	command := s.lookCommand(&cobra.Command{
		Use:     "get APP KIND/NAME",
		Short:   "Print an object's live or desired YAML",
		Long:    "Print an object of the app, or one that it owns, as it is live. A Secret's values are masked.",
		Example: "  reconsole get shop deploy/web\n  reconsole get shop deploy/web --desired",
		Args:    arguments("APP", "KIND/NAME"),
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		manifest, err := e.Manifest(ctx, app, object, !desired)
		s.out.write(text.Inert(manifest))
		return err
	})
	command.Flags().BoolVar(&desired, "desired", false, "print it as the source has it")
	return command
}

func (s *session) eventsCommand() *cobra.Command {
	var watch bool
	command := s.lookCommand(&cobra.Command{
		Use:     "events APP [KIND/NAME]",
		Short:   "List the Events of an app or an object",
		Long:    "List the Kubernetes Events of an app's objects, or of one, and of all that they own, oldest first.",
		Example: "  reconsole events shop\n  reconsole events shop deploy/web --watch",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		if watch {
			return s.watchEvents(ctx, e, app, object)
		}
		events, err := e.Events(ctx, app, object)
		switch {
		case err != nil:
			return err
		case s.asJSON():
			return s.out.json(map[string][]engine.Event{"events": append([]engine.Event{}, events...)})
		case len(events) == 0:
			s.messages.line("No Events. A cluster keeps them for about an hour.")
		default:
			s.out.table("LAST TYPE REASON OBJECT COUNT MESSAGE", mapped(events, func(event engine.Event) []any {
				return []any{text.Ago(event.Time, time.Now()), eventSeverity(event), event.Reason, event.Object.Kind + "/" + event.Object.Name, strconv.Itoa(event.Count), event.Message}
			}))
		}
		return nil
	})
	command.Flags().BoolVarP(&watch, "watch", "w", false, "go on printing new Events until interrupted")
	s.outputFlag(command, "text", "json")
	return command
}

func eventSeverity(event engine.Event) styled {
	if event.Warning {
		return styled{yellow, "Warning"}
	}
	return styled{plain, "Normal"}
}

func (s *session) watchEvents(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) (failure error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var printed map[string]int
	e.WatchEvents(ctx, app, object, func(events []engine.Event, err error) {
		if err != nil && printed == nil || s.out.failure() != nil {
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
				failure = s.out.json(event)
			} else {
				s.out.line(event.Time.Local().Format(time.TimeOnly), "  ", eventSeverity(event), fmt.Sprintf("  %s  %s/%s  %s", event.Reason, event.Object.Kind, event.Object.Name, event.Message))
			}
		}
		printed = counts
	})
	return failure
}
