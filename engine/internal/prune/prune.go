// Package prune holds every rule on whether an object may be deleted, or taken over from another app.
//
// It must stay pure: facts come in as values, and it has no lock, client or clock.
// The same filters run when a sync is planned and again just before each deletion.
package prune

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
)

// Answer says what becomes of an object that the inventory lists and the source no longer has.
type Answer int

// The answers. The zero value is for an object that the source still has.
const (
	// Forget: the object is gone, or is not this app's. It leaves the inventory.
	Forget Answer = iota + 1
	// Leave: something else deals with it. It stays, and the app is in sync.
	Leave
	// Keep: it must not be deleted. It stays, and the app is out of sync.
	Keep
	// Wait is Keep for the time being. No watch reports the end of the wait, so the caller must ask again.
	Wait
	// Terminating: it has been deleted, and is not gone yet. The app is out of sync until it is.
	Terminating
	// Confirm: it is deleted only on a person's yes.
	Confirm
	// Delete: a sync that prunes deletes it.
	Delete
)

// Decision is an Answer with its reason, and with the way to delete the object.
type Decision struct {
	Answer Answer
	// Reason continues a sentence that starts with the object's name.
	Reason string
	// Extraneous objects do not make their app out of sync.
	Extraneous bool
	Wave       int
	Options    definition.Options
}

// Action is what a diff shows for the object.
func (d Decision) Action() api.Change {
	if d.Answer == Forget || d.Answer == Leave {
		return api.None
	}
	return api.Prune
}

// Stays reports whether no sync deletes the object, not even on a yes.
func (d Decision) Stays() bool {
	return d.Answer == Leave || d.Answer == Keep || d.Answer == Wait || d.Answer == Terminating
}

// Candidate is an object that the inventory lists and the source no longer has.
type Candidate struct {
	App api.AppID
	// AppOptions are the app's sync options. The object's own annotations override them.
	AppOptions definition.Options
	// Bare says that the app is a folder or URL on the command line, and no Application.
	Bare bool
	// Live is nil if the object does not exist.
	Live *cluster.Object
	// Hook says that the source now has it as a hook.
	Hook bool
	// LookedUp says that the app's chart asked the cluster for it.
	LookedUp bool
	// Doubted says that the cluster's answers to the app's chart have changed since the object was last rendered.
	Doubted bool

	// The fields below are costly to find out. The caller needs to set them only if Ours is true.

	// RenderedBy is another app of this process whose source has the object.
	RenderedBy *api.AppID
	// ManagedBy names the app of Argo CD or Flux that manages it.
	ManagedBy string
	// PendingTransfer says why it is not known yet whether the object has moved to another app. See the function PendingTransfer.
	PendingTransfer string
	Alias           Alias
}

// Alias is the same object under another API group, as some kinds are served by two.
type Alias struct {
	// Found says that the source has an object of this kind and name in another group, and that its UID is the same.
	Found bool
	// Unreadable is the API version of such an object that could not be read.
	Unreadable string
}

// Ours reports whether the object exists and carries this app's tracking annotation.
func (c Candidate) Ours() bool {
	return c.Live != nil && c.Live.Record == api.TrackingID(c.App) && !c.Hook
}

// subject is a candidate with its annotations parsed.
type subject struct {
	Candidate
	annotations desired.Annotations
	options     definition.Options
}

// filter gives an answer and its reason, or a zero Answer to leave the object to the next filter.
type filter func(subject) (Answer, string)

// filters run in this order, and the first answer counts. An object that passes them all is deleted.
var filters = []filter{
	movedToAnotherApp,
	managedByController,
	servedUnderAnotherGroup,
	terminating,
	asksToBeKept,
	mayHaveMoved,
	adoptedByController,
	lookedUpByChart,
	lostToTheCluster,
	needsConfirmation,
}

// Decide says what becomes of a candidate.
func Decide(c Candidate) Decision {
	if !c.Ours() {
		return Decision{Answer: Forget}
	}
	s := subject{Candidate: c, annotations: desired.AnnotationsOf(c.Live.JSON)}
	s.options, _ = s.annotations.Options(c.AppOptions)
	d := Decision{Answer: Delete, Extraneous: s.annotations.IgnoreExtraneous(), Wave: s.annotations.ObjectWave(c.Bare), Options: s.options}
	for _, filter := range filters {
		if answer, reason := filter(s); answer != 0 {
			d.Answer, d.Reason = answer, reason
			break
		}
	}
	return d
}
