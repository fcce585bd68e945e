package commits

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// ToDefinition gives what a commit of an app's parent does to the objects that define the app. The parent need not be loaded.
// It takes two renders. The entry has no Objects if the commit changes none of those.
func ToDefinition(ctx context.Context, app *reconcile.App, parent *sources.Trail, commit sources.OwnCommit, keys []cluster.Key) (api.ChangeEntry, error) {
	entry := entryOf(app.ID(), commit)
	after, err := parent.Render(ctx, commit, commit.Hash)
	if err != nil {
		return entry, err
	}
	before, err := parent.Render(ctx, commit, commit.Parent)
	if err != nil {
		return entry, err
	}
	for _, key := range keys {
		switch was, now := contentIn(before, key), contentIn(after, key); {
		case now == nil:
		case was == nil:
			entry.Objects = append(entry.Objects, api.ChangedObject{ID: key, Action: api.Create})
		default:
			if changed := changes.FieldsBetween(key, was, now, fields.Shape{}, changes.Mask{Texts: reconcile.AllSecretsOf(app)}); changed != nil {
				entry.Objects = append(entry.Objects, api.ChangedObject{ID: key, Action: api.Update, Fields: changed})
			}
		}
	}
	return entry, nil
}

// contentIn prefers an object that names the key's namespace to one that gets its namespace when it is applied. Sealed values are masked.
func contentIn(rendered *sources.Rendered, key cluster.Key) map[string]any {
	for _, namespace := range []string{key.Namespace, ""} {
		if i := slices.IndexFunc(rendered.Objects, func(o *sources.Object) bool {
			return o.Kind == key.Kind && o.Name == key.Name && o.Namespace == namespace
		}); i >= 0 {
			return mask.Of(rendered.Objects[i]).Object(rendered.Objects[i].Value())
		}
	}
	return nil
}
