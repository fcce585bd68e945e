package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// chartSpec is a HelmChart's spec, and a HelmRelease's template of that.
type chartSpec struct {
	Chart, Version, ReconcileStrategy string
	SourceRef                         reference
	ValuesFiles                       []string
	IgnoreMissingValuesFiles          bool
}

// sameAs ignores the source's namespace, which is the HelmChart's own, and the defaults of the CRDs.
func (s chartSpec) sameAs(other chartSpec) bool {
	return s.Chart == other.Chart && cmp.Or(s.Version, "*") == cmp.Or(other.Version, "*") && s.byRevision() == other.byRevision() &&
		s.SourceRef.Kind == other.SourceRef.Kind && s.SourceRef.Name == other.SourceRef.Name &&
		slices.Equal(s.ValuesFiles, other.ValuesFiles) && s.IgnoreMissingValuesFiles == other.IgnoreMissingValuesFiles
}

func (s chartSpec) byRevision() bool { return s.ReconcileStrategy == "Revision" }

// helmChart has what a HelmChart has beyond any source.
type helmChart struct {
	Spec   chartSpec
	Status struct{ ObservedChartName string }
}

// chartKey names the source whose artifact is a HelmRelease's chart. For spec.chart, helm-controller makes that HelmChart.
func (r *resource) chartKey(app cluster.Key) cluster.Key {
	if ref := r.Spec.ChartRef; ref != nil {
		return ref.key(app.Namespace)
	}
	return reference{Kind: "HelmChart", Name: app.Namespace + "-" + app.Name, Namespace: r.Spec.Chart.Spec.SourceRef.Namespace}.key(app.Namespace)
}

// wantedChart is the chart that a HelmRelease asks for.
type wantedChart struct {
	// source has no values or post-renderers. Its files may be those of artifact.
	source   sources.Source
	artifact *foreign.Artifact
	// known is as much of its name and version as the cluster's resources say.
	known sources.Chart
	// digest is the revision's, for a chart whose version helm-controller marks with that.
	digest string
	// login names the Secret that has the login for source's URL, if there is one.
	login cluster.Key
	// unbuilt says how spec.chart is ahead of its HelmChart.
	unbuilt string
	// from is the source that must have fetched an unbuilt chart. It is zero for a registry, which has no index.
	from cluster.Key
}

// findChart prefers the artifact that helm-controller will load. While there is none for what the HelmRelease asks, it
// describes the one that source-controller will build.
func (r *resource) findChart(app cluster.Key, lookup foreign.Lookup) (wantedChart, *fault.Error) {
	key := r.chartKey(app)
	object, err := lookup(key)
	if err != nil {
		return wantedChart{}, fault.From(err, fault.Read)
	}
	var from source
	var chart helmChart
	if object != nil {
		// The CRD's schema has fixed these fields' types.
		_, _ = object.Decode(&from), object.Decode(&chart)
	}
	spec, generation := chart.Spec, from.Metadata.Generation
	current := from.hasBuiltItsSpec()
	if r.Spec.ChartRef == nil && (object == nil || !spec.sameAs(r.Spec.Chart.Spec)) {
		spec, generation, current = r.Spec.Chart.Spec, generation+1, false
	} else if object == nil {
		return wantedChart{}, missingSource(key)
	}
	switch {
	case key.Kind == "HelmChart" && !current:
		wanted, problem := toBuild(spec, generation, key.Namespace, lookup)
		wanted.unbuilt = fmt.Sprintf("%s has not built the chart %s %s yet.", key, spec.Chart, cmp.Or(spec.Version, "*"))
		return wanted, problem
	case from.Status.Artifact.Revision == "":
		return wantedChart{}, notFetched(key)
	case !current && key.Kind == "OCIRepository":
		return wantedChart{}, fault.New(fault.Read, fault.NotFound, "`reconsole tree --sources` shows its state.", "%s has changed, and has not fetched that yet", key)
	}
	wanted := packedIn(key, &from)
	wanted.artifact.Chart = true
	switch revision := from.Status.Artifact.Revision; {
	case key.Kind == "HelmChart":
		wanted.known = sources.Chart{Name: chart.Status.ObservedChartName, Version: revision}
	case strings.Contains(revision, ":"):
		wanted.digest = revision[strings.LastIndex(revision, "@")+1:]
		if r.tracksDigests() {
			wanted.source.Fallback.Release.Build = shortDigest(revision)
		}
	}
	return wanted, nil
}

