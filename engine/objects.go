package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/unmanaged"
)

// AppOf finds the app that has a live object of the connected cluster, or that has its owner. It returns a target
// that names that app, or "" if the user can read none. The engine need not have been started.
func (e *Engine) AppOf(ctx context.Context, key ObjectID) (target string, err error) {
	c, err := e.loop.Clusters.Get("")
	if err != nil {
		return "", err
	}
	names, err := unmanaged.AppNames(ctx, c, key)
	if err != nil {
		return "", err
	}
	return e.catalog.FirstKnown(ctx, names)
}

// LoadAppOf is AppOf, and also adds that app to the engine, which then knows what to mask in the object. Settle waits for it.
// An engine that was not started has only the apps that are added in this way.
func (e *Engine) LoadAppOf(ctx context.Context, key ObjectID) (target string, err error) {
	if target, err = e.AppOf(ctx, key); target == "" || err != nil {
		return "", err
	}
	return target, e.catalog.LoadKnown(target)
}

// LiveManifest is Manifest for any live object of the connected cluster.
func (e *Engine) LiveManifest(ctx context.Context, key ObjectID) (string, error) {
	return e.liveManifestIn(ctx, "", key)
}

func (e *Engine) liveManifestIn(ctx context.Context, kubeContext string, key ObjectID) (string, error) {
	subject, err := e.subject(AppID{Context: kubeContext})
	if err != nil {
		return "", err
	}
	return inspect.LiveYAML(ctx, subject.Cache, key, e.stencilOf(key))
}

// subject is what is inspected for an app. An AppID without a name stands for any object of its context.
func (e *Engine) subject(id AppID) (inspect.Subject, error) {
	if id.Name == "" {
		c, err := e.loop.Clusters.Get(id.Context)
		if err != nil {
			return inspect.Subject{}, err
		}
		return inspect.NoApp(c.Cache), nil
	}
	app, err := e.loop.Apps.Find(id)
	if err != nil {
		return inspect.Subject{}, err
	}
	return app.Subject(), nil
}
