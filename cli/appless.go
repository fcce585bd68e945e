package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// looksLikeObject reports whether a word has the form KIND/NAME or KIND/NAMESPACE/NAME. So may an app's name, or a path.
func looksLikeObject(word string) bool {
	parts := strings.Split(word, "/")
	return len(parts) >= 2 && len(parts) <= 3 && !slices.Contains(parts, "") && !strings.HasPrefix(word, ".")
}

// objectNamed is Engine.Find for both forms.
func objectNamed(ctx context.Context, e *engine.Engine, reference string) (engine.ObjectID, error) {
	parts := strings.Split(reference, "/")
	id, err := e.Find(ctx, parts[0]+"/"+parts[len(parts)-1])
	if len(parts) == 3 && id.Namespace != "" {
		id.Namespace = parts[1]
	}
	return id, err
}

// objectInstead reads a target as an object, if the snapshot shows that it names no app, file or folder.
func objectInstead(ctx context.Context, e *engine.Engine, snapshot *engine.Snapshot, target string) (id engine.ObjectID, is bool) {
	// For deploy/web, the namespace deploy has been searched, which the user may not be allowed to.
	unexplained := func(p *engine.Problem) bool { return p.Cause != fault.NotFound && p.Cause != fault.RBAC }
	if !looksLikeObject(target) || len(snapshot.Apps) > 0 || len(snapshot.Problems) == 0 || slices.ContainsFunc(snapshot.Problems, unexplained) {
		return id, false
	}
	id, err := objectNamed(ctx, e, target)
	return id, err == nil
}

// withAppOrObject is withApp for a command that may be given KIND/NAME alone.
func (s *session) withAppOrObject(ctx context.Context, args []string, inspect inspector, use func(*engine.Engine, *engine.App) error) error {
	return s.withTarget(ctx, args[0], func(e *engine.Engine, snapshot *engine.Snapshot) error {
		if len(args) == 1 {
			if object, is := objectInstead(ctx, e, snapshot, args[0]); is {
				return s.inspectAlone(ctx, e, object, inspect)
			}
		}
		return s.withOnlyApp(e, snapshot, use)
	})
}

// inspectAlone does not wait for the object's app, except under --sops: only the app knows which values to mask.
func (s *session) inspectAlone(ctx context.Context, e *engine.Engine, object engine.ObjectID, inspect inspector) error {
	if s.options.SOPS {
		target, err := e.LoadAppOf(ctx, object)
		if err != nil {
			return err
		}
		if target != "" {
			return s.withSettledApp(ctx, e, func(e *engine.Engine, app *engine.App) error { return inspect(ctx, e, app.ID, object) })
		}
	}
	return inspect(ctx, e, engine.AppID{}, object)
}

// secretsPatience is how long a look at an object waits for its app. It must work while the source hangs.
const secretsPatience = 10 * time.Second

// knowingSecrets calls show once the engine has loaded the object's app, since only that knows which values to mask.
func (s *session) knowingSecrets(ctx context.Context, e *engine.Engine, object engine.ObjectID, show func(*engine.Engine) error) error {
	target, err := e.LoadAppOf(ctx, object)
	if err != nil {
		return err
	}
	if target == "" {
		return show(e)
	}
	patience, cancel := context.WithTimeout(ctx, secretsPatience)
	defer cancel()
	snapshot, err := e.Settle(patience)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil || slices.ContainsFunc(snapshot.Apps, func(app *engine.App) bool { return app.Managed() && app.NotCompared != nil }) {
		report.Warning(s.messages, target, "its source has not been rendered, so not every value from a secret may be masked")
	}
	return show(e)
}

// needAppOf calls Engine.AppOf or Engine.LoadAppOf for an object that must have an app.
func needAppOf(ctx context.Context, appOf func(context.Context, engine.ObjectID) (string, error), object engine.ObjectID) (string, error) {
	target, err := appOf(ctx, object)
	if target == "" && err == nil {
		err = refuse("Name its APP first, or use kubectl.", "no app that you can read in this cluster has %s", object)
	}
	return target, err
}

// withSettledApp calls use with the engine's only app, once that has been compared.
func (s *session) withSettledApp(ctx context.Context, e *engine.Engine, use func(*engine.Engine, *engine.App) error) error {
	snapshot, err := e.Settle(ctx)
	if err != nil {
		return err
	}
	return s.withOnlyApp(e, snapshot, use)
}

// argumentsWithoutApp also accepts what check would after an APP, if it starts with an object.
func argumentsWithoutApp(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		err := check(command, args)
		if err != nil && len(args) > 0 && looksLikeObject(args[0]) && check(command, slices.Concat([]string{"APP"}, args)) == nil {
			return nil
		}
		return err
	}
}

// appOptional lets a command that takes APP KIND/NAME find the app itself. The number of arguments tells the two forms apart.
func appOptional(s *session, command *cobra.Command) {
	check, run := command.Args, command.RunE
	command.Use, command.Args = strings.Replace(command.Use, "APP", "[APP]", 1), argumentsWithoutApp(check)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, incomplete := command.Context(), check(command, args)
		if incomplete == nil {
			return run(command, args)
		}
		var complete []string
		err := s.withTarget(ctx, args[0], func(e *engine.Engine, snapshot *engine.Snapshot) error {
			// An app such as jobs/worker must not be taken for a Job because an argument was forgotten.
			object, is := objectInstead(ctx, e, snapshot, args[0])
			if !is {
				if len(snapshot.Apps) == 0 && s.printOutages(snapshot) {
					return exitFailed
				}
				return refuse("See `"+command.CommandPath()+" --help`.", "%v", incomplete)
			}
			target, err := needAppOf(ctx, e.AppOf, object)
			complete = slices.Concat([]string{target, referenceTo(object)}, args[1:])
			return err
		})
		if err != nil {
			return err
		}
		// A check may also parse.
		if err := check(command, complete); err != nil {
			return err
		}
		return run(command, complete)
	}
}

// printOutages prints the general problems unless they only say that a target was not found, and reports whether it has.
func (s *session) printOutages(snapshot *engine.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Problems, func(p *engine.Problem) bool { return p.Cause != fault.NotFound }) && s.printGeneralProblems(snapshot)
}

// referenceTo names exactly one object on the command line.
func referenceTo(id engine.ObjectID) string {
	if id.Group != "" {
		id.Kind += "." + id.Group
	}
	return strings.Replace(id.Kind+"/"+id.Namespace+"/"+id.Name, "//", "/", 1)
}

// printManifest serves get. Without an app, it looks for one only to print the desired state.
func (s *session) printManifest(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID, desired bool) (err error) {
	var manifest string
	switch {
	case object == engine.ObjectID{}:
		return refuse("See `reconsole get --help`.", "KIND/NAME is missing")
	case app != engine.AppID{}:
		manifest, err = e.Manifest(ctx, app, object, !desired)
	case desired:
		if _, err := needAppOf(ctx, e.LoadAppOf, object); err != nil {
			return err
		}
		return s.withSettledApp(ctx, e, func(e *engine.Engine, app *engine.App) error { return s.printManifest(ctx, e, app.ID, object, true) })
	default:
		err = s.knowingSecrets(ctx, e, object, func(e *engine.Engine) (err error) {
			manifest, err = e.LiveManifest(ctx, object)
			return err
		})
	}
	s.out.Document(manifest)
	return err
}
