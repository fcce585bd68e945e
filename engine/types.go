package engine

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// The values that cross the API are declared in internal/api, where their fields are documented.

// Mode says how much an engine may do unasked.
type Mode = api.Mode

// The modes.
const (
	// Once writes only what Commit is given. It suits one-off commands.
	Once = api.Once
	// Console also auto-syncs the automated apps among Targets. An app's first
	// sync needs a person, unless Bare.Auto is set.
	Console = api.Console
	// Headless auto-syncs the automated apps among Targets from the start.
	Headless = api.Headless
)

// Options configure an Engine.
type Options = api.Options

// Bare completes a target that is a folder, a file or a URL.
type Bare = api.Bare

// Snapshot is the state of every app at one moment. Nothing that it reaches is
// ever changed, and an App or Resource that has not changed keeps its pointer
// from one snapshot to the next.
type Snapshot = api.Snapshot

// Problem is a classified failure with its remedy.
type Problem = fault.Error

// ObjectID names an object in a cluster.
type ObjectID = cluster.Key

// Commit describes a Git revision.
type Commit = sources.Commit

// Cluster is the state of one connection.
type Cluster = api.Cluster

// AppID names an app by where its record or custom resource lives.
type AppID = api.AppID

// Driver says who applies an app.
type Driver = api.Driver

// The drivers. DriverReconsole is the engine itself.
const (
	DriverReconsole = api.DriverReconsole
	DriverArgoCD    = api.DriverArgoCD
	DriverFlux      = api.DriverFlux
	DriverHelm      = api.DriverHelm
	DriverNone      = api.DriverNone
)

// Baseline says what an app's live objects are compared with.
type Baseline = api.Baseline

// The baselines.
const (
	BaselineSource  = api.BaselineSource
	BaselineApplied = api.BaselineApplied
	BaselineNone    = api.BaselineNone
)

// SyncStatus says whether the cluster matches the source.
type SyncStatus = api.SyncStatus

// The sync statuses.
const (
	Synced      = api.Synced
	OutOfSync   = api.OutOfSync
	SyncUnknown = api.SyncUnknown
)

// Health says whether a workload works, in Argo CD's words.
type Health = api.Health

// The health states.
const (
	Healthy       = api.Healthy
	Progressing   = api.Progressing
	Degraded      = api.Degraded
	Suspended     = api.Suspended
	Missing       = api.Missing
	HealthUnknown = api.HealthUnknown
)

// Loop is the state of an app's reconcile loop.
type Loop = api.Loop

// The loop states. Stopped means that no console or runner follows the app.
const (
	Running = api.Running
	Broken  = api.Broken
	Stuck   = api.Stuck
	Stopped = api.Stopped
)

// App is one app's state.
type App = api.App

// Hold is a pause, or self-heal switched off.
type Hold = api.Hold

// Phases are the states of the loop's four steps.
type Phases = api.Phases

// Phase is the state of one step.
type Phase = api.Phase

// Change is what a sync would do to an object.
type Change = api.Change

// The changes.
const (
	None          = api.None
	Create        = api.Create
	Update        = api.Update
	Prune         = api.Prune
	ChangeUnknown = api.ChangeUnknown
)

// Method says how a diff was made.
type Method = api.Method

// The methods.
const (
	Server = api.Server
	Local  = api.Local
)

// Resource is the result of comparing one object with its source.
type Resource = api.Resource

// Fate says what will happen to a differing field.
type Fate = api.Fate

// The fates.
const (
	FateChange   = api.FateChange
	FateRevert   = api.FateRevert
	FateConflict = api.FateConflict
	FateStay     = api.FateStay
	FateIgnored  = api.FateIgnored
	FateUnknown  = api.FateUnknown
)

// Field is one difference.
type Field = api.Field

// Owner is one manager's claim on a field.
type Owner = api.Owner

// Writer is what is behind a field manager.
type Writer = api.Writer

// WriterKind says what sort of thing a field manager is.
type WriterKind = api.WriterKind

// The kinds of writer.
const (
	WriterPerson     = api.WriterPerson
	WriterAutoscaler = api.WriterAutoscaler
	WriterOperator   = api.WriterOperator
	WriterKubernetes = api.WriterKubernetes
	WriterHelm       = api.WriterHelm
	WriterArgoCD     = api.WriterArgoCD
	WriterFlux       = api.WriterFlux
	WriterReconsole  = api.WriterReconsole
)

// Fight is a field that is changed back as often as it is healed.
type Fight = api.Fight

// Operation is one sync.
type Operation = api.Operation

// StepState is how far one object has come in a sync.
type StepState = api.StepState

// The step states.
const (
	StepPending = api.StepPending
	StepWaiting = api.StepWaiting
	StepDone    = api.StepDone
	StepSkipped = api.StepSkipped
	StepFailed  = api.StepFailed
)

// Step is one object's part in a sync.
type Step = api.Step

// ErrPreviewStale is Commit's answer when the effect is no longer the one that
// was previewed. Nothing was written; preview again.
var ErrPreviewStale = api.ErrPreviewStale

// Preview is an action's effect, worked out without writing.
type Preview = api.Preview

// Offer is an action with a label, for a menu.
type Offer = api.Offer

// Outcome is what a committed action did.
type Outcome = api.Outcome

// Action is something that a person asks for. Every write goes through
// Engine.Preview and then Engine.Commit.
type Action = api.Action

// Sync applies an app's differences, also while it is paused.
type Sync = api.Sync

