// Package foreign describes an app that Argo CD or Flux applies, in terms that are the same for both. The packages
// argocd and flux implement its Driver.
//
// Neither this package nor a driver may do I/O. They read through a Lookup, and return edits and patches for the
// caller to send.
package foreign

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Lookup finds an object that an app depends on. It gives nil for one that does not exist.
type Lookup func(cluster.Key) (*cluster.Object, error)

// Driver knows one kind of custom resource that defines apps.
type Driver interface {
	// Name is the driver's name in reports, such as argocd. Product is the controller's name in sentences, such as
	// Argo CD.
	Name() string
	Product() string
	// Kind is a key without namespace and name.
	Kind() cluster.Key
	// Home is the namespace in which the controller is usually installed.
	Home() string
	// Managers are the field managers of the controller's writes. The first is that of its applies.
	Managers() []string
	// TrackedBy returns the app that an object's tracking metadata names. Its namespace may be unknown.
	TrackedBy(key cluster.Key, meta Metadata) (owner cluster.Key, ok bool)
	// Inventory lists the objects that an app may manage in the cluster that holds it. InCluster says whether they are
	// really in this cluster, which may take lookups to find out.
	Inventory(resource *cluster.Object) []cluster.Key
	InCluster(resource *cluster.Object, lookup Lookup) bool
	// Read gives the app's objects whichever cluster has them.
	Read(resource *cluster.Object, lookup Lookup) *App
	Locator
	Controls
	Definer
	Steerable
}

// Controls turn a person's action into changes of the app's custom resource. content is that resource's.
type Controls interface {
	// Pause returns alternative edits, of which one is enough, the best first. Pausing says in a sentence what a pause
	// does.
	Pause(content map[string]any) []Edit
	Pausing() string
	// Reverts says in a few words when the controller undoes an edit by hand. It is empty if that happens at once.
	Reverts(app *App) string
	// Threat says in a sentence when an automatic app loses a patch of a field that its source sets.
	Threat(app *App) string
	// SelfHeal switches self-heal, and Resume lifts a pause that reconsole did not make.
	SelfHeal(content map[string]any, on bool) ([]Edit, error)
	Resume() []Edit
	// Refresh asks the controller to look at the app's source again.
	Refresh(app *App, hard bool, now time.Time) []Patch
	// Sync starts an operation and Terminate ends the running one, each by a merge patch.
	Sync(app *App, content map[string]any, request SyncRequest) (map[string]any, error)
	Terminate(content map[string]any) (map[string]any, error)
	// RollsBack reports whether Sync takes a request for an earlier revision.
	RollsBack() bool
	// Syncing says what a sync does beyond the diff, if anything, and what a person must then confirm.
	Syncing(app *App, request SyncRequest) (caveat, question string)
	// SyncFailure says why a sync that was asked for, and is no longer running, was not done. It is nil if the controller reports no such thing.
	SyncFailure(app *App) *fault.Error
	// Ignore gives the edit that adds a rule. Unignore gives the edit that removes one, however content spells it.
	Ignore(rule ignore.Rule) (Edit, error)
	Unignore(content map[string]any, rule ignore.Rule) (edit Edit, found bool)
	// Respect gives the edits that make a sync leave ignored fields alone.
	Respect() []Edit
	// Exempt gives the edits that stop an app from undoing changes at these pointers of an object that it manages.
	Exempt(parent cluster.Key, child *cluster.Object, pointers []string) []Edit
}

// Metadata is the part of an object's metadata that shows which app tracks it.
type Metadata struct {
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ APIVersion, Kind, Name string }
	ManagedFields       []struct {
		Manager, Subresource string
		Time                 time.Time
	}
	Generation        int64
	CreationTimestamp time.Time
}

// WrittenBy reports whether one of these managers owns any field.
func (m Metadata) WrittenBy(managers ...string) bool {
	for _, entry := range m.ManagedFields {
		if slices.Contains(managers, entry.Manager) {
			return true
		}
	}
	return false
}

// Changed is when the object was last written, other than through a subresource.
func (m Metadata) Changed() time.Time {
	changed := m.CreationTimestamp
	for _, entry := range m.ManagedFields {
		if entry.Subresource == "" && entry.Time.After(changed) {
			changed = entry.Time
		}
	}
	return changed
}

// MetadataOf reads an object's Metadata.
func MetadataOf(object *cluster.Object) Metadata {
	var metadata Metadata
	// The server has validated it.
	_ = cluster.DecodeMetadata(object.JSON, &metadata)
	return metadata
}

