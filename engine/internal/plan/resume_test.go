package plan_test

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestResume(t *testing.T) {
	const everything = "update ConfigMap/changed, create ConfigMap/deleted, update ConfigMap/edited | prune ConfigMap/old"
	full, noHeal := definition.App{AutoSync: true, SelfHeal: true, Prune: true}, definition.App{AutoSync: true}
	drifted := objects{in("ConfigMap/changed", fixture.Changed), in("ConfigMap/deleted", fixture.Deleted), in("ConfigMap/edited", fixture.Edited), dropped("ConfigMap/old")}
	edited, selfHeal := fixture.Key("ConfigMap/edited"), record.Scope{SelfHealOnly: true}
	paused, off := record.Record{Pause: hold}, record.Record{SelfHealOff: hold}
	for name, c := range map[string]struct {
		def           definition.App
		record        record.Record
		scope         record.Scope
		objects       objects
		heldElsewhere bool
		want          string
		reverted      int
		unknown       fault.Cause
	}{
		"ending a pause writes all that differs":  {def: full, record: paused, objects: drifted, want: everything, reverted: 2},
		"without self-heal it reverts nothing":    {def: noHeal, record: paused, objects: drifted, want: "update ConfigMap/changed"},
		"without auto-sync it writes nothing":     {record: paused, objects: drifted},
		"unless the record's definition has that": {record: record.Record{Pause: hold, Definition: &full}, objects: drifted, want: everything, reverted: 2},
		"the holder's own definition counts":      {def: noHeal, record: record.Record{Pause: hold, Definition: &full}, objects: drifted, want: "update ConfigMap/changed"},
		"a follower's does not":                   {def: noHeal, record: record.Record{Pause: hold, Definition: &full}, heldElsewhere: true, objects: drifted, want: everything, reverted: 2},
		"self-heal off outlasts the pause":        {def: full, record: record.Record{Pause: hold, SelfHealOff: hold}, objects: drifted, want: "update ConfigMap/changed | prune ConfigMap/old"},
		"an object's pause outlasts the app's":    {def: full, record: pausing("ConfigMap/edited"), objects: drifted[2:3]},
		"ending an object's pause writes only it": {def: full, record: pausing("ConfigMap/edited"), scope: record.Scope{Object: &edited}, objects: drifted, want: "update ConfigMap/edited", reverted: 1},
		"switching self-heal on only reverts":     {def: full, record: off, scope: selfHeal, objects: drifted, want: "create ConfigMap/deleted, update ConfigMap/edited", reverted: 2},
		"under a pause it writes nothing":         {def: full, record: record.Record{Pause: hold, SelfHealOff: hold}, scope: selfHeal, objects: drifted},
		"an unreadable object makes it unknown":   {def: full, record: paused, objects: objects{in("ConfigMap/a", fixture.Unreadable)}, unknown: fault.RBAC},
		"so does a revert that is refused now":    {def: full, record: off, scope: selfHeal, objects: objects{in("ConfigMap/a", fixture.Edited, fixture.Refused)}, unknown: fault.Admission},
		"so does a refused creation":              {def: full, record: off, scope: selfHeal, objects: objects{in("ConfigMap/a", fixture.Deleted, fixture.Refused)}, unknown: fault.Admission},
		"so does a revert that means deleting":    {def: full, record: off, scope: selfHeal, objects: objects{in("Job/a", fixture.Edited, fixture.Recreate)}, unknown: fault.Immutable},
		"a refused change does not":               {def: full, record: off, scope: selfHeal, objects: objects{in("ConfigMap/a", fixture.Changed, fixture.Refused)}},
	} {
		t.Run(name, func(t *testing.T) {
			inputs, results := fixture.Compared(t, c.def, c.record, c.objects...)
			holds := len(inputs.Record.Scopes())
			p, unknown := plan.Resume(inputs, c.scope, results.Differing(), c.heldElsewhere)
			if len(inputs.Record.Scopes()) != holds {
				t.Error("planning has ended the hold")
			}
			if unknown != nil || c.unknown != "" {
				if unknown == nil || unknown.Cause != c.unknown {
					t.Errorf("got %+v, want the cause %q", unknown, c.unknown)
				}
			} else if wantSteps(t, p, c.want); p.Reverted() != c.reverted {
				t.Errorf("it reverts %d objects", p.Reverted())
			}
		})
	}
}

func TestHeldHotfixes(t *testing.T) {
	patched := fixture.Differs(fixture.Field(diff.Change, "data.patched", "reconsole-patch:ann"))
	all := objects{in("Job/h hook=PreSync"), in("ConfigMap/a", fixture.Changed, fixture.Edited, patched), in("ConfigMap/b", fixture.Deleted), in("ConfigMap/c", fixture.Changed), in("ConfigMap/d", fixture.New)}
	both := list{"ConfigMap/a .data.edited, .data.patched", "the deletion of ConfigMap/b"}
	for name, c := range map[string]struct {
		record record.Record
		want   list
	}{
		"none without a hold":           {current, nil},
		"all under a pause":             {record.Record{Pause: hold}, both},
		"all while self-heal is off":    {record.Record{SelfHealOff: hold}, both},
		"only those of a paused object": {pausing("ConfigMap/b"), both[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			if got := (scene{objects: all, record: c.record}).plan(t).HeldHotfixes(); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
