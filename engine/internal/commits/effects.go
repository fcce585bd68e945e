package commits

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// keptEffects is for how many commits the answer is remembered.
const keptEffects = 512

// Effects works out what commits did to an app's rendered objects, and remembers that. Its zero value is ready for use.
type Effects struct {
	prepare sync.Once
	known   *lru.Cache
}

// question has the definition, since other options give other objects.
type question struct {
	app        api.AppID
	definition *definition.App
	commit     string
}

type answer struct {
	entries []api.ChangeEntry
	err     error
}

// Of gives an entry for each object that one of the app's commits has changed, with secrets masked. It takes two renders.
// The Summary is "created", "changed" or "deleted". Only a changed object has Fields.
func (e *Effects) Of(ctx context.Context, app *reconcile.App, hash string) ([]api.ChangeEntry, error) {
	e.prepare.Do(func() { e.known = lru.New(keptEffects) })
	asked := question{app.ID(), app.State().Definition, hash}
	if found, has := e.known.Get(asked); has {
		known, _ := found.(answer)
		return slices.Clone(known.entries), known.err
	}
	entries, err := effectsOf(ctx, app, hash)
	// A commit that does not render never will. Any other failure may pass.
	if ctx.Err() == nil && (err == nil || fault.From(err, fault.Diff).Cause == fault.Render) {
		e.known.Add(asked, answer{entries, err})
	}
	return slices.Clone(entries), err
}

var summaries = map[api.Change]string{api.Create: "created", api.Update: "changed", api.Prune: "deleted"}

func effectsOf(ctx context.Context, app *reconcile.App, hash string) (entries []api.ChangeEntry, err error) {
	trail := reconcile.TrailOf(app)
	commits, _ := trail.Commits(ctx, time.Time{})
	i := slices.IndexFunc(commits, func(commit sources.OwnCommit) bool { return commit.Hash == hash })
	if i < 0 {
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole changes` lists its commits.", "%s is no commit of the files of %s", text.Revision(hash), app.ID())
	}
	commit := commits[i]
	after, err := stateAt(ctx, app, trail, commit, commit.Hash)
	if err != nil {
		return nil, err
	}
	before, err := stateAt(ctx, app, trail, commit, commit.Parent)
	if err != nil {
		return nil, err
	}
	for _, object := range Between(ctx, app, before, after) {
		entry := entryOf(app.ID(), commit)
		entry.Object, entry.Summary, entry.Fields = object.ID, summaries[object.Action], object.Fields
		entries = append(entries, entry)
	}
	return entries, nil
}

// Between lists the objects that differ between two revisions of an app, with secrets masked. Only a changed object has Fields.
func Between(ctx context.Context, app *reconcile.App, before, after *desired.State) (objects []api.ChangedObject) {
	secrets := reconcile.AllSecretsOf(app)
	// A HelmRelease's templates may make anything of a value from a Secret, and only the present render has been traced.
	withValues := len(reconcile.SecretsOf(app)) == 0 || !slices.ContainsFunc(after.Definition.Sources, func(s sources.Source) bool { return s.Fallback != nil && s.Fallback.Release != nil })
	for _, object := range desired.Changed(before, after) {
		entry := api.ChangedObject{ID: object.Key, Action: object.Action()}
		if entry.Action == api.Update {
			was, now := manifestIn(before, object), manifestIn(after, object)
			shape := ShapeOf(ctx, app, now)
			entry.Fields = changes.FieldsBetween(object.Key, object.Before, object.After, shape, changes.Mask{Texts: secrets})
			if was.Unstable && now.Unstable {
				entry.Fields = withoutGenerated(entry.Fields, now, shape)
			}
			if len(entry.Fields) == 0 {
				continue
			}
			for i := range entry.Fields {
				if !withValues {
					entry.Fields[i].Before, entry.Fields[i].After = nil, nil
				}
			}
		}
		objects = append(objects, entry)
	}
	return objects
}

// withoutGenerated drops the fields that differ between any two renders, such as a chart's random password.
func withoutGenerated(changed []api.ChangedField, m *desired.Manifest, shape fields.Shape) []api.ChangedField {
	generated := map[string]bool{}
	for _, leaf := range fields.Flatten(m.Content(), shape, nil).Leaves {
		generated[leaf.Path.String()] = m.Generates(leaf.Value)
	}
	return slices.DeleteFunc(changed, func(field api.ChangedField) bool { return generated[field.Path] })
}

func stateAt(ctx context.Context, app *reconcile.App, trail *sources.Trail, commit sources.OwnCommit, revision string) (state *desired.State, err error) {
	rendered, err := trail.Render(ctx, commit, revision)
	if err == nil {
		state, err = reconcile.StateOf(ctx, app, rendered)
	}
	if err == nil {
		return state, nil
	}
	problem, when := *fault.From(err, fault.Diff), "with"
	if revision != commit.Hash {
		when = "before"
	}
	return nil, fault.New(problem.Phase, problem.Cause, problem.Remedy, "the source does not render %s %s: %s",
		when, text.Revision(commit.Hash), reconcile.AllSecretsOf(app).Scrub(problem.Error()))
}

func manifestIn(state *desired.State, object desired.Versions) *desired.Manifest {
	if m := state.Manifest(object.Key); m != nil {
		return m
	}
	return state.Hooks[slices.IndexFunc(state.Hooks, func(hook *desired.Manifest) bool { return hook.Key == object.Key })]
}

// ShapeOf is zero if the cluster does not tell. A list is then one field.
func ShapeOf(ctx context.Context, app *reconcile.App, m *desired.Manifest) (shape fields.Shape) {
	if served, err := app.Destination().Client.Type(ctx, m.GroupVersionKind()); err == nil {
		shape, _ = app.Destination().Shape(ctx, served)
	}
	return shape
}
