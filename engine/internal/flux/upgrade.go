package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// storage is what Helm has stored of a HelmRelease's release.
type storage struct {
	name helmstore.Name
	// recorded is the newest release that the HelmRelease's status knows.
	recorded historyEntry
	// newest is nil if problem says why. An upgrade starts from deployed, which is the newest one that has succeeded, if any has.
	newest, deployed *helmstore.Release
	problem          *fault.Error
	// absent says that there is no release, as against one that cannot be read.
	absent bool
}

// latest is zero before the first release, and for a HelmRelease of v2beta1.
func (s status) latest() historyEntry {
	if len(s.History) == 0 {
		return historyEntry{}
	}
	return s.History[0]
}

func (r *resource) readStorage(app cluster.Key, lookup foreign.Lookup) storage {
	s := storage{recorded: r.Status.latest()}
	if len(r.Status.History) == 0 {
		s.recorded = historyEntry{Name: r.releaseName(app), Namespace: cmp.Or(r.Spec.TargetNamespace, app.Namespace), Version: r.Status.LastReleaseRevision}
	}
	s.name = helmstore.Name{Namespace: cmp.Or(r.Status.StorageNamespace, r.Spec.StorageNamespace, app.Namespace), Name: s.recorded.Name}
	// The status lacks an upgrade that is under way, and what someone has done with helm itself.
	number := s.recorded.Version
	for next, _ := lookup(s.name.Secret(number + 1)); next != nil; next, _ = lookup(s.name.Secret(number + 1)) {
		number++
	}
	if number == 0 {
		s.problem, s.absent = fault.New(fault.Read, fault.NotFound, "", "nothing has been released yet"), true
		return s
	}
	read := func(number int) (*helmstore.Release, bool, error) {
		secret, err := lookup(s.name.Secret(number))
		if secret == nil {
			return nil, err == nil, cmp.Or[error](err, fault.New(fault.Read, fault.NotFound, "`helm history` shows what is stored.", "the stored release %s is gone", s.name.Secret(number)))
		}
		release, err := helmstore.Decode(secret)
		return release, false, err
	}
	newest, absent, err := read(number)
	if err == nil && newest.Status == helmstore.Uninstalled {
		absent, err = true, fault.New(fault.Read, fault.NotFound, "", "its release has been uninstalled")
	}
	if s.absent = absent; err != nil {
		s.problem = fault.From(err, fault.Read)
		return s
	}
	s.newest, s.deployed = newest, newest
	earlier := []int{s.recorded.Version}
	if i := slices.IndexFunc(r.Status.History, func(entry historyEntry) bool { return entry.Status == string(helmstore.Deployed) }); i >= 0 {
		earlier = append(earlier, r.Status.History[i].Version)
	}
	for _, number := range slices.Compact(earlier) {
		if s.deployed.Status != helmstore.Deployed && number != newest.Number {
			if release, _, err := read(number); err == nil && release.Status == helmstore.Deployed {
				s.deployed = release
			}
		}
	}
	return s
}

// number is that of the newest release, as far as that is known.
func (s storage) number() int {
	if s.newest != nil {
		return s.newest.Number
	}
	return s.recorded.Version
}

func (s storage) chart() sources.Chart {
	if s.newest != nil {
		return sources.Chart{Name: s.newest.Chart, Version: cmp.Or(s.newest.ChartVersion, s.recorded.ChartVersion)}
	}
	return sources.Chart{Name: s.recorded.ChartName, Version: s.recorded.ChartVersion}
}

// hasValues goes by the stored values if the status has no digest of them that can be repeated here.
func (s storage) hasValues(v values) bool {
	if digest := s.recorded.ConfigDigest; strings.HasPrefix(digest, "sha256:") && s.number() == s.recorded.Version {
		return digest == v.digest()
	}
	return s.newest == nil || values{merged: s.newest.Values}.digest() == v.digest()
}

// nextAction is what helm-controller does with a release when it next reconciles it.
type nextAction struct {
	// pending is as in foreign.Release.
	pending string
	// install is true unless the release is upgraded in place, or left as it is.
	install bool
	// chartUnseen says that only the chart's own files tell whether it is the release's.
	chartUnseen bool
}

