package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Adoptions proposes the adoption of a release by a target that the running engine does not have. The target's app
// usually has the release's name, so it runs in a one-off loop of its own. That app does the adopting.
type Adoptions struct {
	// Start runs a loop with its catalog, until the loop is closed.
	Start func(context.Context, api.Options) *reconcile.Loop
	// Others proposes every other action.
	Others func(context.Context, *reconcile.App, api.Action) (*actions.Proposal, error)
}

// Propose is for actions.Runner.
func (a Adoptions) Propose(ctx context.Context, app *reconcile.App, action api.Action) (*actions.Proposal, error) {
	adopt, is := action.(api.Adopt)
	if !is || adopt.Target == "" {
		return a.Others(ctx, app, action)
	}
	if err := actions.CheckWritable(ctx, app); err != nil {
		return nil, err
	}
	t := target{Adopt: adopt, start: a.Start, in: app.Destination(), options: app.Loop().Options, release: helmstore.Name{Namespace: app.ID().Namespace, Name: app.ID().Name}}
	if released, is := app.Controls().(actions.Released); is {
		if name, found := released.StoredRelease(); found {
			t.release = name
		}
	}
	return t.propose(ctx)
}

// target is what is to adopt one release.
type target struct {
	api.Adopt
	start   func(context.Context, api.Options) *reconcile.Loop
	in      *reconcile.Cluster
	options api.Options
	release helmstore.Name
}

func (t target) propose(ctx context.Context) (*actions.Proposal, error) {
	values, err := t.values(ctx)
	if err != nil {
		return nil, err
	}
	preview, err := t.preview(ctx, values)
	if offered := values != nil && t.SaveValues == "" && len(t.Bare.Values) == 0; offered && err != nil && fault.From(err, fault.Diff).Cause == fault.Render {
		problem := *fault.From(err, fault.Diff)
		problem.Remedy += " If it needs the release's values, --save-values FILE writes and uses them."
		return nil, &problem
	} else if err != nil {
		return nil, err
	} else if offered && !preview.Nothing {
		t.offerValues(preview)
	}
	p := &actions.Proposal{Preview: *preview, Hash: api.HashOf(preview) + t.SaveValues, PartialOutcome: true}
	// The caller's Runner fills these in again.
	p.Contexts = nil
	saves := values != nil && t.SaveValues != ""
	if saves {
		p.Notes = slices.Insert(p.Notes, 0, "The release's values are written to "+t.SaveValues+", and the target is rendered with that file.")
		p.Warnings = append(p.Warnings, t.SaveValues+" has those values in the clear. Take any password out before you commit it.")
	} else if t.SaveValues != "" && !preview.Nothing {
		p.Notes = append(p.Notes, "The release has no values of its own, so "+t.SaveValues+" is not written.")
	}
	p.Commit = func(ctx context.Context, confirmed bool) (outcome *api.Outcome, err error) {
		file := ""
		if saves {
			if file = t.SaveValues; !holds(file, values) {
				if err := writeNew(file, values); err != nil {
					return nil, err
				}
			}
		}
		err = t.with(ctx, file, func(runner actions.Runner, _ api.Adopt) error {
			outcome, err = runner.Commit(ctx, preview, confirmed)
			return err
		})
		return outcome, err
	}
	return p.AllOrNothing(actions.WantOfYes), nil
}

func (t target) offerValues(preview *api.Preview) {
	saving := t.Adopt
	saving.SaveValues = t.release.Name + "-values.yaml"
	preview.Warnings = append(preview.Warnings, "The release has values of its own, and the target is rendered without them. --save-values FILE writes and uses them.")
	preview.Offers = append(preview.Offers, api.Offer{Label: "Write the release's values to " + saving.SaveValues + ", and use them", Action: saving})
}

// values are those of the release, as YAML in the clear. They are nil if it has none, or is gone.
func (t target) values(ctx context.Context) ([]byte, error) {
	history, err := helmstore.List(ctx, t.in.Client, t.release)
	if err != nil || !history.Installed() {
		return nil, err
	}
	release, err := helmstore.Get(ctx, t.in.Client, t.release, history[0].Number)
	if err != nil || len(release.Values) == 0 {
		return nil, err
	}
	return manifest.MarshalYAML(release.Values)
}