// hasBuiltItsSpec reports whether a source's artifact is of its newest generation. One that has failed for good counts
// as observed too, and keeps the artifact of an earlier one.
func (s *source) hasBuiltItsSpec() bool {
	ready, generation := s.Status.condition("Ready").Status, s.Metadata.Generation
	if (ready == "False" || ready == "Unknown") && s.Status.condition("ArtifactInStorage").ObservedGeneration < generation {
		return false
	}
	return s.Status.Artifact.Revision != "" && s.Status.ObservedGeneration >= generation
}

func missingSource(key cluster.Key) *fault.Error {
	return fault.New(fault.Read, fault.NotFound, "Create it, or correct the reference.", "its source %s does not exist", key)
}

// tracksDigests is false if the history shows that helm-controller runs with DisableChartDigestTracking.
func (r *resource) tracksDigests() bool {
	latest := r.Status.latest()
	return latest.OCIDigest == "" || strings.HasSuffix(latest.ChartVersion, "+"+shortDigest(latest.OCIDigest))
}

// shortDigest is the part of a revision that Flux puts into a chart's version.
func shortDigest(revision string) string {
	const length = 12
	hash := revision[strings.LastIndex(revision, ":")+1:]
	return hash[:min(length, len(hash))]
}

// packedIn takes a source's artifact, and never its URL: that does not have what source-controller has made of the files.
func packedIn(key cluster.Key, from *source) wantedChart {
	return wantedChart{
		source:   sources.Source{RepoURL: key.String(), Fallback: &sources.Fallback{Release: &sources.Release{}}},
		artifact: artifactOf(key, from, true),
	}
}

// toBuild describes the chart that source-controller builds for a HelmChart of this spec and generation.
func toBuild(spec chartSpec, generation int64, namespace string, lookup foreign.Lookup) (wanted wantedChart, problem *fault.Error) {
	key := reference{Kind: spec.SourceRef.Kind, Name: spec.SourceRef.Name}.key(namespace)
	object, err := lookup(key)
	var from source
	var build []string
	switch {
	case err != nil:
		return wanted, fault.From(err, fault.Read)
	case object == nil || object.Decode(&from) != nil:
		return wanted, missingSource(key)
	case key.Kind == "HelmRepository":
		wanted.source = sources.Source{
			RepoURL: from.Spec.URL, Chart: spec.Chart, TargetRevision: cmp.Or(spec.Version, "*"), Fallback: &sources.Fallback{Release: &sources.Release{}},
		}
		wanted.login = cluster.Key{Namespace: namespace, Name: from.Spec.SecretRef.Name}
	case from.Status.Artifact.Revision == "":
		return wanted, notFetched(key)
	default:
		wanted = packedIn(key, &from)
		if wanted.source.Path = path.Clean(spec.Chart); spec.byRevision() {
			build = append(build, shortDigest(from.Status.Artifact.Revision))
		}
	}
	if from.Spec.Type != "oci" {
		wanted.from = key
	}
	if len(spec.ValuesFiles) > 0 {
		build = append(build, strconv.FormatInt(generation, 10))
	}
	release := wanted.source.Fallback.Release
	release.Build, release.ValuesFiles, release.IgnoreMissingValuesFiles = strings.Join(build, "."), spec.ValuesFiles, spec.IgnoreMissingValuesFiles
	return wanted, nil
}

func (r *resource) releaseName(app cluster.Key) string {
	return ReleaseName(app, r.Spec.ReleaseName, r.Spec.TargetNamespace)
}

// ReleaseName is the name of the release that a HelmRelease with these two fields makes. It is shortened as Flux does it.
func ReleaseName(app cluster.Key, releaseName, targetNamespace string) string {
	const longest, hashed = 53, 12
	name := cmp.Or(releaseName, strings.TrimPrefix(targetNamespace+"-"+app.Name, "-"))
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:longest-hashed-1], sum[:hashed/2])
}

// chartSource completes a chart with all that a HelmRelease says about rendering it. number is that of the release,
// and upgrade says that it replaces another.
func (r *resource) chartSource(app cluster.Key, chart wantedChart, v values, number int, upgrade bool) sources.Source {
	source, action := chart.source, r.action(upgrade)
	release := *source.Fallback.Release
	release.Number, release.Upgrade, release.PostRenderers = number, upgrade, r.Spec.PostRenderers
	source.Fallback = &sources.Fallback{Release: &release}
	source.Helm = &sources.Helm{
		ReleaseName: r.releaseName(app), Namespace: cmp.Or(r.Spec.TargetNamespace, app.Namespace), ValuesObject: v.json(), Parameters: v.integers,
		SkipCrds: action.crdPolicy() == "Skip", SkipSchemaValidation: action.DisableSchemaValidation,
	}
	return source
}

// specDigest is how a HelmRelease's status remembers a part of its spec.
func specDigest[T any](part T) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(part)
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