// decide follows helm-controller. chart and v are nil if they cannot be had.
func (r *resource) decide(app cluster.Key, stored storage, chart *wantedChart, v *values) nextAction {
	recorded, released := stored.recorded, stored.chart()
	switch {
	case stored.absent:
		return nextAction{pending: "An install is pending: Helm has no release of it.", install: true}
	case recorded.Name != r.releaseName(app) || recorded.Namespace != cmp.Or(r.Spec.TargetNamespace, app.Namespace) ||
		stored.name.Namespace != cmp.Or(r.Spec.StorageNamespace, app.Namespace):
		return nextAction{pending: foreign.Uninstalls + ": its name, or its target or storage namespace, has changed.", install: true}
	case chart != nil && chart.known.Name != "" && released.Name != "" && chart.known.Name != released.Name && r.reinstalls():
		return nextAction{pending: foreign.Uninstalls + ": its chart has another name.", install: true}
	}
	var reasons []string
	add := func(holds bool, format string, args ...any) {
		if holds {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	status := helmstore.Status(recorded.Status)
	if stored.newest != nil {
		status = stored.newest.Status
	}
	add(status == helmstore.Failed, "release %d has failed", stored.number())
	add(status.Pending(), "release %d is not finished", stored.number())
	add(status == helmstore.Deployed && stored.number() != recorded.Version, "Flux has no record of release %d", stored.number())

	var next nextAction
	switch {
	case chart == nil:
	case chart.known.Version != "":
		add(chart.known.Version != released.Version, "the chart goes from %s to %s", released.Version, chart.known.Version)
		next.chartUnseen = chart.known.Name != released.Name
	case chart.digest != "" && chart.digest == recorded.OCIDigest:
	default:
		next.chartUnseen = true
	}
	add(v != nil && !stored.hasValues(*v), "the values have changed")
	// helm-controller looks at these two only in a spec that is new to it.
	if r.Status.ObservedGeneration != r.Metadata.Generation {
		add(r.postRenderersDigest() != r.Status.ObservedPostRenderersDigest, "the post-renderers have changed")
		add(r.commonMetadataDigest() != r.Status.ObservedCommonMetadataDigest, "commonMetadata has changed")
	}
	if reasons != nil {
		next.pending = "An upgrade is pending: " + strings.Join(reasons, "; ") + "."
	}
	return next
}

func (r *resource) reinstalls() bool {
	return r.Spec.Upgrade.ChartNameChangeStrategy != "InPlaceUpdate"
}

func (r *resource) postRenderersDigest() string {
	if r.Spec.PostRenderers == nil {
		return ""
	}
	return specDigest(r.Spec.PostRenderers)
}

func (r *resource) commonMetadataDigest() string {
	common := r.Spec.CommonMetadata
	if common.Labels == nil && common.Annotations == nil && r.Status.ObservedCommonMetadataDigest == "" {
		return ""
	}
	return specDigest(struct {
		Annotations map[string]string `json:"annotations,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
	}{common.Annotations, common.Labels})
}

// defineRelease says what the app is compared with. It gives the app a source if that may be a new render, or if one is wanted.
func (r *resource) defineRelease(app *foreign.App, lookup foreign.Lookup, wantsSource bool) (stored storage, next nextAction) {
	stored = r.readStorage(app.Key, lookup)
	chart, noChart := r.findChart(app.Key, lookup)
	if chart.from.Name != "" && chart.from != app.Refresh.Object {
		// A HelmChart that is asked to refresh only looks into the same index again.
		_, _ = readSource(app, chart.from, lookup)
	}
	v, noValues := composeValues(r.Spec.releaseSpec, app.Key.Namespace, lookup)
	knownChart, knownValues := &chart, &v
	if noChart != nil {
		knownChart = nil
	}
	if noValues != nil {
		knownValues = nil
	}
	next = r.decide(app.Key, stored, knownChart, knownValues)
	release := &foreign.Release{
		Name: stored.name, Number: stored.number(), Namespace: stored.recorded.Namespace, Missing: stored.problem, Chart: stored.chart(),
		Pending: next.pending, Reinstalls: r.reinstalls() && !stored.absent, Unbuilt: chart.unbuilt, Secrets: v.secret, Unknown: cmp.Or(noChart, noValues),
	}
	var earlier []map[string]any
	if stored.newest != nil {
		app.RenderInputs.Stored, earlier = append([]byte{}, stored.newest.Manifest...), []map[string]any{stored.newest.Values, stored.deployed.Values}
	}
	app.RenderInputs.Release, app.Revision, app.Confidential = release, release.Chart.Version, v.secret.Texts(earlier...)
	app.Definition.Destination.Namespace = cmp.Or(r.Spec.TargetNamespace, app.Key.Namespace)
	current := next.pending == "" && !next.chartUnseen
	if release.Unknown != nil || current && stored.newest != nil && !wantsSource {
		return stored, next
	}
	if r.Spec.Upgrade.PreserveValues && !next.install && stored.deployed != nil {
		v.merged = loader.MergeMaps(stored.deployed.Values, v.merged)
		app.Warnings = append(app.Warnings, "With upgrade.preserveValues, an upgrade also keeps the defaults of the release's chart. The diff has those of the new chart.")
	}
	number := stored.number() + 1
	switch {
	case next.install:
		number = 1
	case current || stored.newest != nil && stored.newest.Status.Pending():
		// It is the newest release itself that is rendered.
		number = stored.number()
	}
	// The revision is the rendered chart's version, which need not be known here.
	app.Definition.Sources, app.Revision = []sources.Source{r.chartSource(app.Key, chart, v, number, number > 1)}, ""
	if app.RenderInputs.Artifact = chart.artifact; chart.login.Name != "" {
		app.Secrets.Namespace, app.Secrets.Fields = chart.login.Namespace, "metadata.name="+chart.login.Name
	}
	return stored, next
}
