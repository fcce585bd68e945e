package plan_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

// A holder refuses a request whose hash differs from its own, and the two may be of different releases.
// The released code has computed these values. If one changes, correct the code and not the value.
func TestTheSharedHashIsTheReleasedOne(t *testing.T) {
	added := fixture.Differs(fixture.Field(diff.Stay, "data.added"))
	for name, c := range map[string]struct {
		objects objects
		want    string
	}{
		"no step":             {nil, "2b844330e5b06db3"},
		"a creation":          {objects{in("ConfigMap/a", fixture.New)}, "8fdff78f746276f9"},
		"fields of each fate": {objects{in("Deployment/web", fixture.Changed, fixture.Edited, fixture.InConflict, added)}, "6b833c94997e1b15"},
		"ownership only":      {objects{in("ConfigMap/a", fixture.OwnershipOnly)}, "2ee04d27ee0e869e"},
		"prunes":              {objects{in("ConfigMap/a"), dropped("ConfigMap/old"), dropped("PersistentVolumeClaim/data")}, "207535ca6d48430a"},
		"an empty source":     {objects{dropped("ConfigMap/old")}, "151589e80967a09d"},
		"takeovers": {objects{
			in("ConfigMap/a", fixture.Changed, fixture.OwnedElsewhere), in("PersistentVolumeClaim/data", fixture.Changed, fixture.Recreate, fixture.OwnedElsewhere),
		}, "cbd1471ec4550c80"},
		"hooks": {objects{
			in("ConfigMap/a", fixture.New), in("Job/migrate hook=PreSync,SyncFail"), in("Job/ hook=PostSync {metadata: {generateName: notify-}}"),
		}, "5b53b6aacb62b909"},
	} {
		t.Run(name, func(t *testing.T) {
			if p := (scene{options: pruning, objects: c.objects}).plan(t); p.SharedHash() != c.want {
				t.Errorf("got %s for %q, want %s", p.SharedHash(), spell(p), c.want)
			}
		})
	}
}

func TestWhatAHashCovers(t *testing.T) {
	// The object's fields are a change and a conflict, in that order.
	for name, c := range map[string]struct {
		change               func(*plan.Plan, *plan.Step)
		hash, shared, object bool
	}{
		"the revision":                {func(p *plan.Plan, _ *plan.Step) { p.Desired.Revision = "3333333" }, true, true, false},
		"a confirmation":              {func(_ *plan.Plan, s *plan.Step) { s.Confirmation = "Really" }, true, true, false},
		"the object's UID":            {func(_ *plan.Plan, s *plan.Step) { s.Result.Live.UID = "other" }, true, true, true},
		"which fields are written":    {func(_ *plan.Plan, s *plan.Step) { s.Result.Diff.Fields[1].Fate = diff.Revert }, true, true, true},
		"a live value, unless shared": {func(_ *plan.Plan, s *plan.Step) { s.Result.Diff.Fields[0].Live = "hunter2" }, true, false, true},
		"no desired value":            {func(_ *plan.Plan, s *plan.Step) { s.Result.Diff.Fields[0].Desired = "random" }, false, false, false},
		"no field that is left":       {func(_ *plan.Plan, s *plan.Step) { s.Result.Diff.Fields[1].Live = "busy" }, false, false, false},
		"no resourceVersion":          {func(_ *plan.Plan, s *plan.Step) { s.Result.Live.ResourceVersion = "7" }, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{objects: objects{in("Secret/a", fixture.Changed, fixture.InConflict)}}.plan(t)
			s := p.Steps[0]
			hash, shared, object := p.Hash(), p.SharedHash(), plan.HashOf(s.Result)
			c.change(p, s)
			got := [3]bool{p.Hash() != hash, p.SharedHash() != shared, plan.HashOf(s.Result) != object}
			if got != [3]bool{c.hash, c.shared, c.object} {
				t.Errorf("Hash, SharedHash and HashOf have changed: %v", got)
			}
		})
	}
}
