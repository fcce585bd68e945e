package actions

import (
	"cmp"
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// describedReleases is how many revisions a history downloads. Older ones show only what their labels say.
const describedReleases = 20

// releases are the stored releases of an app that is Released.
type releases struct {
	client *cluster.Client
	name   helmstore.Name
	// secrets is nil unless the app's driver knows which values are secret.
	secrets secretKeeper
}

type secretKeeper interface {
	ConfidentialIn(values map[string]any) []string
}

// confidential lists the values of some releases that are known to be secret.
func (r releases) confidential(some ...*helmstore.Release) (texts []string) {
	for _, release := range some {
		if r.secrets != nil {
			texts = append(texts, r.secrets.ConfidentialIn(release.Values)...)
		}
	}
	return texts
}

// releasesOf fails for an app whose releases are in a cluster that cannot be read.
func releasesOf(ctx context.Context, app *reconcile.App) (r releases, has bool, err error) {
	released, has := app.Controls().(Released)
	if !has {
		return r, false, nil
	}
	// A command may ask before the app has been loaded. If that fails, the app has no release.
	_, _ = app.LoadRecord(ctx)
	r.secrets, _ = released.(secretKeeper)
	r.client = app.Destination().Client
	if r.name, has = released.StoredRelease(); has {
		err = Locate(ctx, app)
	}
	return r, has, err
}

func (r releases) history(ctx context.Context) ([]api.HistoryEntry, error) {
	revisions, err := helmstore.List(ctx, r.client, r.name)
	if err != nil {
		return nil, err
	}
	entries := make([]api.HistoryEntry, len(revisions))
	var downloads errgroup.Group
	downloads.SetLimit(4)
	for i, revision := range revisions {
		entries[i] = api.HistoryEntry{Release: revision.Number, By: cmp.Or(revision.Writer, "helm"), Time: revision.Created, Result: revision.Status.Result()}
		if i < describedReleases {
			downloads.Go(func() error {
				r.describe(ctx, &entries[i])
				return ctx.Err()
			})
		}
	}
	return entries, downloads.Wait()
}

// describe adds what only the release itself says. One that cannot be read costs the history only that.
func (r releases) describe(ctx context.Context, entry *api.HistoryEntry) {
	release, err := helmstore.Get(ctx, r.client, r.name, entry.Release)
	var masker helmstore.Masker
	if err == nil {
		entry.Revision, entry.Time = release.ChartVersion, release.Deployed
		masker, err = helmstore.NewMasker(r.confidential(release), release)
	}
	switch {
	case err != nil:
		entry.Detail = err.Error()
	case release.HasFailed():
		entry.Result, entry.Detail = "Failed", masker.Scrub(release.Description)
	default:
		entry.Message = release.Description
	}
}

// get downloads the release that a person has named by its number.
func (r releases) get(ctx context.Context, number string) (*helmstore.Release, error) {
	parsed, err := ReleaseNumber(number)
	if err != nil {
		return nil, err
	}
	return helmstore.Get(ctx, r.client, r.name, parsed)
}

// ReleaseNumber parses the number of a Helm release.
func ReleaseNumber(given string) (int, error) {
	number, err := strconv.Atoi(given)
	if err != nil || number < 1 {
		return 0, api.Refusal("`reconsole history` lists the releases.", "%q is no release number", given)
	}
	return number, nil
}

func (r releases) compare(ctx context.Context, from, to string) ([]api.Difference, error) {
	before, err := r.get(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := r.get(ctx, to)
	if err != nil {
		return nil, err
	}
	confidential := r.confidential(before, after)
	masker, err := helmstore.NewMasker(confidential, before, after)
	if err != nil {
		return nil, err
	}
	var states [2]*desired.State
	for i, release := range []*helmstore.Release{before, after} {
		if states[i], err = r.state(ctx, release, confidential); err != nil {
			return nil, err
		}
	}
	differences, err := desired.Differences(states[0], states[1])
	if err != nil {
		return nil, err
	}
	if lines, err := desired.ChangedLines(masker.Pair(before.Values, after.Values)); err != nil || !before.SameValues(after) {
		return append([]api.Difference{{Values: true, Action: api.Update, Lines: lines}}, differences...), err
	}
	return differences, nil
}

func (r releases) state(ctx context.Context, release *helmstore.Release, confidential []string) (*desired.State, error) {
	objects, err := release.WithoutTests().WithHooks()
	if err != nil {
		return nil, err
	}
	state := &desired.State{}
	for _, object := range sources.Conceal(objects, confidential) {
		kind := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind()
		m := &desired.Manifest{Object: object, Key: kinds.Key(kind, cmp.Or(object.Namespace, release.Namespace), object.Name)}
		switch served, err := r.client.Type(ctx, kind.WithVersion("")); {
		case err == nil && !served.Namespaced:
			m.Key.Namespace = ""
		case err != nil && !diagnose.UnknownKind(err):
			return nil, diagnose.API(err, fault.Observe, m.Key, "")
		}
		m.Key = m.DisplayKey()
		state.Objects = append(state.Objects, m)
	}
	return state, nil
}

// Compare lists what differs between two entries of an app's history.
func Compare(ctx context.Context, app *reconcile.App, from, to string) ([]api.Difference, error) {
	if releases, has, err := releasesOf(ctx, app); err != nil {
		return nil, err
	} else if has {
		return releases.compare(ctx, from, to)
	}
	var states []*desired.State
	for _, revision := range []string{from, to} {
		if revision == "" {
			return nil, api.Refusal("`reconsole history` lists the revisions.", "a revision is empty")
		}
		in, err := app.InputsAt(ctx, revision)
		if err != nil {
			return nil, err
		}
		states = append(states, in.Desired)
	}
	return desired.Differences(states[0], states[1])
}

// Values gives the values that were given for a release, as masked YAML. An empty number means the newest release.
func Values(ctx context.Context, app *reconcile.App, number string) (string, error) {
	r, has, err := releasesOf(ctx, app)
	if err != nil {
		return "", err
	}
	if !has {
		return "", api.Refusal("Its values are in its source. A plain Helm release of the same name is "+app.ID().Name+".helm.", "%s has no release that Helm has stored", app.ID())
	}
	if number == "" {
		revisions, err := helmstore.List(ctx, r.client, r.name)
		if err != nil {
			return "", err
		}
		if len(revisions) == 0 {
			return "", api.Refusal("`helm list` shows what is installed.", "Helm has no release %s", r.name)
		}
		number = strconv.Itoa(revisions[0].Number)
	}
	release, err := r.get(ctx, number)
	if err != nil {
		return "", err
	}
	masker, err := helmstore.NewMasker(r.confidential(release), release)
	if err != nil {
		return "", err
	}
	encoded, err := manifest.MarshalYAML(masker.Values(release.Values))
	return string(encoded), err
}

// InstalledRelease lists the revisions of a release that is to be written. It refuses one that a HelmRelease owns.
func InstalledRelease(ctx context.Context, c *reconcile.Cluster, name helmstore.Name) (helmstore.History, error) {
	if owner, owned := c.Controllers.List(name.Namespace).HelmReleases()[name]; owned {
		return nil, api.Refusal("Steer that app instead. To move the release here, suspend the HelmRelease and then delete it: Flux then leaves the release installed.",
			"%s owns the release %s, and two writers would fight", owner, name)
	}
	history, err := helmstore.List(ctx, c.Client, name)
	if err == nil && !history.Installed() {
		err = fault.New(fault.Read, fault.NotFound, "`helm list --all-namespaces` shows what is installed. Name it as NAMESPACE/NAME.", "Helm has no release %s", name)
	}
	return history, err
}

// FluxMayOwn is the confirmation that a write of a release needs if Flux has made it. Otherwise it is nil.
func FluxMayOwn(history helmstore.History) []string {
	if history[0].Writer != helmstore.FluxManager {
		return nil
	}
	return []string{"Write a release that Flux has made; its HelmRelease is not found here, but may be unreadable or in another cluster"}
}
