package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestWhichObjectsAreWritten(t *testing.T) {
	const expiring = "Job/a {spec: {ttlSecondsAfterFinished: 0}}"
	oneField := only(plan.Options{Field: fixture.Field(diff.Change, "data.changed").ID, FieldChoice: diff.Apply}, "PersistentVolumeClaim/a")
	for name, c := range map[string]struct {
		options plan.Options
		object  fixture.Object
		want    string
		due     bool
	}{
		"nothing for an object in sync":            {auto, in("ConfigMap/a"), "", false},
		"a new object is created":                  {changesOnly, in("ConfigMap/a", fixture.New), "create ConfigMap/a", true},
		"but not by a heal":                        {heal, in("ConfigMap/a", fixture.New), "", false},
		"a deleted object is healed":               {heal, in("ConfigMap/a", fixture.Deleted), "create ConfigMap/a", false},
		"but not without self-heal":                {changesOnly, in("ConfigMap/a", fixture.Deleted), "", false},
		"unless its source has changed too":        {changesOnly, in("ConfigMap/a", fixture.Changed, fixture.Deleted), "create ConfigMap/a", true},
		"a change is applied":                      {changesOnly, in("ConfigMap/a", fixture.Changed), "update ConfigMap/a", true},
		"a heal applies no change":                 {heal, in("ConfigMap/a", fixture.Changed), "", false},
		"an edit is healed":                        {heal, in("ConfigMap/a", fixture.Edited), "update ConfigMap/a", false},
		"an edit stays without self-heal":          {changesOnly, in("ConfigMap/a", fixture.Edited), "", false},
		"a person's sync reverts an edit":          {byHand, in("ConfigMap/a", fixture.Edited), "update ConfigMap/a", true},
		"ownership is taken by a sync":             {changesOnly, in("ConfigMap/a", fixture.OwnershipOnly), "none ConfigMap/a", true},
		"ownership is not taken by a heal":         {heal, in("ConfigMap/a", fixture.OwnershipOnly), "", false},
		"a conflict alone is no write":             {auto, in("ConfigMap/a", fixture.InConflict), "", false},
		"a refused object keeps its step":          {auto, in("ConfigMap/a", fixture.Changed, fixture.Refused), "update ConfigMap/a", false},
		"an unreadable object keeps its step":      {auto, in("ConfigMap/a", fixture.Unreadable), "unknown ConfigMap/a", false},
		"a heal skips a refused object":            {heal, in("ConfigMap/a", fixture.Edited, fixture.Refused), "", false},
		"a person may confirm a takeover":          {byHand, in("ConfigMap/a", fixture.Changed, fixture.OwnedElsewhere), "update ConfigMap/a?", true},
		"the loop is never offered a takeover":     {auto, in("ConfigMap/a", fixture.Changed, fixture.OwnedElsewhere), "update ConfigMap/a", false},
		"the loop does not run a Job again":        {auto, in("Job/a", fixture.Deleted), "", false},
		"it runs a Job that has changed":           {auto, in(expiring, fixture.Changed, fixture.Deleted), "create Job/a", true},
		"a person runs a deleted Job again":        {byHand, in("Job/a", fixture.Deleted), "create Job/a", true},
		"but not one that has expired":             {byHand, in(expiring, fixture.Deleted), "", false},
		"unless it is named":                       {only(byHand, "Job/a"), in(expiring, fixture.Deleted), "create Job/a", true},
		"an object that is not named is left":      {only(byHand, "ConfigMap/b"), in("ConfigMap/a", fixture.Changed), "", false},
		"random output is not healed":              {heal, in("ConfigMap/a", fixture.Edited, fixture.Unstable), "", false},
		"nor applied twice for one revision":       {auto, in("ConfigMap/a", fixture.Changed, fixture.Unstable), "", false},
		"a person may apply random output":         {byHand, in("Secret/a", fixture.Changed, fixture.Unstable), "update Secret/a", true},
		"a change may recreate an object":          {changesOnly, in("Job/a", fixture.Changed, fixture.Recreate), "update Job/a", true},
		"not if that loses a protected edit":       {changesOnly, in("Job/a", fixture.Changed, fixture.Edited, fixture.Recreate), "", false},
		"with self-heal the edit is not protected": {auto, in("Job/a", fixture.Changed, fixture.Edited, fixture.Recreate), "update Job/a", true},
		"an edit alone never recreates an object":  {auto, in("Job/a", fixture.Edited, fixture.Recreate), "", false},
		"a heal never recreates an object":         {heal, in("Job/a", fixture.Changed, fixture.Edited, fixture.Recreate), "", false},
		"the loop never recreates a claim":         {auto, in("PersistentVolumeClaim/a", fixture.Changed, fixture.Recreate), "", true},
		"a person recreates a claim on a yes":      {byHand, in("PersistentVolumeClaim/a", fixture.Changed, fixture.Recreate), "update PersistentVolumeClaim/a?", true},
		"writing one field recreates nothing":      {oneField, in("PersistentVolumeClaim/a", fixture.Changed, fixture.Recreate), "update PersistentVolumeClaim/a", true},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{options: c.options, objects: objects{c.object}, record: current}.plan(t)
			if wantSteps(t, p, c.want); p.Due != c.due {
				t.Errorf("due is %t", p.Due)
			}
		})
	}
}

