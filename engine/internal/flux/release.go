package flux

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// maxRelease bounds a stored release once it is unpacked.
const maxRelease = 64 << 20

// Releases is the driver of HelmReleases.
func Releases() foreign.Driver {
	return releases{common{helmGroup, "HelmRelease", "helm-controller", []string{"spec", "driftDetection", "ignore"}}}
}

type releases struct{ common }

type releaseSpec struct {
	Chart                         struct{ Spec struct{ SourceRef reference } }
	ChartRef                      *reference
	ReleaseName, StorageNamespace string

	Install, Upgrade, Test, Rollback, Uninstall struct{ Timeout string }

	DriftDetection struct {
		Mode   string
		Ignore []ignoreRule
	}
}

func (h releases) Read(object *cluster.Object, lookup foreign.Lookup) *foreign.App {
	app, r, restored := h.read(object)
	app.Definition.SelfHeal, app.Definition.Prune = restored.Spec.DriftDetection.Mode == "enabled", true
	app.Healing = app.Automatic && r.Spec.DriftDetection.Mode == "enabled"
	app.Source = cmp.Or(r.Spec.ChartRef, &r.Spec.Chart.Spec.SourceRef).key(object.Key.Namespace)
	// The diff uses the stored release and not the source. The source is read only to report its failure.
	if from, _ := readSource(app, app.Source, lookup); from != nil && from.Spec.Type == "oci" {
		// Such a HelmRepository is only an address. The release's HelmChart does the fetching.
		_, _ = readSource(app, r.chart(app), lookup)
	}
	for _, entry := range slices.Backward(r.Status.History) {
		past := record.Entry{Revision: entry.ChartVersion, By: h.controller, Time: entry.LastDeployed, Result: "Failed", Detail: entry.Status}
		if entry.Status == "deployed" || entry.Status == "superseded" {
			past.Result, past.Detail, app.LastApplied = "Succeeded", "", entry.ChartVersion
		}
		app.History = append(app.History, past)
	}
	if r.Status.condition("Ready").Status == "Unknown" {
		app.InFlightWarning = "A Helm action is under way, and no pause ends it. If it fails, Flux may roll back or try again, which reverts changes by hand."
	}
	scoped := readRules(app, r.Spec.DriftDetection.Ignore)
	if problem := r.readRelease(app, lookup); problem != nil {
		setNoDiff(app, problem)
	} else {
		app.Warnings = append(app.Warnings, "It is compared with the release that Helm has stored. A newer chart or new values are not compared.")
	}
	app.PostRenderer = releasePostRenderer{postRenderer{h.common, object.Key, app.RenderInputs, scoped}}
	return app
}

// chart is the HelmChart that helm-controller makes from spec.chart.
func (r *resource) chart(app *foreign.App) cluster.Key {
	chart := reference{Kind: "HelmChart", Name: app.Key.Namespace + "-" + app.Key.Name}
	if namespace, name, made := strings.Cut(r.Status.HelmChart, "/"); made {
		chart.Namespace, chart.Name = namespace, name
	}
	return chart.key(app.Source.Namespace)
}

// latestRelease is the newest entry of the history. A HelmRelease of v2beta1 has none, so it is put together from the spec.
func (r *resource) latestRelease(app cluster.Key) (latest historyEntry, found bool) {
	if len(r.Status.History) > 0 {
		return r.Status.History[0], true
	}
	return historyEntry{
		Name:      cmp.Or(r.Spec.ReleaseName, strings.TrimPrefix(r.Spec.TargetNamespace+"-"+app.Name, "-")),
		Namespace: cmp.Or(r.Spec.TargetNamespace, app.Namespace),
		Version:   r.Status.LastReleaseRevision,
	}, r.Status.LastReleaseRevision > 0
}

