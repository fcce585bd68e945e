package api

import (
	"time"

	"github.com/reconsole/reconsole/sources"
)

func (a Patch) unwrap() (Action, AppID)            { return a, a.App }
func (a DeletePod) unwrap() (Action, AppID)        { return a, a.App }
func (a Keep) unwrap() (Action, AppID)             { return a, a.App }
func (a OutOfMemory) unwrap() (Action, AppID)      { return a, a.App }
func (a GrowVolume) unwrap() (Action, AppID)       { return a, a.App }
func (a ReplaceTemplates) unwrap() (Action, AppID) { return a, a.App }

// Patch changes a live object by an ordinary update, as kubectl would.
type Patch struct {
	App    AppID
	Object ObjectID
	// UID, when set, must be the object's.
	UID  string
	Edit Edit
	// StopSelfHeal switches self-heal off first, if it would revert the edit. Reason and For are as in Pause.
	StopSelfHeal bool
	Reason       string
	For          time.Duration
}

// DeletePod deletes one Pod, for its controller to replace.
type DeletePod struct {
	App AppID
	Pod ObjectID
	// UID, when set, must be the Pod's.
	UID string
}

// Keep writes live changes back to the source: to a folder in place, and to Git as a commit on a new branch.
type Keep struct {
	App AppID
	// Object, when set, is the only one whose changes are kept.
	Object *ObjectID
	// Paths are the fields to keep. None means all that were changed by hand.
	Paths []string
	// Branch must be new. It and Message have defaults.
	Branch, Message string
	Push            bool
	// Remove takes the fields of Paths out of the source, whether they differ or not. It needs Object.
	Remove      bool
	SideEffects SideEffects

	// given replaces the choice of fields, for a change that no live field holds.
	given []sources.Change
}

// SideEffects says what a Keep does with an edit that changes other fields too, such as a checksum.
type SideEffects string

// The ways to treat side effects.
const (
	// RefuseSideEffects leaves such a change out, and keeps the rest.
	RefuseSideEffects SideEffects = ""
	// ConfirmSideEffects lists them, and writes nothing without a yes.
	ConfirmSideEffects SideEffects = "confirm"
	// AcceptSideEffects lists them, and goes ahead.
	AcceptSideEffects SideEffects = "accept"
)

// KeepChanges is a Keep of changes that no live field holds, such as the size in a StatefulSet's claim template.
func KeepChanges(app AppID, changes ...sources.Change) Keep { return Keep{App: app, given: changes} }

// GivenChanges returns what KeepChanges was given, or nil for any other Keep.
func GivenChanges(k Keep) []sources.Change { return k.given }

// OutOfMemory is the playbook for a workload whose container is killed at its limit: self-heal off,
// a higher limit, the rollout, the limit in the source, self-heal on.
type OutOfMemory struct {
	App    AppID
	Object ObjectID
	// Container defaults to the one that was killed, or the only one.
	Container string
	// Memory is the new limit. Without it the playbook goes on from where it is.
	Memory string
}

// GrowVolume is the playbook for a full volume: a larger claim, a Pod's restart
// where the file system needs it, and the size in the source.
type GrowVolume struct {
	App   AppID
	Claim ObjectID
	// Size is the new one. Without it the playbook goes on from where it is.
	Size string
}

// ReplaceTemplates is the playbook that gives a StatefulSet its source's volumeClaimTemplates,
// which no update may change. It is deleted without its Pods and made again, and adopts them.
type ReplaceTemplates struct {
	App    AppID
	Object ObjectID
}

// Patchable is what patches and playbooks can change of a live object, with the present values.
type Patchable struct {
	UID string
	// Replicas is nil for an object that has none, and Scaler for one that no autoscaler scales.
	Replicas    *int64
	Scaler      *Scaler
	Restartable bool
	Containers  []PatchableContainer
	Pods        []PatchablePod
	// Claims are the volumes that its Pods mount, or the object itself if it is one.
	Claims []PatchableClaim
}

// Scaler is a HorizontalPodAutoscaler and its bounds.
type Scaler struct {
	ID       ObjectID
	Min, Max int64
}

// PatchableContainer is a container of a Pod template.
type PatchableContainer struct {
	Name, Image      string
	Requests, Limits map[string]string
	// MoreMemory is a limit to try, for a container that was killed at its present one.
	MoreMemory string
}

// PatchablePod is one of a workload's Pods.
type PatchablePod struct {
	ID         ObjectID
	UID, State string
}

// PatchableClaim is a PersistentVolumeClaim and the size that it requests.
type PatchableClaim struct {
	ID   ObjectID
	Size string
}