func TestANewRevisionAppliesRandomOutputButNoNewPassword(t *testing.T) {
	random := objects{in("ConfigMap/a", fixture.Changed, fixture.Unstable), in("Secret/a", fixture.Changed, fixture.Unstable)}
	wantSteps(t, scene{options: auto, objects: random, record: behind}.plan(t), "update ConfigMap/a")
}

func TestWhichObjectsArePruned(t *testing.T) {
	const never, claim = "ConfigMap/old sync-options=Prune=false", "PersistentVolumeClaim/old"
	for name, c := range map[string]struct {
		options     plan.Options
		object      fixture.Object
		want        string
		spared, due bool
	}{
		"the loop prunes":                       {auto, dropped("ConfigMap/old"), "prune ConfigMap/old", false, true},
		"without prune it only retires":         {changesOnly, dropped("ConfigMap/old"), "", true, true},
		"and does that once":                    {changesOnly, dropped("ConfigMap/old", fixture.Retired), "", true, false},
		"a retired object is still pruned":      {auto, dropped("ConfigMap/old", fixture.Retired), "prune ConfigMap/old", false, true},
		"a heal prunes nothing":                 {plan.Options{Automatic: true, Reverts: true, Prune: true}, dropped("ConfigMap/old"), "", false, false},
		"a person prunes only if asked to":      {byHand, dropped("ConfigMap/old"), "", true, true},
		"a person prunes":                       {pruning, dropped("ConfigMap/old"), "prune ConfigMap/old", false, true},
		"nobody prunes what is kept":            {only(pruning, "ConfigMap/old"), dropped(never), "", true, true},
		"the loop leaves what needs a yes":      {auto, dropped(claim), "", true, true},
		"a person is asked for that yes":        {pruning, dropped(claim), "prune PersistentVolumeClaim/old?", false, true},
		"what is not ours is not pruned":        {pruning, dropped("ConfigMap/old reconsole.dev/record="), "", false, false},
		"what cannot be read is not pruned":     {pruning, dropped("ConfigMap/old", fixture.Unreadable), "", false, false},
		"what is not named is not pruned":       {only(pruning, "ConfigMap/a"), dropped("ConfigMap/old"), "", false, false},
		"what is being deleted is only retired": {auto, dropped("ConfigMap/old" + deleting), "", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{options: c.options, objects: objects{in("ConfigMap/a"), c.object}, record: current}.plan(t)
			if wantSteps(t, p, c.want); (len(p.Spared) > 0) != c.spared || p.Due != c.due {
				t.Errorf("it spares %q, and due is %t", references(p.Spared), p.Due)
			}
		})
	}
}