// App is what a custom resource, and those that it refers to, say of an app.
type App struct {
	Key cluster.Key
	// Definition has the sync policy without reconsole's pause or self-heal off, which is what a resume restores.
	Definition   *definition.App
	RenderInputs RenderInputs
	// Automatic and Healing say whether auto-sync and self-heal are on now. Suspended is Flux's spec.suspend or Argo
	// CD's skip-reconcile.
	Automatic, Healing, Suspended bool
	Pause, SelfHealOff            *Hold
	// Source is the resource that fetches for the app, if there is one.
	Source  cluster.Key
	Refresh Refresh
	// Secrets selects the Secrets that may have logins for the app's repositories. Pods selects the controller's Pods.
	Secrets, Pods Selection

	// Sync and Health are the statuses that the controller reports. Objects has the app's objects, each with its sync
	// status if the controller reports one.
	Sync, Health string
	Objects      map[cluster.Key]string
	// Revision is the one that the live objects are compared with.
	Revision, LastAttempted, LastApplied string
	// History is oldest first.
	History []record.Entry
	// Redefined are the revisions of History that were deployed from other sources, or with other options, than the app has now.
	Redefined []string
	Operation *Operation
	// Busy is true from the request for an operation until that has ended.
	Busy bool
	// Writing is true while a reconciliation that cannot be cancelled may still write objects.
	Writing bool
	// InFlightWarning is a warning about such work that may take too long to wait for, such as a Helm upgrade.
	InFlightWarning string
	Activity        string
	Problems        []*fault.Error
	// FailingSince is when the first of Problems began.
	FailingSince time.Time
	Delivery     api.Delivery
	// Waiting says why the controller no longer syncs by itself, although nothing is paused.
	Waiting string
	// Stalled is the problem to report if the resource has not changed by Due. A working controller changes it before
	// then.
	Stalled *fault.Error
	Due     time.Time
	// ReconciledAt is when the controller is last known to have compared the app.
	ReconciledAt time.Time

	// Own has the app's ignore rules, and Global those that the controller applies to every app.
	Own, Global []ignore.Rule
	Warnings    []string
	// Confidential are the values that Secrets give to the variables in RenderInputs.
	Confidential []string
	PostRenderer
}

// ReadLogs is the remedy for a controller that is silent.
func (a *App) ReadLogs() string {
	return "Read its controller's log: `reconsole logs " + a.Key.Namespace + "/" + a.Key.Name + " --controller`, or the app's logs in the console."
}

// RenderInputs say how the controller produces an app's manifests. Apps with equal inputs and definitions render alike.
type RenderInputs struct {
	// Missing says why reconsole cannot produce the manifests. There is then no diff.
	Missing *fault.Error
	// Name, when set, is the app's name in the controller's renders, where that is not its resource's name.
	Name string
	// Pins are the revisions that the controller has fetched.
	Pins []string
	// Artifact, when set, has the first source's files at its pin.
	Artifact *Artifact
	// Logins, when set, are the controller's own, one for each source.
	Logins []Login
	// Release is set for an app that is installed with Helm. Stored holds the manifests of its newest release.
	Release *Release
	Stored  []byte
	// Variables, unless nil, are substituted after rendering. StrictVariables says that an unset one is known to fail that.
	Variables       map[string]string
	StrictVariables bool
	// Labels and Annotations are set on every object.
	Labels, Annotations map[string]string
	// Hookless says that the annotations of hooks, waves and sync options mean nothing to the controller.
	Hookless bool
	// Fingerprint is a fingerprint of the other settings that affect objects. It is only compared, to notice that they have
	// changed.
	Fingerprint string
}

// PostRenderer repeats what a controller does to objects between rendering and applying them, and predicts what it
// prunes.
type PostRenderer interface {
	// Finish does to rendered objects what the controller would. The warnings name faults that it lets pass.
	Finish(objects []*sources.Object) (finished []*sources.Object, warnings []string, err error)
	// Prepare adds the controller's metadata to a manifest, and says how it is applied. live may be nil.
	Prepare(key cluster.Key, manifest map[string]any, live *cluster.Object) diff.ApplySemantics
	// Rules returns the ignore rules for a prepared manifest that App.Own lacks, because Argo CD's format cannot
	// express them.
	Rules(key cluster.Key, manifest map[string]any) []*ignore.Compiled
	// Caveats returns the caveats to show beside an object's differences.
	Caveats(manifest map[string]any, live *cluster.Object) Caveats
	// Removal says what happens to an object that the source no longer has.
	Removal(live *cluster.Object) Removal
}

// Caveats say, for one object, where the controller does not do what the fates suggest.
type Caveats struct {
	// Untouched says why the controller leaves the object as it is.
	Untouched string
	// Ignored and Added say what happens to such fields, where they do not simply stay.
	Ignored, Added string
}

// Removal says what a controller does with an object that the source has dropped.
type Removal struct {
	// Untracked means that the app does not track the object. Keep means that it is never pruned. Extraneous means that
	// it does not make the app out of sync.
	Untracked, Keep, Extraneous bool
	Note                        string
}

// Operation is the running or the last sync.
type Operation struct {
	By, Revision      string
	Started, Finished time.Time
	Problem           *fault.Error
	Steps             []Step
}

// Step is one object's part in an Operation.
type Step struct {
	Object                cluster.Key
	Stage, State, Message string
	Hook, Prune           bool
}

// SyncRequest is a person's sync.
type SyncRequest struct {
	By      string
	Now     time.Time
	Objects []cluster.Key
	Prune   bool
	// Revision is the one that was previewed, if any was; with Rollback, one from the history.
	Revision string
	Rollback bool
	// Drifted says that live objects differ.
	Drifted bool
}

// Patch is a JSON merge patch of a resource.
type Patch struct {
	Object cluster.Key
	Body   map[string]any
}

// Unsupported is the error for an action that the controller cannot carry out.
func Unsupported(remedy, format string, args ...any) *fault.Error {
	return fault.New(fault.Apply, fault.Other, remedy, format, args...)
}
