// Package flux has the foreign.Drivers for Flux. They map a Kustomization or a HelmRelease to a foreign.App, and turn
// actions into changes of Flux's own resources.
//
// It must not do I/O, run Helm, or change a workload that Flux applies.
package flux

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	requestedAt    = "reconcile.fluxcd.io/requestedAt"
	// responseTime is how long a working controller may take to notice something.
	responseTime = 2 * time.Minute
)

// common is what both drivers do alike.
type common struct {
	group, kind, controller string
	// ignorePath leads to the list of ignore rules.
	ignorePath []string
}

func (common) Name() string         { return "flux" }
func (common) Product() string      { return "Flux" }
func (common) Home() string         { return "flux-system" }
func (c common) Managers() []string { return []string{c.controller} }
func (c common) Kind() cluster.Key  { return cluster.Key{Group: c.group, Kind: c.kind} }

// TrackedBy reads Flux's name and namespace labels. Kubernetes copies labels to objects that it makes, such as from a
// Service to its EndpointSlice. So on an object with an owner they count only if Flux has written it.
func (c common) TrackedBy(_ cluster.Key, meta foreign.Metadata) (cluster.Key, bool) {
	owner := cluster.Key{Group: c.group, Kind: c.kind, Namespace: meta.Labels[c.group+"/namespace"], Name: meta.Labels[c.group+"/name"]}
	return owner, (len(meta.OwnerReferences) == 0 || meta.WrittenBy(c.controller)) && owner.Namespace != "" && owner.Name != ""
}

// Inventory is empty for an app that is deployed to another cluster.
func (common) Inventory(object *cluster.Object) []cluster.Key {
	if r := decode(object.JSON); r.Spec.KubeConfig == nil {
		return r.inventory()
	}
	return nil
}

// InCluster needs no lookup: only an app with a kubeConfig has its objects elsewhere.
func (common) InCluster(object *cluster.Object, _ foreign.Lookup) bool {
	return decode(object.JSON).Spec.KubeConfig == nil
}

// resource has the fields of a Kustomization, a HelmRelease and a source, whose names do not clash.
type resource struct {
	Metadata foreign.Metadata
	Spec     struct {
		Suspend           bool
		Interval, Timeout string
		KubeConfig        *kubeConfig
		TargetNamespace   string
		// Type is a HelmRepository's.
		Type string
		kustomizationSpec
		releaseSpec
	}
	Status status
}

type status struct {
	ObservedGeneration                         int64
	Conditions                                 []condition
	LastAppliedRevision, LastAttemptedRevision string
	LastHandledReconcileAt, StorageNamespace   string
	// The digests are of those parts of a HelmRelease's spec when it was last reconciled.
	ObservedPostRenderersDigest, ObservedCommonMetadataDigest string
	// LastReleaseRevision is all that a HelmRelease of v2beta1 says of its stored release.
	LastReleaseRevision int
	Inventory           struct{ Entries []struct{ ID string } }
	// History is newest first.
	History []historyEntry
}

type historyEntry struct {
	Name, Namespace, ChartVersion, Status, LastReconciledStatus string
	ChartName, ConfigDigest, OCIDigest                          string
	Version                                                     int
	LastDeployed, LastReconciled, FirstReconciled               time.Time
	Metadata                                                    struct{ Revision string }
}

type condition struct {
	Type, Status, Reason, Message string
	LastTransitionTime            time.Time
	ObservedGeneration            int64
}

type reference struct{ Kind, Name, Namespace string }

func (r reference) key(namespace string) cluster.Key {
	return cluster.Key{Group: sourceGroup, Kind: r.Kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

func decode(data []byte) *resource {
	var r resource
	// The CRD's schema has fixed these fields' types.
	_ = json.Unmarshal(data, &r)
	return &r
}

func (s status) condition(name string) condition {
	if i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == name }); i >= 0 {
		return s.Conditions[i]
	}
	return condition{}
}

