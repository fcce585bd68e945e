// Package foreign describes an app that another controller applies, in terms
// that are the same for all of them. Nothing here or in its drivers does I/O.
package foreign

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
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
	// Name is the driver's in reports, and Product the controller's in sentences.
	Name() string
	Product() string
	// Kind is a key without namespace and name.
	Kind() cluster.Key
	// Home is the namespace in which the controller is usually installed.
	Home() string
	// Manager is the field manager of the controller's writes.
	Manager() string
	// Mark returns the app that an object's tracking metadata names. Its namespace may be unknown.
	Mark(key cluster.Key, meta Metadata) (owner cluster.Key, ok bool)
	// Inventory lists the objects that an app manages in the cluster that holds it.
	Inventory(resource *cluster.Object) []cluster.Key
	Read(resource *cluster.Object, lookup Lookup) *App
	Controls
}

// Controls say how an app is steered. Each method takes the resource's content.
type Controls interface {
	// Pause gives ways to pause, the best first, and Pausing says in a sentence what a pause does.
	Pause(content map[string]any) []Edit
	Pausing() string
	// Reverts says when an automatic app loses a change by hand, unless that is at once.
	Reverts(app *App) string
	// SelfHeal switches self-heal, and Resume lifts a pause that reconsole did not make.
	SelfHeal(content map[string]any, on bool) ([]Edit, error)
	Resume() []Edit
	// Refresh asks the controller to look at the app again.
	Refresh(app *App, hard bool, now time.Time) []Patch
	// Sync starts an operation and Terminate ends the running one, each by a merge patch.
	Sync(app *App, content map[string]any, request SyncRequest) (map[string]any, error)
	Terminate(content map[string]any) (map[string]any, error)
	// Syncing says what a sync does beyond the diff, if anything, and what a person must then confirm.
	Syncing(app *App, request SyncRequest) (caveat, question string)
	// Ignore gives the edit that adds a rule, and whose undoing removes it.
	Ignore(rule ignore.Rule) (Edit, error)
	// Respect gives the edits that make a sync leave ignored fields alone.
	Respect() []Edit
	// Exempt gives the edits that stop an app from undoing changes at these pointers of an object that it manages.
	Exempt(parent cluster.Key, child *cluster.Object, pointers []string) []Edit
}

// Metadata is what tracking is told from.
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

// WrittenBy reports whether a manager owns any field.
func (m Metadata) WrittenBy(manager string) bool {
	for _, entry := range m.ManagedFields {
		if entry.Manager == manager {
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

// MetadataOf reads an object's.
func MetadataOf(object *cluster.Object) Metadata {
	var metadata Metadata
	// The server has validated it.
	_ = cluster.DecodeMetadata(object.JSON, &metadata)
	return metadata
}

// App is what a custom resource, and those that it refers to, say of an app.
type App struct {
	Key cluster.Key
	// Definition has the policy that holds once reconsole's holds end.
	Definition *definition.App
	Recipe     Recipe
	// Automatic and Healing are the policy as it is now. Suspended marks the controller's own pause.
	Automatic, Healing, Suspended bool
	Pause, SelfHealOff            *Hold
	// Source is the resource that fetches for the app, if there is one.
	Source cluster.Key
	// Secrets may hold the logins for its repositories, and Pods are its controller's.
	Secrets, Pods Selection

	// Sync and Health are the controller's verdicts, and Objects those on each object.
	Sync, Health string
	Objects      map[cluster.Key]string
	// Revision is the compared one.
	Revision, LastAttempted, LastApplied string
	// History is oldest first.
	History []record.Entry
	// Redefined are the revisions of History that were deployed from other sources, or with other options, than the app has now.
	Redefined []string
	Operation *Operation
	// Busy holds from a request for an operation until that has ended.
	Busy bool
	// Writing holds while work that cannot be ended may still write objects.
	Writing bool
	// Lingering warns of such work where it may go on too long to be waited for.
	Lingering string
	Activity  string
	Problems  []*fault.Error
	// Stalled describes the app from Due on, unless its resource changes first.
	Stalled *fault.Error
	Due     time.Time
	// Looked is when the controller is last known to have compared the app.
	Looked time.Time

	// Own and Global are the app's ignore rules and the controller's.
	Own, Global []ignore.Rule
	Warnings    []string
	// Confidential are the values that Secrets give to the recipe's variables.
	Confidential []string
	Treatment
}

// ReadLogs is the remedy for a controller that is silent.
func (a *App) ReadLogs() string {
	return "Read its controller's log: `reconsole logs " + a.Key.Namespace + "/" + a.Key.Name + " --controller`, or the app's logs in the console."
}

// Recipe is how the controller comes by an app's manifests. Apps with equal recipes and definitions render alike.
type Recipe struct {
	// Missing says why they cannot be made here.
	Missing *fault.Error
	// Pins are the revisions that the controller has fetched.
	Pins []string
	// URLs, when set, are the sources' with the controller's logins.
	URLs []string
	// Stored holds manifests that need no rendering.
	Stored []byte
	// Variables, unless nil, are substituted after rendering.
	Variables map[string]string
	// Labels and Annotations are set on every object.
	Labels, Annotations map[string]string
	// Hookless says that the annotations of hooks, waves and sync options mean nothing to the controller.
	Hookless bool
	// Manner stands for whatever else changes how objects are treated.
	Manner string
}

// Treatment is what a controller does to an app's objects.
type Treatment interface {
	// Finish does to rendered objects what the controller would.
	Finish(objects []*sources.Object) ([]*sources.Object, error)
	// Prepare adds the controller's metadata to a manifest, and says how it is applied. live may be nil.
	Prepare(key cluster.Key, manifest map[string]any, live *cluster.Object) diff.Habits
	// Rules are those of the app's ignore rules that Own cannot spell, and that select a prepared manifest.
	Rules(key cluster.Key, manifest map[string]any) []*ignore.Compiled
	// Outlook says what else there is to know about an object's differences.
	Outlook(manifest map[string]any, live *cluster.Object) Outlook
	// Removal says what happens to an object that the source no longer has.
	Removal(live *cluster.Object) Removal
}

// Outlook is a controller's way with one object.
type Outlook struct {
	// Untouched says why the controller leaves the object as it is.
	Untouched string
	// Ignored and Added say what happens to such fields, where they do not simply stay.
	Ignored, Added string
}

// Removal is a controller's way with an object that the source has dropped.
type Removal struct {
	// Stranger marks one that is not the app's after all, and Extraneous one that leaves the app in sync.
	Stranger, Keep, Extraneous bool
	Note                       string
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

// Unsupported is the answer to something that a controller cannot do.
func Unsupported(remedy, format string, args ...any) *fault.Error {
	return fault.New(fault.Apply, fault.Other, remedy, format, args...)
}