func TestConfirmations(t *testing.T) {
	all := objects{dropped("ConfigMap/a"), dropped("ConfigMap/b")}
	// The Deployment's differing field has the live value "live".
	user := func(traits ...fixture.Trait) objects {
		return objects{in("Deployment/web", traits...), dropped("ConfigMap/live"), dropped("ConfigMap/unused")}
	}
	needed := func(field string) list {
		return list{"Delete ConfigMap/shop/live, which Deployment/shop/web .data." + field + " still names"}
	}
	for name, c := range map[string]struct {
		scene scene
		want  string
		asked list
	}{
		"the loop does not empty an app":              {scene{options: auto, objects: all}, "", nil},
		"hooks do not keep a source from being empty": {scene{options: auto, objects: append(objects{in("Job/h hook=PreSync")}, all...)}, "", nil},
		"allowEmpty lets the loop empty an app":       {scene{options: auto, objects: all, def: definition.App{AllowEmpty: true}}, "prune ConfigMap/a, prune ConfigMap/b", nil},
		"a person is asked once about an empty source": {
			scene{options: byHand, objects: all, def: definition.App{Prune: true}},
			"prune ConfigMap/a?, prune ConfigMap/b?", list{"Delete every object of the app, since its source is empty"},
		},
		"each object that holds data is named": {
			scene{options: pruning, objects: objects{in("ConfigMap/a"), dropped("Namespace/x"), dropped("PersistentVolumeClaim/x")}},
			"prune PersistentVolumeClaim/x?, prune Namespace/x?", list{"Delete Namespace/x", "Delete PersistentVolumeClaim/shop/x"},
		},
		"a takeover names the app that loses": {
			scene{objects: objects{in("ConfigMap/a", fixture.OwnedElsewhere)}}, "none ConfigMap/a?", list{"Take ConfigMap/shop/a over from the app shop/store"},
		},
		"recreating another app's claim says both": {
			scene{objects: objects{in("PersistentVolumeClaim/a", fixture.Changed, fixture.Recreate, fixture.OwnedElsewhere)}}, "update PersistentVolumeClaim/a?",
			list{"Delete PersistentVolumeClaim/shop/a, with all that it holds, to create it again, and take it over from the app shop/store"},
		},
		"what a written field named is pruned":       {scene{options: auto, objects: user(fixture.Changed)}, "update Deployment/web | prune ConfigMap/live, prune ConfigMap/unused", nil},
		"the loop leaves what a paused object names": {scene{options: auto, objects: user(fixture.Changed), heldBack: "Deployment/web"}, "prune ConfigMap/unused", nil},
		"a person is asked about what an object left out names": {
			scene{options: only(pruning, "ConfigMap/live"), objects: user(fixture.Changed)}, "prune ConfigMap/live?", needed("changed"),
		},
		"and about what a field in conflict names": {
			scene{options: only(pruning, "ConfigMap/live", "Deployment/web"), objects: user(fixture.Changed, fixture.InConflict)},
			"update Deployment/web | prune ConfigMap/live?", needed("held"),
		},
		"and about what an ignored field names": {
			scene{options: only(pruning, "ConfigMap/live"), objects: user(fixture.Differs(fixture.Field(diff.Ignored, "data.ignored")))}, "prune ConfigMap/live?", needed("ignored"),
		},
		"a write that needs a yes may not happen, so its fields count too": {
			scene{options: only(pruning, "ConfigMap/live", "Deployment/web"), objects: user(fixture.Changed, fixture.OwnedElsewhere)},
			"update Deployment/web? | prune ConfigMap/live?", append(needed("changed"), "Take Deployment/shop/web over from the app shop/store"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.scene.plan(t)
			if wantSteps(t, p, c.want); !slices.Equal(p.Confirmations(), c.asked) {
				t.Errorf("it asks %q, want %q", p.Confirmations(), c.asked)
			}
		})
	}
}

func TestTheLoopLearnsWhichFieldBlocksAPrune(t *testing.T) {
	p := scene{options: auto, heldBack: "Deployment/web", objects: objects{in("Deployment/web", fixture.Changed), dropped("ConfigMap/live"), dropped("ConfigMap/unused")}}.plan(t)
	free, listed := p.HeldBack[fixture.Key("ConfigMap/unused")]
	if p.HeldBack[fixture.Key("ConfigMap/live")] != "is not pruned while Deployment/shop/web .data.changed names it" || !listed || free != "" {
		t.Errorf("got %v", p.HeldBack)
	}
}

func TestWhenASyncWithoutWritesIsDue(t *testing.T) {
	needsSync, unfinished := current, current
	needsSync.NeedsSync, unfinished.Unfinished = true, true
	for name, c := range map[string]struct {
		scene scene
		want  bool
	}{
		"not for a person at the recorded revision":  {scene{record: current}, false},
		"for a person, to record a new revision":     {scene{record: behind}, true},
		"for a person, to let the loop write again":  {scene{record: needsSync}, true},
		"for a person, to lift a cancel":             {scene{record: record.Record{LastAttempted: fixture.Revision, LastCancel: &record.Cancel{}}}, true},
		"not for a sync of some objects":             {scene{record: behind, options: only(byHand, "ConfigMap/a")}, false},
		"when the source has left a failed revision": {scene{options: auto, record: record.Record{LastAttempted: "1111111"}}, true},
		"not while it is at the failed revision":     {scene{options: auto, record: record.Record{LastAttempted: fixture.Revision}}, false},
		"when hooks are unfinished":                  {scene{options: auto, record: unfinished, objects: objects{in("Job/h hook=PostSync")}}, true},
		"not if the source has no hooks any more":    {scene{options: auto, record: unfinished}, false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.scene.plan(t).Due; got != c.want {
				t.Errorf("got %t", got)
			}
		})
	}
}

func TestASyncAlwaysHasATimeout(t *testing.T) {
	for given, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, time.Second: time.Second} {
		if got := (scene{options: plan.Options{Timeout: given}}).plan(t).Timeout; got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}
