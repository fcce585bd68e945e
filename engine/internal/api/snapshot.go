package api

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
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

// The drivers. DriverReconsole is the engine itself.
const (
	DriverReconsole Driver = "reconsole"
	DriverArgoCD    Driver = "argocd"
	DriverFlux      Driver = "flux"
	// DriverHelm is a release that no HelmRelease owns, and DriverNone the workloads of a namespace that no app has.
	DriverHelm Driver = "helm"
	DriverNone Driver = "none"
)

// Product is the driver's name in a sentence.
func (d Driver) Product() string {
	switch d {
	case DriverArgoCD:
		return "Argo CD"
	case DriverFlux:
		return "Flux"
	case DriverHelm:
		return "Helm"
	}
	return string(d)
}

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
	// Destination is the context that has the app's objects. It differs from ID.Context for an app that a hub deploys to a spoke.
	// It is empty while Unfollowed is set: no open context has the objects then.
	Destination string
	Unfollowed  *Spoke
	// Inferred marks an app that is known only from its objects' tracking metadata. Its policy and phases are unknown.
	Inferred bool
	// Parent is the app that renders this one's definition.
	Parent *AppID
	Labels map[string]string
	// Source is the first source as a person would name it, without credentials.
	Source string
	// Definition is the place of an Application that was given as a target.
	Definition Origin

	// Settled turns true once every object has been compared or a phase has failed,
	// and false again while a refresh is under way.
	Settled bool
	// Activity is what the loop is busy with, such as a long fetch; often empty.
	Activity string
	Sync     SyncStatus
	Health   Health
	Loop     Loop
	// NotCompared says why the app was not compared with its source, and is nil if it was.
	// While it is set, Sync is unknown or only the word of the app's controller, unless a change by hand is known; see Verdict.
	NotCompared *Problem
	// Upstream is the tree of what the app hangs on: Flux's sources, and the ResourceSet that makes it. It may be nil.
	Upstream *Node
	// Baseline is what the objects are compared with. BaselineName names it, as in "Helm's release 3", unless it is the source itself.
	Baseline     Baseline
	BaselineName string

	// AutoSync, SelfHeal and Prune are the policy; SelfHeal is false while SelfHealOff is set.
	AutoSync, SelfHeal, Prune bool
	Pause, SelfHealOff        *Hold
	// Waiting says why automatic writes do not happen although nothing is paused.
	Waiting string
	// Holder names the other process that writes the app, if one does.
	Holder string
	// Orphaned marks an app whose definition is gone; its objects stay until someone commits Remove.
	Orphaned bool

	// Revision is the one that is compared, and Commit describes it.
	Revision              string
	Commit                *Commit
	LastAttemptedRevision string
	LastAppliedRevision   string
	// LastChange is the newest commit of the app's own files at Revision, if one is known. Commit may be another app's.
	LastChange *Commit
	// SourceStale holds while the source is down and its last good revision is in use.
	SourceStale bool
	// ControllerBehind holds while Argo CD or Flux has another revision than Revision, and would apply that one.
	ControllerBehind bool
	// Unmerged are the branches of a Keep or a Revert that the source lacks. A one-off engine knows them only after CheckBranches.
	Unmerged []Branch

	Phases Phases
	// Operation is the running sync, or the last one that this process ran.
	Operation *Operation
	Delivery  Delivery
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

// Verdict is what the controller says of an app that was not compared, such as "Argo CD says Synced". Otherwise it is empty.
func (a *App) Verdict() string {
	// A change by hand since the last apply is our own finding.
	ours := a.Baseline == BaselineApplied && slices.ContainsFunc(a.Resources, func(r *Resource) bool { return r.Action == Update })
	if a.NotCompared == nil || a.Sync == SyncUnknown || ours {
		return ""
	}
	verdict := a.Driver.Product() + " says " + string(a.Sync)
	if len(a.Resources) == 0 && a.Health != HealthUnknown {
		verdict += " and " + string(a.Health)
	}
	return verdict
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
	Problem *Problem
	// FailingSince is when that began. It is zero unless the cluster has recorded that, or this process has seen it.
	FailingSince time.Time
	Running      bool
	Took         time.Duration
	LastSuccess  time.Time
	// Recent holds the outcomes of the last runs, oldest first; true is a success.
	Recent []bool
}

// SafeToResume reports whether the app is held although the cluster matches its source, so that ending the hold reverts nothing.
// It is false while a sync or a rollback is asked for or runs, since the match is then about to end.
func (a *App) SafeToResume() bool {
	held := a.Pause != nil || a.SelfHealOff != nil || slices.ContainsFunc(a.Resources, func(r *Resource) bool { return r.Pause != nil })
	return held && a.Sync == Synced && a.NotCompared == nil && !a.Partial() && a.Baseline != BaselineApplied && !a.SourceStale && !a.ControllerBehind &&
		!a.Phases.Apply.Running && !awaitsRollback(a)
}

// RolledBackTo, with a revision after it, is the reason of the pause that a rollback begins with.
const RolledBackTo = "rolled back to "

// awaitsRollback reports whether the app has been paused for a rollback that its controller has not begun.
func awaitsRollback(a *App) bool {
	if a.Pause == nil || !strings.HasPrefix(a.Pause.Reason, RolledBackTo) {
		return false
	}
	begun := a.Pause.Reason == RolledBackTo+text.Revision(a.LastAttemptedRevision)
	return !begun && (a.Operation == nil || a.Operation.Started.Before(a.Pause.Since))
}
