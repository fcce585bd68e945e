package remediate

import (
	"context"
	"errors"
	"sync"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	document "github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

const changedInSourceToo = "the source has changed it too since the last sync. To overrule the source, choose this field; on the command line, with --field"

// checkOverruled finds the changes that would overwrite what the source has gained since the last sync. A controller's
// fates say only who wrote a field last. Such a change is refused, unless a person has named its field.
func (c *choice) checkOverruled(ctx context.Context, app *reconcile.App, d *desired.State, applier Applier, named bool) {
	stored, redefined := applier.LastSync()
	synced := sync.OnceValues(func() (*desired.State, error) { return lastSynced(ctx, app, d, stored) })
	results, appliers, unknown := map[*sources.Object]*compare.Result{}, applier.Appliers(), error(nil)
	for _, r := range app.Results() {
		if r.Manifest != nil && r.Live != nil && !r.Manifest.InCRDsFolder() {
			results[r.Manifest.Object] = r
		}
	}
	c.refuse(func(change sources.Change) string {
		r := results[change.Object]
		if r == nil {
			return ""
		}
		// The object's own record also holds after a partial sync, or a change of the app's definition.
		last := diff.AppliedManifest(r.Live, appliers)
		if last == nil {
			state, err := synced()
			if unknown = err; err == nil && redefined {
				unknown = errors.New("the app had other sources or options then")
			}
			if state == nil {
				return ""
			}
			if m := state.Manifest(r.Key); m != nil {
				last = m.Content()
			}
		}
		was, _ := document.Get(last, change.Path)
		is, _ := document.Get(r.Manifest.Content(), change.Path)
		switch {
		case fields.Equal(was, is), is != nil && r.Manifest.Generates(is):
		case named:
			c.warnings = append(c.warnings, "The source has changed "+labelOf(change)+" too since the last sync. This edit overwrites that change, which was never deployed.")
		default:
			return changedInSourceToo
		}
		return ""
	})
	if unknown != nil {
		c.warnings = append(c.warnings, "This may overwrite a change of the source that was never deployed, so check the lines that it replaces. What was last synced is not known: "+
			reconcile.SecretsOf(app).Scrub(fault.From(unknown, fault.Read).Message)+".")
	}
}

// lastSynced gives the objects of an app's last sync. It gives nil without an error if there has been none.
func lastSynced(ctx context.Context, app *reconcile.App, d *desired.State, stored []byte) (*desired.State, error) {
	revision := app.State().Record.LastApplied
	switch {
	case len(stored) > 0:
		objects, err := helmstore.Objects(string(stored))
		if err != nil {
			return nil, err
		}
		return reconcile.StateOf(ctx, app, &sources.Rendered{Objects: objects})
	case revision == "":
		return nil, nil
	case d.Is(revision):
		return d, nil
	}
	past, err := app.Loop().Sources.OpenPastOf(ctx, d.Fetched, sources.Earlier{Revisions: desired.Revisions(revision)})
	if err != nil {
		return nil, err
	}
	rendered, err := past.Earlier(ctx)
	if err != nil {
		return nil, err
	}
	return reconcile.StateOf(ctx, app, rendered)
}
