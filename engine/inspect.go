package engine

import (
	"context"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// Find turns KIND/NAME, with any name for the kind that kubectl takes, into an object of the context's namespace.
func (e *Engine) Find(ctx context.Context, kindAndName string) (ObjectID, error) {
	kind, name, ok := strings.Cut(kindAndName, "/")
	if !ok || kind == "" || name == "" || strings.Contains(name, "/") {
		return ObjectID{}, fault.New(fault.Observe, fault.Other, "Write it as in deploy/web, and give its namespace with -n.", "%q is not KIND/NAME", kindAndName)
	}
	c, err := e.loop.Clusters.Get("")
	if err != nil {
		return ObjectID{}, err
	}
	id, err := inspect.Find(ctx, c.Cache, kind, name)
	// A kind may exist only on the spoke that an app deploys to.
	for _, spoke := range e.loop.Clusters.All()[1:] {
		if err == nil {
			break
		}
		if there, missing := inspect.Find(ctx, spoke.Cache, kind, name); missing == nil {
			id, err = there, nil
		}
	}
	return id, err
}

// Owners says who owns each field of any object. An empty context is the connected one.
func (e *Engine) Owners(ctx context.Context, kubeContext string, key ObjectID) (*Ownership, error) {
	c, err := e.loop.Clusters.Get(kubeContext)
	if err != nil {
		return nil, err
	}
	return inspect.Owners(ctx, c.Cache, key, e.stencilOf(key))
}

// Tree gives an object and all that it owns, down to Pods. The zero ObjectID
// stands for the app: a root without a kind, whose children are its objects.
//
// Here and in Events and Logs, an AppID without a name stands for any object of its context, or of the connected one.
func (e *Engine) Tree(ctx context.Context, id AppID, key ObjectID) (*Node, error) {
	return lookOnce(ctx, e, id, inspect.Tree(key))
}

// WatchTree shows see the Tree, now and after each change, until ctx ends.
func (e *Engine) WatchTree(ctx context.Context, id AppID, key ObjectID, see func(*Node, error)) {
	watch(ctx, e, id, inspect.Tree(key), see)
}

// Events lists the Events of everything in an object's Tree, oldest first. The zero ObjectID stands for the app.
func (e *Engine) Events(ctx context.Context, id AppID, key ObjectID) ([]Event, error) {
	return lookOnce(ctx, e, id, e.events(id, key))
}

// WatchEvents shows see the Events, now and after each change, until ctx ends.
func (e *Engine) WatchEvents(ctx context.Context, id AppID, key ObjectID, see func([]Event, error)) {
	watch(ctx, e, id, e.events(id, key), see)
}

// Timeline joins the app's record, its Events and what this process has seen.
func (e *Engine) Timeline(ctx context.Context, id AppID) (*Timeline, error) {
	if app := e.loop.Apps.Get(id); app != nil {
		reconcile.AwaitFirstRead(ctx, app)
	}
	return lookOnce(ctx, e, id, e.timeline(id))
}

// WatchTimeline shows see the Timeline, now and after each change, until ctx ends.
func (e *Engine) WatchTimeline(ctx context.Context, id AppID, see func(*Timeline, error)) {
	watch(ctx, e, id, e.timeline(id), see)
}

// Logs hands each line of the Pods in an object's Tree to see, one call at a time. The zero ObjectID stands for the app.
func (e *Engine) Logs(ctx context.Context, id AppID, key ObjectID, options LogOptions, see func(LogLine)) error {
	subject, err := e.subject(id)
	if err != nil {
		return err
	}
	pods := inspect.PodsBelow(key)
	if options.Controller {
		subject = subject.AtHome()
		if pods, err = withApp(e, id, func(app *reconcile.App) (inspect.Look[*Node], error) { return actions.ControllerPods(ctx, app) }); err != nil {
			return err
		}
	}
	ctx, cancel := e.loop.Bind(ctx)
	defer cancel()
	secrets := e.secretsOf(id)
	return inspect.Logs(ctx, subject, pods, options, func(line LogLine) {
		line.Text = secrets.Scrub(line.Text)
		see(line)
	})
}

func lookOnce[T any](ctx context.Context, e *Engine, id AppID, look inspect.Look[T]) (result T, err error) {
	subject, err := e.subject(id)
	if err != nil {
		return result, err
	}
	return inspect.Once(ctx, subject, look)
}

func watch[T any](ctx context.Context, e *Engine, id AppID, look inspect.Look[T], see func(T, error)) {
	subject, err := e.subject(id)
	if err != nil {
		var nothing T
		see(nothing, err)
		return
	}
	ctx, cancel := e.loop.Bind(ctx)
	defer cancel()
	inspect.Watch(ctx, subject, look, see)
}
