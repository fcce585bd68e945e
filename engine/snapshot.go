package engine

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Snapshot is the state of every app at one moment. Nothing that it reaches is
// ever changed, and an App or Resource that has not changed keeps its pointer
// from one snapshot to the next.
type Snapshot struct {
	// Apps are sorted by ID.
	Apps []*App
	// Clusters start with the connected one.
	Clusters []Cluster
	// Loading holds until the set of apps is known.
	Loading bool
	// Problems belong to no app: a target that cannot be read, no kubeconfig.
	Problems []*Problem
}

// App returns the app with this ID, or nil.
func (s *Snapshot) App(id AppID) *App {
	for _, app := range s.Apps {
		if app.ID == id {
			return app
		}
	}
	return nil
}

// Problem is a classified failure with its remedy.
type Problem = fault.Error

// ObjectID names an object in a cluster.
type ObjectID = cluster.Key

// Commit describes a Git revision.
type Commit = sources.Commit

// Cluster is the state of one connection.
type Cluster struct {
	Context   string
	Server    string
	Namespace string
	ReadOnly  bool
	// Connected turns true with the server's first answer.
	Connected bool
	// Problem is set while the server cannot be reached or refuses the login.
	Problem *Problem
	// StaleSince is when the data was last known to be current; zero while it is live.
	StaleSince time.Time
}

// AppID names an app by where its record or custom resource lives.
type AppID struct {
	Context, Namespace, Name string
}

func (id AppID) String() string { return id.Namespace + "/" + id.Name }

// Driver says who applies an app.
type Driver string

// DriverReconsole is the engine itself.
const DriverReconsole Driver = "reconsole"

// SyncStatus says whether the cluster matches the source.
type SyncStatus string

// The sync statuses.
const (
	Synced      SyncStatus = "Synced"
	OutOfSync   SyncStatus = "OutOfSync"
	SyncUnknown SyncStatus = "Unknown"
)

// Health says whether a workload works, in Argo CD's words.
type Health string

// The health states.
const (
	Healthy       Health = "Healthy"
	Progressing   Health = "Progressing"
	Degraded      Health = "Degraded"
	Suspended     Health = "Suspended"
	Missing       Health = "Missing"
	HealthUnknown Health = "Unknown"
)

// Loop is the state of an app's reconcile loop.
type Loop string

// The loop states. Stopped means that no console or runner follows the app.
const (
	Running Loop = "Running"
	Broken  Loop = "Broken"
	Stuck   Loop = "Stuck"
	Stopped Loop = "Stopped"
)

// App is one app's state.
type App struct {
	ID     AppID
	Driver Driver
	// Parent is the app that renders this one's definition.
	Parent *AppID
	Labels map[string]string
	// Source is the first source as a person would name it, without credentials.
	Source string
	// Definition is the place of an Application that was given as a target.
	Definition Origin

	// Settled turns true once every object has a verdict or a phase has failed,
	// and false again while a refresh is under way.
	Settled bool
	// Activity is what the loop is busy with, such as a long fetch; often empty.
	Activity string
	Sync     SyncStatus
	Health   Health
	Loop     Loop

	// AutoSync, SelfHeal and Prune are the policy; SelfHeal is false while SelfHealOff is set.
	AutoSync, SelfHeal, Prune bool
	Pause, SelfHealOff        *Hold
	// Waiting says why automatic writes do not happen although nothing is paused.
	Waiting string
	// Holder names the other process that drives the app, if one does.
	Holder string
	// Orphaned marks an app whose definition is gone; Remove settles its objects.
	Orphaned bool

	// Revision is the one that is compared, and Commit describes it.
	Revision              string
	Commit                *Commit
	LastAttemptedRevision string
	LastAppliedRevision   string
	// SourceStale holds while the source is down and its last good revision is in use.
	SourceStale bool

	Phases Phases
	// Operation is the running sync, or the last one that this process ran.
	Operation *Operation
	// Resources are in the order in which they are applied, with prunes last. Hooks are not among them.
	Resources []*Resource
	// Hooks describe the objects that run as part of a sync.
	Hooks    []string
	Warnings []string
	// Skipped lists the source's files that are not manifests.
	Skipped []string
}