// Cancel stops an app's running sync.
type Cancel = api.Cancel

// Pause stops automatic writes to an app, or to one of its objects.
type Pause = api.Pause

// Resume ends the Pause with the same App, Object and SelfHealOnly. Reverts are
// among the preview's Confirmations, and without a yes nothing is resumed.
type Resume = api.Resume

// Rule is one entry of Argo CD's ignoreDifferences.
type Rule = ignore.Rule

// AddRules stores ignore rules in the app's record. The preview shows what they would hide.
type AddRules = api.AddRules

// RemoveRule removes a rule that AddRules stored.
type RemoveRule = api.RemoveRule

// Way is a way to settle one field.
type Way = api.Way

// The ways.
const (
	// Take applies the source's value and takes the field from its manager.
	Take = api.Take
	// GiveUp ends our claim on the field and adds the rule that ignores it.
	GiveUp = api.GiveUp
	// Share applies the live value, so that both managers own it, and says what the source must say.
	Share = api.Share
	// Drop removes a field that was added by hand.
	Drop = api.Drop
)

// Settle settles one differing field.
type Settle = api.Settle

// ClearManager removes a retired manager's claims on an object. No value changes.
type ClearManager = api.ClearManager

// Rollback syncs an earlier revision, and holds it until a newer one arrives.
type Rollback = api.Rollback

// Remove deletes an app's record, and its objects too when Cascade is set.
type Remove = api.Remove

// Refresh has Argo CD or Flux look at an app's source again. Hard also empties Argo CD's cache of it.
type Refresh = api.Refresh

// Patch changes a live object by an ordinary update, as kubectl would.
type Patch = api.Patch

// DeletePod deletes one Pod, for its controller to replace.
type DeletePod = api.DeletePod

// Keep writes live changes back to the source: to a folder in place, and to Git as a commit on a new branch.
type Keep = api.Keep

// OutOfMemory is the playbook for a workload whose container is killed at its limit: self-heal off,
// a higher limit, the rollout, the limit in the source, self-heal on.
type OutOfMemory = api.OutOfMemory

// GrowVolume is the playbook for a full volume: a larger claim, a Pod's restart
// where the file system needs it, and the size in the source.
type GrowVolume = api.GrowVolume

// ReplaceTemplates is the playbook that gives a StatefulSet its source's volumeClaimTemplates,
// which no update may change. It is deleted without its Pods and made again, and adopts them.
type ReplaceTemplates = api.ReplaceTemplates

// Patchable is what patches and playbooks can change of a live object, with the present values.
type Patchable = api.Patchable

// Scaler is a HorizontalPodAutoscaler and its bounds.
type Scaler = api.Scaler

// PatchableContainer is a container of a Pod template.
type PatchableContainer = api.PatchableContainer

// PatchablePod is one of a workload's Pods.
type PatchablePod = api.PatchablePod

// PatchableClaim is a PersistentVolumeClaim and the size that it requests.
type PatchableClaim = api.PatchableClaim

// Edit is the change that a Patch makes.
type Edit = api.Edit

// Scale sets the number of replicas.
type Scale = api.Scale

// Autoscale sets a HorizontalPodAutoscaler's bounds. Zero leaves one as it is.
type Autoscale = api.Autoscale

// Restart rolls a workload's Pods, by stamping their template as kubectl does.
type Restart = api.Restart

// SetImage sets a container's image. An empty Container means the only one.
type SetImage = api.SetImage

// SetResources sets a container's requests and limits, such as "memory": "2Gi". Those not named stay.
type SetResources = api.SetResources

// Rewrite makes the changes that turn Before, the live Manifest, into After.
type Rewrite = api.Rewrite

// Ownership says who owns each field of an object.
type Ownership = api.Ownership

// OwnedField is one leaf of an object. It has no owner, one, or several that share it.
type OwnedField = api.OwnedField

// Reference is one ownerReference.
type Reference = api.Reference

// Origin is the file, line and commit that give a field its value.
type Origin = sources.Origin

// RuleSource says where an ignore rule comes from.
type RuleSource = api.RuleSource

// The sources of rules. Only RuleFromRecord can be removed here.
const (
	RuleFromDefinition = api.RuleFromDefinition
	RuleFromRecord     = api.RuleFromRecord
	RuleBuiltIn        = api.RuleBuiltIn
)

// RuleStatus is an ignore rule and what it does now.
type RuleStatus = api.RuleStatus

// HistoryEntry is one sync of a revision.
type HistoryEntry = api.HistoryEntry

// RenderedApp is an app's desired state, with Secret values in the clear.
type RenderedApp = api.RenderedApp

// Difference is how one object differs between two revisions.
type Difference = api.Difference

// Login is one interactive run of a kubeconfig's credential plugin.
type Login = api.Login

// Node is an object in a resource tree, with the objects that it owns. A Pod's children are its claims.
type Node = api.Node

// Column is one printer column's value.
type Column = cluster.Column

// Container is the state of one of a Pod's containers.
type Container = api.Container

// LogOptions choose which logs are read.
type LogOptions = api.LogOptions

// LogLine is one line that a container wrote.
type LogLine = api.LogLine

// Event is a Kubernetes Event.
type Event = api.Event

// Moment is one entry of a Timeline. Its Kind is commit, sync, drift, heal, fight, pause, health, failure or action.
type Moment = record.Moment

// Timeline is what has happened to an app.
type Timeline = api.Timeline
