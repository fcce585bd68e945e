package reconcile

import (
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/fault"
)

// SecretKeeper is an Overlay that knows more of an app's secrets than the render and the record do.
type SecretKeeper interface {
	// SecretTexts are the values that the controller takes from Secrets. They are known without a render.
	SecretTexts() []string
	// Unapplied says why an object may lack the sealed values of a revision. It is "" if nothing suggests that.
	Unapplied(key cluster.Key, revision string) string
}

// SecretsOf are the texts that an app has from secrets. Any of its objects, its Pods and their logs may repeat them.
func SecretsOf(a *App) mask.Texts {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.secrets()
}

// AllSecretsOf is SecretsOf with the values of the app's own Secrets, live and in its source. It is for what people pass on: findings,
// changes and handovers. It asks no server.
func AllSecretsOf(a *App) mask.Texts {
	var contents []map[string]any
	var names []string
	for _, r := range a.Results() {
		if names = append(names, r.Key.Name, r.Key.Namespace); r.Live != nil && r.Key.Is("", "Secret") {
			contents = append(contents, r.Live.Content())
		}
	}
	if d := a.State().Desired; d != nil {
		for _, m := range slices.Concat(d.Objects, d.Hooks) {
			if m.IsSecret() {
				contents = append(contents, m.Content())
			}
		}
	}
	return mask.TextsOf(slices.Concat(SecretsOf(a), mask.OwnValues(contents, names)))
}

// StencilOf hides what the secrets of an app have given to an object, which need not be in its source.
func StencilOf(a *App, key cluster.Key) mask.Stencil {
	return SecretsOf(a).Stencil().And(a.Result(key).Stencil())
}

// The methods below are called with the lock held.

func (a *App) secrets() mask.Texts {
	var secrets []string
	if keeper, is := a.stored.overlay.(SecretKeeper); is {
		secrets = append(secrets, keeper.SecretTexts()...)
	}
	for r := range a.objects.All() {
		secrets = append(secrets, r.Secrets()...)
	}
	slices.Sort(secrets)
	return mask.TextsOf(slices.Compact(secrets))
}

// showUnapplied keeps an object from reading as in sync while its sealed values are known not to have been applied.
func (a *App) showUnapplied(view *api.App) {
	if a.desired == nil || len(a.desired.Rendered.Sealed) == 0 {
		return
	}
	for i, resource := range view.Resources {
		m := a.desired.Manifest(resource.ID)
		if m == nil || resource.Sync != api.Synced || len(resource.Unknown) == 0 {
			continue
		}
		if why := a.unapplied(m); why != "" {
			pending := *resource
			if pending.Sync, pending.Action, pending.Note = api.OutOfSync, api.Update, why; resource.Note != "" {
				pending.Note += "; " + resource.Note
			}
			view.Resources[i], view.Sync = &pending, api.OutOfSync
		}
	}
}

func (a *App) unapplied(m *desired.Manifest) string {
	if keeper, is := a.stored.overlay.(SecretKeeper); is {
		return keeper.Unapplied(m.Key, a.desired.Revision)
	}
	if r := a.stored.Record; r.LastApplied != a.desired.Revision && m.ResealedSince(r.Inventory[m.Key].Digest) {
		return "the source's encrypted files have changed since it was last applied"
	}
	return ""
}

// sealedProblem is that of a loop which has no key. Its diff works.
func (a *App) sealedProblem() *fault.Error {
	sealed := desired.Sealed(a.desired.Rendered)
	return fault.New(fault.Apply, fault.Other, sealed.Remedy, "the loop cannot apply without --sops: %s", sealed.Message)
}