func (r *resource) readRelease(app *foreign.App, lookup foreign.Lookup) *fault.Error {
	latest, found := r.latestRelease(app.Key)
	if !found {
		return fault.New(fault.Read, fault.NotFound, "", "nothing has been released yet")
	}
	key := cluster.Key{
		Kind: "Secret", Namespace: cmp.Or(r.Status.StorageNamespace, r.Spec.StorageNamespace, app.Key.Namespace),
		Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", latest.Name, latest.Version),
	}
	secret, err := lookup(key)
	if err != nil {
		return fault.From(err, fault.Read)
	}
	release, err := releaseIn(secret)
	if err != nil {
		return fault.New(fault.Read, fault.NotFound, "`helm history` shows what is stored.", "the stored release %s is gone or damaged", key)
	}
	app.RenderInputs.Stored = append([]byte{}, release.Manifest...)
	app.Revision, app.Definition.Destination.Namespace = cmp.Or(latest.ChartVersion, release.Chart.Metadata.Version), latest.Namespace
	app.RenderInputs.Labels = map[string]string{"app.kubernetes.io/managed-by": "Helm"}
	app.RenderInputs.Annotations = map[string]string{"meta.helm.sh/release-name": latest.Name, "meta.helm.sh/release-namespace": latest.Namespace}
	return nil
}

type helmRelease struct {
	Manifest string
	Chart    struct{ Metadata struct{ Version string } }
}

// releaseIn unpacks a stored release. Helm stores gzipped JSON in base64, inside the base64 of the Secret's data.
func releaseIn(secret *cluster.Object) (*helmRelease, error) {
	var stored struct{ Data struct{ Release []byte } }
	if secret == nil || secret.Decode(&stored) != nil {
		return nil, errors.New("no release")
	}
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored.Data.Release)))
	if err != nil {
		return nil, err
	}
	var release helmRelease
	return &release, json.NewDecoder(io.LimitReader(unpacked, maxRelease)).Decode(&release)
}

func (releases) SelfHeal(_ map[string]any, on bool) ([]foreign.Edit, error) {
	mode := "warn"
	if on {
		mode = "enabled"
	}
	return []foreign.Edit{foreign.Set(mode, "spec", "driftDetection", "mode")}, nil
}

// Exempt stops drift correction for the child. An upgrade still writes the fields that the chart declares.
func (h releases) Exempt(parent cluster.Key, child *cluster.Object, pointers []string) []foreign.Edit {
	entry := ignoreRule{Paths: pointers}
	entry.Target.Kind, entry.Target.Namespace, entry.Target.Name = child.Key.Kind, child.Key.Namespace, child.Key.Name
	return []foreign.Edit{foreign.Append(entry, h.ignorePath...).On(parent)}
}

// releasePostRenderer handles the objects of a HelmRelease, which come from the stored release.
type releasePostRenderer struct{ postRenderer }

func (r releasePostRenderer) Finish([]*sources.Object) ([]*sources.Object, []string, error) {
	var objects []*sources.Object
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(r.inputs.Stored)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil, nil
		}
		object := &sources.Object{}
		if err == nil {
			object.JSON, err = yaml.YAMLToJSON(document)
		}
		if err == nil && string(object.JSON) == "null" {
			continue
		}
		if err != nil || !identify(object) {
			return nil, nil, fault.New(fault.Diff, fault.Render, "`helm get manifest` shows it.", "the stored release holds a document that is no single object")
		}
		objects = append(objects, object)
	}
}

func (r releasePostRenderer) Prepare(_ cluster.Key, manifest map[string]any, _ *cluster.Object) diff.ApplySemantics {
	r.addMetadata(manifest)
	return diff.ApplySemantics{}
}

func (r releasePostRenderer) Caveats(manifest map[string]any, live *cluster.Object) foreign.Caveats {
	caveats := foreign.Caveats{Ignored: "ignored, but an upgrade may overwrite it"}
	if r.hasSetting(manifest, "driftDetection", "disabled") || r.ignoresWhole(manifest, live) {
		caveats.Untouched = "drift detection is off for it, so only an upgrade writes it"
	}
	return caveats
}

// Removal never predicts a prune. The inventory may list the chart's CRDs, which are in no release and would look as
// if they had been dropped.
func (releasePostRenderer) Removal(*cluster.Object) foreign.Removal {
	return foreign.Removal{Untracked: true}
}