// inventory reads ids of the form namespace_name_group_Kind, in whose name __ is a colon.
func (r *resource) inventory() []cluster.Key {
	var keys []cluster.Key
	for _, entry := range r.Status.Inventory.Entries {
		if parts := strings.Split(entry.ID, "_"); len(parts) >= 4 {
			last := len(parts) - 1
			name := strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":")
			keys = append(keys, cluster.Key{Namespace: parts[0], Name: name, Group: parts[last-1], Kind: parts[last]})
		}
	}
	return keys
}

// digestOf takes the commit or digest from a revision such as main@sha1:3f2a.
func digestOf(revision string) string {
	return strings.TrimPrefix(revision[strings.LastIndex(revision, "@")+1:], "sha1:")
}

// read maps what both kinds have.
func (c common) read(object *cluster.Object) (app *foreign.App, r, restored *resource) {
	app, content := foreign.Begin(object)
	// Content always encodes.
	encoded, _ := json.Marshal(content)
	r, restored = decode(object.JSON), decode(encoded)
	app.Definition = &definition.App{Name: object.Key.Name, Labels: r.Metadata.Labels, AutoSync: true}
	app.Suspended, app.Automatic = r.Spec.Suspend, !r.Spec.Suspend
	app.LastAttempted, app.LastApplied = digestOf(r.Status.LastAttemptedRevision), digestOf(r.Status.LastAppliedRevision)
	app.Revision, app.RenderInputs.Hookless = app.LastAttempted, true
	app.Pods.Namespace, app.Pods.Labels = c.Home(), "app="+c.controller
	for _, key := range r.inventory() {
		app.Objects[key] = ""
	}
	r.report(app)
	if !r.Spec.Suspend {
		c.setDeadline(app, r)
	}
	return app, r, restored
}

var phases = map[string]fault.Phase{
	"ArtifactFailed": fault.Read, "SourceNotReady": fault.Read, "ValuesError": fault.Read, "AccessDenied": fault.Read,
	"BuildFailed": fault.Diff, "HealthCheckFailed": fault.Observe,
}

func (r *resource) report(app *foreign.App) {
	asked := r.Metadata.Annotations[requestedAt]
	app.Busy = !r.Spec.Suspend && asked != "" && asked != r.Status.LastHandledReconcileAt
	switch ready := r.Status.condition("Ready"); {
	case ready.Status == "True":
		app.ReconciledAt = ready.LastTransitionTime
		app.Sync, app.Health = "Synced", "Healthy"
	case ready.Status == "Unknown" || ready.Reason == dependencyNotReady:
		app.Health, app.Activity = "Progressing", ready.Message
	case ready.Status == "False":
		problem := r.Status.failure(ready)
		app.FailingSince = ready.LastTransitionTime
		if app.Problems = append(app.Problems, problem); ready.Reason == "HealthCheckFailed" {
			app.Health, problem.Remedy = "Degraded", "Look at the health of the app's objects."
		}
	}
	if r.Status.condition("Drifted").Status == "True" {
		app.Sync = "OutOfSync"
	}
}

// failure explains a Ready condition that is false. After a rollback or an uninstall, that tells only of the remedy.
// The condition of the release or of its tests then has what went wrong.
func (s status) failure(ready condition) *fault.Error {
	if remedy := s.condition("Remediated"); remedy.Reason != "" && remedy.Reason == ready.Reason {
		for _, name := range []string{"Released", "TestSuccess"} {
			if cause := s.condition(name); cause.Status == "False" {
				problem := foreign.Classify(fault.Apply, cause.Message)
				if problem.Message = strings.TrimSuffix(problem.Message, ".") + ". " + ready.Message; problem.Cause == fault.Timeout {
					// The objects that were not ready are gone.
					problem.Remedy = "The app's events say what kept it from getting ready."
				}
				return problem
			}
		}
	}
	return foreign.Classify(cmp.Or(phases[ready.Reason], fault.Apply), ready.Message)
}

