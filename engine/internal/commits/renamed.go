package commits

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// AcrossRename compares an object that a commit has deleted with one that it has created, as two versions of one object.
// Secrets are masked. It takes two renders.
func AcrossRename(ctx context.Context, app *reconcile.App, commit sources.OwnCommit, deleted, created cluster.Key) ([]api.ChangedField, error) {
	only := func(revision string, key cluster.Key) (*desired.State, error) {
		state, err := stateAt(ctx, app, reconcile.TrailOf(app), commit, revision)
		if err != nil {
			return nil, err
		}
		one := &desired.State{Render: state.Render, ByKey: map[cluster.Key]*desired.Manifest{}}
		for _, list := range [][]*desired.Manifest{state.Objects, state.Hooks} {
			for _, m := range list {
				if m.Key == key {
					renamed := *m
					renamed.Key = created
					one.Objects, one.ByKey[created] = []*desired.Manifest{&renamed}, &renamed
				}
			}
		}
		return one, nil
	}
	before, err := only(commit.Parent, deleted)
	if err != nil {
		return nil, err
	}
	after, err := only(commit.Hash, created)
	if err != nil {
		return nil, err
	}
	if changed := Between(ctx, app, before, after); len(changed) > 0 {
		return changed[0].Fields, nil
	}
	return nil, nil
}