// preview must not write SaveValues, so it renders with a private copy of the values.
func (t target) preview(ctx context.Context, values []byte) (preview *api.Preview, err error) {
	file := ""
	switch _, unreadable := os.Lstat(t.SaveValues); {
	case t.SaveValues == "" || values == nil && unreadable != nil:
	case values == nil || holds(t.SaveValues, values):
		// An earlier run has written it.
		file = t.SaveValues
	case !errors.Is(unreadable, fs.ErrNotExist):
		return nil, api.Refusal("Name another file, or give this one with --values.", "%s exists, and does not hold the release's values", t.SaveValues)
	default:
		if _, err := os.Stat(filepath.Dir(t.SaveValues)); err != nil {
			return nil, cannotWrite(err)
		}
		folder, err := os.MkdirTemp("", "reconsole-values-")
		if err != nil {
			return nil, cannotWrite(err)
		}
		defer os.RemoveAll(folder)
		file = filepath.Join(folder, filepath.Base(t.SaveValues))
		if err := writeNew(file, values); err != nil {
			return nil, err
		}
	}
	err = t.with(ctx, file, func(runner actions.Runner, adopt api.Adopt) error {
		preview, err = runner.Preview(ctx, adopt)
		return err
	})
	return preview, err
}

// with runs the target's app while use is called. valuesFile may be "".
func (t target) with(ctx context.Context, valuesFile string, use func(actions.Runner, api.Adopt) error) error {
	options := t.options
	overrides := *cmp.Or(options.Overrides, &clientcmd.ConfigOverrides{})
	overrides.CurrentContext, overrides.Context.Namespace = t.in.Name, t.release.Namespace
	options.Mode, options.Overrides, options.Targets, options.Contexts, options.Bare = api.Once, &overrides, []string{t.Target}, nil, t.Bare
	loaded, err := definition.Load(t.Target, definition.Bare{}, t.release.Namespace)
	if err != nil {
		return err
	}
	if bare := len(loaded.Apps) == 1 && loaded.Apps[0].Bare; bare {
		// A chart names its objects after the release, and the app's name stands for that.
		options.Bare.Name = cmp.Or(t.Bare.Name, t.release.Name)
	} else if t.SaveValues != "" {
		return api.Refusal("Put what `helm get values` prints into its definition.", "%s has a definition of its own, so it cannot be given a values file here", t.Target)
	}
	if valuesFile != "" {
		options.Bare.Values = append([]string{valuesFile}, t.Bare.Values...)
	}
	loop := t.start(context.WithoutCancel(ctx), options)
	defer loop.Close()
	if err := loop.AwaitSettled(ctx); err != nil {
		return err
	}
	switch snapshot := loop.Snapshot(); {
	case len(snapshot.Problems) > 0:
		return snapshot.Problems[0]
	case len(snapshot.Apps) != 1:
		return api.Refusal("Give a chart, a folder, a URL or a file with one Application.", "%s gives %d apps, and a release moves to one", t.Target, len(snapshot.Apps))
	case snapshot.Apps[0].Destination != t.in.Name:
		return api.Refusal("Correct its destination.", "%s deploys to %s, but the release is in %s", t.Target, snapshot.Apps[0].Destination, t.in.Name)
	default:
		return use(actions.Runner{Loop: loop, Propose: actions.Propose}, api.Adopt{App: snapshot.Apps[0].ID, Release: t.release.String()})
	}
}

func holds(file string, content []byte) bool {
	has, err := os.ReadFile(file)
	return err == nil && bytes.Equal(has, content)
}

// writeNew makes a file that only this user may read. It never overwrites one.
func writeNew(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return cannotWrite(err)
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return cannotWrite(errors.Join(err, os.Remove(name)))
	}
	return nil
}

func cannotWrite(err error) error {
	return api.Refusal("Name a file in a folder that you may write.", "the values cannot be saved: %v", err)
}