// setDeadline sets the time by which a working controller will have changed the resource.
func (c common) setDeadline(app *foreign.App, r *resource) {
	due := func(when time.Time, phase fault.Phase, message string) {
		if app.Due.IsZero() || when.Before(app.Due) {
			app.Due, app.Stalled = when, fault.New(phase, fault.Timeout, app.ReadLogs(), "%s", message)
		}
	}
	interval, _ := time.ParseDuration(r.Spec.Interval)
	timeout := c.timeout(r, interval)
	switch ready := r.Status.condition("Ready"); {
	case ready.Status == "Unknown":
		due(ready.LastTransitionTime.Add(2*timeout+responseTime), fault.Apply, c.controller+" has been at it since "+ready.LastTransitionTime.UTC().Format(time.RFC3339)+": "+ready.Message)
	case ready.Status == "" || app.Busy || (ready.Status == "True" && r.Status.ObservedGeneration < r.Metadata.Generation):
		due(r.Metadata.Changed().Add(responseTime), fault.Observe, c.controller+" has not acted on the last change or request")
	case ready.Status == "True" && len(r.Status.History) > 0 && !r.Status.History[0].LastReconciled.IsZero():
		last := r.Status.History[0].LastReconciled
		due(last.Add(2*interval+responseTime), fault.Observe, c.controller+" has not looked at this app since "+last.UTC().Format(time.RFC3339))
	}
}

// timeout is the longest that one piece of the controller's work may take.
func (c common) timeout(r *resource, interval time.Duration) time.Duration {
	const usual = 5 * time.Minute
	timeout, _ := time.ParseDuration(r.Spec.Timeout)
	if c.group != helmGroup {
		return cmp.Or(timeout, max(interval, usual))
	}
	timeout = cmp.Or(timeout, usual)
	for _, action := range []helmAction{r.Spec.Install, r.Spec.Upgrade, r.Spec.Test, r.Spec.Rollback, r.Spec.Uninstall} {
		own, _ := time.ParseDuration(action.Timeout)
		timeout = max(timeout, own)
	}
	return timeout
}

// source is a GitRepository, an OCIRepository or the like.
type source struct {
	Metadata foreign.Metadata
	Spec     struct {
		URL, Type      string
		Suspend        bool
		Ref            struct{ Branch, Tag, Name, Commit string }
		Ignore         string
		SecretRef      struct{ Name string }
		Include        []json.RawMessage
		SparseCheckout []string
		LayerSelector  struct{ MediaType, Operation string }
	}
	Status struct {
		status
		Artifact struct{ Revision, URL, Digest string }
	}
}

// readSource reads the source that fetches for the app, and so takes its refreshes. If that is failing, its problem is
// put first, because it causes the app's own.
func readSource(app *foreign.App, key cluster.Key, lookup foreign.Lookup) (*source, *fault.Error) {
	app.Refresh = foreign.Refresh{Object: key}
	object, err := lookup(key)
	if err != nil {
		return nil, fault.From(err, fault.Read)
	}
	var s source
	if object == nil || object.Decode(&s) != nil {
		return nil, missingSource(key)
	}
	app.Refresh.Suspended = s.Spec.Suspend
	// A request may be any text. Ours, like those of the flux command, are times.
	app.Refresh.Answered, _ = time.Parse(time.RFC3339Nano, s.Status.LastHandledReconcileAt)
	if asked := s.Metadata.Annotations[requestedAt]; asked != "" && asked != s.Status.LastHandledReconcileAt {
		app.Refresh.Due = s.Metadata.Changed().Add(responseTime)
	}
	if ready := s.Status.condition("Ready"); ready.Status == "False" {
		problem := foreign.Classify(fault.Read, ready.Message)
		if problem.Object = key.String(); ready.Reason == "AuthenticationFailed" {
			problem.Cause = fault.Credentials
		}
		app.Problems = slices.Insert(app.Problems, 0, problem)
	}
	return &s, nil
}
