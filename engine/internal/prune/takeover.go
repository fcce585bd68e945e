package prune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Claim is another app's claim on an object that this app's source has. The zero value is no claim.
type Claim struct {
	// Problem keeps the object from being written.
	Problem *fault.Error
	// Owner is set if a person may overrule the Problem. It names the app that would lose the object.
	Owner string
}

// Controller is an app of Argo CD or Flux that lists an object, or that the object's tracking metadata names.
type Controller struct {
	// Name is the app's own, and Description names it in a sentence.
	Name, Description string
	// Unreadable marks an app that this user may not read, and Elsewhere one whose kind this cluster lacks.
	Unreadable, Elsewhere bool
	// Hub is the context of an app that is live in another cluster.
	Hub string
	// WroteLast says that the controller has written the object, and that no app of reconsole has since.
	WroteLast bool
	// Differs says that a sync of our app would change the object.
	Differs bool
}

// ControllerClaim keeps an app from writing an object that another controller manages. live may be nil.
func ControllerClaim(app api.AppID, key cluster.Key, live *cluster.Object, c Controller) Claim {
	// Tracking metadata that names another cluster's app may only have been copied into the source.
	// It counts if that controller has written the object last. An object that is ours, and needs no write, has nothing to fight over.
	if c.Elsewhere && (!c.WroteLast || live.Record != "" && !c.Differs) {
		return Claim{}
	}
	steer := "reconsole " + c.Name
	if c.Hub != "" {
		steer += " " + text.ShellLine("--context", c.Hub)
	}
	claim := Claim{Problem: fault.New(fault.Apply, fault.Conflict,
		"Steer that app instead: `"+steer+"`. To move the object here, first delete that app without its objects.",
		"%s manages it, and two writers would fight", c.Description)}
	switch {
	case c.Unreadable:
		claim.Problem.Message = c.Description + " is named as its manager; that cannot be read, and so counts as live"
	case c.Elsewhere:
		claim.Owner = c.Description
		claim.Problem.Message = c.Description + " has applied it, and may be live in another cluster"
		claim.Problem.Remedy = "If that app is gone, sync " + app.Name + " by hand and confirm that it takes the object over."
	}
	claim.Problem.Object = key.String()
	return claim
}

// Takeover is an object that this app's source has, and whose tracking annotation is not this app's.
type Takeover struct {
	App      api.AppID
	Manifest *desired.Manifest
	// Updates says that a sync would change the object's values.
	Updates bool
	// Rules are all the ignore rules of this app.
	Rules []ignore.Rule
	// RenderedBy is another app of this process whose source has the object too.
	RenderedBy *api.AppID
	// Tracker is the app that the object's annotation names. It is nil if there is no annotation, or that app's record is gone.
	Tracker *Tracker
}

// Tracker is another app of reconsole that has applied an object.
type Tracker struct {
	ID api.AppID
	// Record is nil if it cannot be read.
	Record *record.Record
	// Dropped says that this process has read that app's source, and the object is not in it.
	Dropped bool
}

// AppClaim keeps an app from writing an object that another app of reconsole renders or still holds.
func AppClaim(t Takeover) Claim {
	var owner api.AppID
	var guard protection
	switch {
	case t.RenderedBy != nil:
		owner = *t.RenderedBy
	case t.Tracker == nil:
		return Claim{}
	default:
		var holds bool
		if guard, holds = t.trackerHolds(); !holds {
			return Claim{}
		}
		owner = t.Tracker.ID
	}
	overrule := ", or sync " + t.App.Name + " by hand and confirm that it takes the object over."
	problem := fault.New(fault.Apply, fault.Conflict, "Remove it from one of the two sources"+overrule, "both %s and %s render it", t.App, owner)
	if guard.what != "" {
		problem.Message, problem.Remedy = fmt.Sprintf("it comes from %s, where %s", owner, guard.what), guard.remedy+overrule
	}
	problem.Object = t.Manifest.Key.String()
	return Claim{Problem: problem.At(t.Manifest.File, t.Manifest.Line), Owner: owner.String()}
}

// protection is something in an app's record that keeps an object's live values from being overwritten.
type protection struct{ what, remedy string }

// trackerHolds reports whether the app that applied the object still owns it. That app also keeps an object that it has
// dropped while a pause or an added ignore rule protects it. Otherwise the new app would revert a hotfix.
func (t Takeover) trackerHolds() (protection, bool) {
	key, theirs := t.Manifest.Key, t.Tracker.Record
	if theirs == nil {
		return protection{}, !t.Tracker.Dropped
	}
	if hold := cmp.Or(theirs.ObjectPause(key), theirs.Pause, theirs.SelfHealOff); hold != nil {
		return protection{fmt.Sprintf("%s holds it (%s)", hold.By, hold.Reason), "Keep its changes by hand and end that hold"}, true
	}
	if item, listed := theirs.Inventory[key]; listed && !item.Retired && !t.Tracker.Dropped {
		return protection{}, true
	}
	for _, rule := range theirs.Rules {
		if compiled, err := ignore.Compile(rule); t.Updates && err == nil && compiled.Selects(key) && !slices.ContainsFunc(t.Rules, rule.Equal) {
			return protection{"an ignore rule was added for it (" + rule.Summary() + ")", "Add that rule here too"}, true
		}
	}
	return protection{}, false
}
