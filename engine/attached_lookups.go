package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// selected is the answer to a Selection, which all apps of a controller share for an interval.
type selected struct {
	objects []*cluster.Object
	err     error
	at      time.Time
}

func (c *controllers) selectFrom(ctx context.Context, kind string, selection foreign.Selection) ([]*cluster.Object, error) {
	c.selecting.Lock()
	defer c.selecting.Unlock()
	answer := c.selections[selection]
	if time.Since(answer.at) > c.site.engine.options.Interval {
		var served cluster.Type
		if served, answer.err = c.site.client.Type(ctx, schema.GroupVersionKind{Version: "v1", Kind: kind}); answer.err == nil {
			answer.objects, answer.err = c.site.client.List(ctx, served, selection.Namespace, selection.ListOptions)
		}
		if answer.at = time.Now(); ctx.Err() == nil {
			c.selections[selection] = answer
		}
	}
	return answer.objects, answer.err
}

// findLogins gives the app's repository URLs the controller's own logins, where the user has asked for that.
func (t *attachment) findLogins(ctx context.Context, state *foreign.App) {
	if !t.engine.options.RepositorySecrets || t.engine.options.LocalSource != "" || state.Secrets.Namespace == "" {
		return
	}
	secrets, err := t.site.controllers.selectFrom(ctx, "Secret", state.Secrets)
	if err != nil {
		state.Warnings = append(state.Warnings, "The controller's repository Secrets cannot be read: "+err.Error())
	}
	for _, source := range state.Definition.Sources {
		state.Recipe.URLs = append(state.Recipe.URLs, state.WithLogin(source.RepoURL, secrets))
	}
}
