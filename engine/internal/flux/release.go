package flux

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// Releases is the driver of HelmReleases.
func Releases() foreign.Driver {
	return releases{common{helmGroup, "HelmRelease", "helm-controller", []string{"spec", "driftDetection", "ignore"}}}
}

type releases struct{ common }

type releaseSpec struct {
	Chart                         struct{ Spec chartSpec }
	ChartRef                      *reference
	ReleaseName, StorageNamespace string
	Values                        json.RawMessage
	ValuesFrom                    []valuesReference
	PostRenderers                 []sources.PostRenderer

	Install, Upgrade, Test, Rollback, Uninstall helmAction

	DriftDetection struct {
		Mode   string
		Ignore []ignoreRule
	}
}

// helmAction has the options of any of Helm's actions.
type helmAction struct {
	Timeout, CRDs, ChartNameChangeStrategy            string
	SkipCRDs, DisableSchemaValidation, PreserveValues bool
	// ServerSideApply is a boolean for an install, and a word for an upgrade.
	ServerSideApply json.RawMessage
}

func (r *resource) action(upgrade bool) helmAction {
	if upgrade {
		return r.Spec.Upgrade
	}
	return r.Spec.Install
}

// crdPolicy is Create by default, for an upgrade too. Flux's documentation says Skip there, but its code does not.
func (a helmAction) crdPolicy() string {
	if a.SkipCRDs && a.CRDs == "" {
		return "Skip"
	}
	return cmp.Or(a.CRDs, "Create")
}

// replacesCRDs reports whether the action writes the chart's CRDs that exist already. Helm creates by applying, if it
// applies server-side. Unless the action says otherwise, it does that for an install, or if it did for the last release.
func (a helmAction) replacesCRDs(last *helmstore.Release) bool {
	serverSide := last == nil || last.ServerSide
	switch string(a.ServerSideApply) {
	case `true`, `"enabled"`:
		serverSide = true
	case `false`, `"disabled"`:
		serverSide = false
	}
	return serverSide || a.crdPolicy() == "CreateReplace"
}

func (h releases) Read(object *cluster.Object, lookup foreign.Lookup) *foreign.App {
	return h.readRelease(object, lookup, false)
}

func (h releases) readRelease(object *cluster.Object, lookup foreign.Lookup, wantsSource bool) *foreign.App {
	app, r, restored := h.read(object)
	app.Definition.SelfHeal, app.Definition.Prune = restored.Spec.DriftDetection.Mode == "enabled", true
	app.Healing = app.Automatic && r.Spec.DriftDetection.Mode == "enabled"
	app.Source = cmp.Or(r.Spec.ChartRef, &r.Spec.Chart.Spec.SourceRef).key(object.Key.Namespace)
	if from, _ := readSource(app, app.Source, lookup); from != nil && from.Spec.Type == "oci" {
		// Such a HelmRepository is only an address. The release's HelmChart does the fetching.
		_, _ = readSource(app, r.chartKey(app.Key), lookup)
	}
	for _, entry := range slices.Backward(r.Status.History) {
		past := record.Entry{Revision: entry.ChartVersion, By: h.controller, Time: entry.LastDeployed, Result: "Failed", Detail: entry.Status}
		if status := helmstore.Status(entry.Status); status == helmstore.Deployed || status == helmstore.Superseded {
			past.Result, past.Detail, app.LastApplied = "Succeeded", "", entry.ChartVersion
		}
		app.History = append(app.History, past)
	}
	if r.Status.condition("Ready").Status == "Unknown" {
		app.InFlightWarning = "A Helm action is under way, and no pause ends it. If it fails, Flux may roll back or try again, which reverts changes by hand."
	}
	scoped := readRules(app, r.Spec.DriftDetection.Ignore)
	stored, next := r.defineRelease(app, lookup, wantsSource)
	r.reportHooks(app, stored, lookup)
	// A resume starts the count of failures again.
	if r.Status.condition("Stalled").Reason == "RetriesExceeded" && !app.Suspended && !app.Busy && r.Status.ObservedGeneration == r.Metadata.Generation {
		app.Waiting = "Flux has used up its retries, and tries again only after a sync, or once the HelmRelease, its chart or its values change"
	}
	app.PostRenderer = r.newPostRenderer(app, postRenderer{h.common, object.Key, app.RenderInputs, scoped}, stored, next)
	return app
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