// Resource returns the app's resource with this ID, or nil.
func (a *App) Resource(id ObjectID) *Resource {
	for _, resource := range a.Resources {
		if resource.ID == id {
			return resource
		}
	}
	return nil
}

// Hold is a pause, or self-heal switched off.
type Hold struct {
	By     string
	Reason string
	Since  time.Time
	Until  time.Time // zero: until someone resumes
	// Overdue marks a hold that has expired but stays, since resuming would write.
	Overdue bool
}

// Phases are the states of the loop's four steps.
type Phases struct {
	Read, Observe, Diff, Apply Phase
}

// Phase is the state of one step.
type Phase struct {
	// Problem is nil while the phase succeeds, and before it has run.
	Problem     *Problem
	Running     bool
	Took        time.Duration
	LastSuccess time.Time
	// Recent holds the outcomes of the last runs, oldest first; true is a success.
	Recent []bool
}

// Change is what a sync would do to an object.
type Change string

// The changes.
const (
	None          Change = "none"
	Create        Change = "create"
	Update        Change = "update"
	Prune         Change = "prune"
	ChangeUnknown Change = "unknown"
)

// Method says how a diff was made.
type Method string

// The methods.
const (
	Server Method = "server"
	Local  Method = "local"
)

// Resource is one object's verdict.
type Resource struct {
	ID ObjectID
	// UID is empty for an object that does not exist. ResourceVersion moves with each live change.
	UID, ResourceVersion string
	Sync                 SyncStatus
	Action               Change
	Method               Method
	// OwnershipOnly marks an object that matches the source, but that a sync
	// would write in order to own its fields. Its Action is None.
	OwnershipOnly bool
	Health        Health
	HealthReason  string
	Problem       *Problem
	// Fields are the differing ones, of an object that exists.
	Fields []Field
	// Note is one sentence on what is special here, such as why it will not be pruned.
	Note  string
	Fight *Fight
	Pause *Hold
	File  string
	Line  int
	Wave  int
}

// Fate says what will happen to a differing field.
type Fate string

// The fates.
const (
	FateChange   Fate = "change"
	FateRevert   Fate = "revert"
	FateConflict Fate = "conflict"
	FateStay     Fate = "stay"
	FateIgnored  Fate = "ignored"
)

// Field is one difference.
type Field struct {
	// Path is spelt as the API server spells it in conflicts.
	Path string
	// Segments are Path in pieces, such as "spec", `containers[name="web"]`, "image".
	Segments []string
	// Live and Desired are unstructured values, nil where absent, and masked in a Secret.
	Live, Desired any
	Owners        []Owner
	Fate          Fate
	// Autoscaler names the HorizontalPodAutoscaler that scales this field.
	Autoscaler string
	// Caveat says what Argo CD or Flux does to the field, where Fate alone would mislead.
	Caveat string
}

// Owner is one manager's claim on a field.
type Owner struct {
	Manager     string
	Operation   string
	Subresource string
	Time        time.Time // zero when the server recorded none
}

// Fight is a field that is changed back as often as it is healed.
type Fight struct {
	Path     string
	Opponent string
	Reverts  int
	// NextHeal is when self-heal will try again.
	NextHeal time.Time
}

// Operation is one sync.
type Operation struct {
	By       string
	Revision string
	Started  time.Time
	Finished time.Time // zero while it runs
	Problem  *Problem
	// Steps are in the order in which they run.
	Steps []Step
}

// StepState is how far one object has come in a sync.
type StepState string

// The step states.
const (
	StepPending StepState = "pending"
	StepWaiting StepState = "waiting" // written, and not healthy or finished yet
	StepDone    StepState = "done"
	StepSkipped StepState = "skipped"
	StepFailed  StepState = "failed"
)

// Step is one object's part in a sync.
type Step struct {
	Object ObjectID
	// Stage is PreSync, Sync, PostSync or SyncFail.
	Stage  string
	Wave   int
	Hook   bool
	Action Change
	State  StepState
	// Message says what was done, or why not: "created", "ownership only", "waiting for health".
	Message string
	Problem *Problem
}
