package apply

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/sources"
)

var (
	now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

	kept, added, dropped = kinds.ConfigMap.Key("shop", "kept"), kinds.ConfigMap.Key("shop", "added"), kinds.ConfigMap.Key("shop", "dropped")

	autoSync = plan.Options{By: "auto-sync", Automatic: true, Changes: true}
	selfHeal = plan.Options{By: "self-heal", Automatic: true, Reverts: true}
	byHand   = plan.Options{By: "ana", Changes: true, Reverts: true}
	partial  = plan.Options{By: "ana", Changes: true, Reverts: true, Only: []cluster.Key{added}}
)

type edit func(*record.Record)

// atFirst is the record after a sync of the revision r1, with some edits. Any of them may be nil.
func atFirst(edits ...edit) *record.Record {
	r := &record.Record{LastAttempted: "r1", LastApplied: "r1", Inventory: map[cluster.Key]record.Item{kept: {Digest: "first"}, dropped: {Digest: "first"}}}
	for _, edit := range edits {
		if edit != nil {
			edit(r)
		}
	}
	return r
}

// ofSecond plans the revision r2, which adds one object and drops another.
func ofSecond(options plan.Options, steps ...api.Step) *plan.Plan {
	p := &plan.Plan{Options: options, Inputs: compare.Inputs{Record: atFirst(), Desired: &desired.State{
		Render: &desired.Render{Revision: "r2", Head: "r2", Rendered: &sources.Rendered{}},
		ByKey:  map[cluster.Key]*desired.Manifest{kept: {}, added: {}},
	}}}
	for _, s := range steps {
		p.Steps = append(p.Steps, &plan.Step{Step: s})
	}
	return p
}

func TestTheRecordAtTheStartOfASync(t *testing.T) {
	create, heal := api.Step{Object: added, Action: api.Create}, api.Step{Object: kept, Action: api.Update}
	hook := api.Step{Object: kinds.Key(kinds.Job, "shop", "migrate"), Action: api.Create, Hook: true}
	attempted := func(r *record.Record) {
		r.LastAttempted, r.Inventory[added], r.Inventory[dropped] = "r2", record.Item{}, record.Item{Digest: "first", Retired: true}
	}
	asking := func(options plan.Options, version string) *plan.Plan {
		p := ofSecond(options, create)
		p.Desired.Lookups = &desired.Lookups{Answers: map[string]string{"version": version}}
		return p
	}
	answered := func(version string) edit {
		return func(r *record.Record) { r.Answers = map[string]string{"version": version} }
	}
	paused := func(r *record.Record) { r.Serial++ }
	newRule := func(r *record.Record) { r.Rules = []ignore.Rule{{Kind: "ConfigMap"}} }
	first := ofSecond(autoSync, create, hook)
	first.Record, first.Installing = record.None, true
	for name, row := range map[string]struct {
		plan *plan.Plan
		// since is what has happened to the record after the plan was made.
		since   edit
		missing bool
		want    edit
		err     error
	}{
		"new objects are listed and dropped ones retired": {plan: ofSecond(autoSync, create, api.Step{Object: dropped, Action: api.Prune}), want: attempted},
		"a retry is marked as running too":                {plan: ofSecond(autoSync, create), since: attempted},
		"a heal needs no write":                           {plan: ofSecond(selfHeal, heal), err: store.ErrUnchanged},
		"it leaves an object's return to a sync, which stores the digest": {plan: ofSecond(selfHeal, heal), err: store.ErrUnchanged,
			since: func(r *record.Record) { r.Inventory[kept] = record.Item{Digest: "first", Retired: true} }},
		"a sync lifts a cancel": {plan: ofSecond(byHand, create), since: func(r *record.Record) { r.LastCancel = &record.Cancel{} },
			want: func(r *record.Record) { attempted(r); r.LastCancel = nil }},
		"what is lost under the same answers is dropped": {plan: asking(autoSync, "1"), since: answered("1"), want: attempted},
		"what is lost under others is doubted": {plan: asking(autoSync, "2"), since: answered("1"),
			want: func(r *record.Record) {
				attempted(r)
				answered("2")(r)
				r.Inventory[dropped] = record.Item{Digest: "first", Retired: true, Doubted: true}
			}},
		"one object under other answers makes them unknown": {plan: asking(partial, "2"), since: answered("1"),
			want: func(r *record.Record) { answered("mixed")(r); r.Inventory[added] = record.Item{} }},
		"a sync of one object lists that alone":     {plan: ofSecond(partial, create), want: func(r *record.Record) { r.Inventory[added] = record.Item{} }},
		"a first sync with hooks is marked as such": {plan: first, missing: true, want: func(r *record.Record) { attempted(r); r.Unfinished, r.Installing = true, true }},
		"an object that returns counts as new": {plan: ofSecond(autoSync), since: func(r *record.Record) { r.Inventory[kept] = record.Item{Digest: "first", Retired: true} },
			want: func(r *record.Record) { attempted(r); r.Inventory[kept] = record.Item{} }},

		"a pause that came after the plan stops the loop": {plan: ofSecond(selfHeal, heal), since: paused, err: ErrHeldBack},
		"it does not stop a person":                       {plan: ofSecond(byHand, create), since: paused, want: attempted},
		"a new ignore rule stops a person too":            {plan: ofSecond(byHand, create), since: newRule, err: ErrHeldBack},
		"the loop does not make a deleted record again":   {plan: ofSecond(autoSync, create), missing: true, err: ErrHeldBack},
		"nor does it write an app that needs a person":    {plan: ofSecond(autoSync, create), since: func(r *record.Record) { r.NeedsSync = true }, err: ErrHeldBack},
		"a person's sync lets the loop go on": {plan: ofSecond(byHand), since: func(r *record.Record) { attempted(r); r.NeedsSync, r.YieldUntil = true, now },
			want: func(r *record.Record) { r.NeedsSync, r.YieldUntil = false, time.Time{} }},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := atFirst(row.since), atFirst(row.since, row.want)
			if row.err == nil {
				want.Running = &record.Running{Revision: "r2", By: row.plan.By, Since: now, Partial: row.plan.Only != nil}
			}
			if err := begin(row.plan, got, !row.missing, now); !errors.Is(err, row.err) || !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v, %v\nwant %+v, %v", got, err, want, row.err)
			}
		})
	}
}

func TestTheRecordAtTheEndOfASync(t *testing.T) {
	entry := func(by, result, detail string) edit {
		return func(r *record.Record) {
			r.History = append(r.History, record.Entry{Revision: "r2", By: by, Time: now, Result: result, Detail: detail})
		}
	}
	applied := func(r *record.Record) { r.LastApplied, r.Unfinished, r.Installing = "r2", false, false }
	installing := func(r *record.Record) { r.Unfinished, r.Installing = true, true }
	listed := func(r *record.Record) { r.Inventory[added] = record.Item{Digest: "second"} }
	rolledBackFrom := func(head string) edit {
		return func(r *record.Record) { r.Rollback = &record.Rollback{From: head, To: "r0", By: "bo"} }
	}
	written, refused := map[cluster.Key]string{added: "second"}, errors.New("refused")
	for name, row := range map[string]struct {
		options plan.Options
		before  edit
		outcome outcome
		// want is empty if no write is needed.
		want []edit
	}{
		"a success applies the revision": {autoSync, installing, outcome{digests: written, gone: []cluster.Key{dropped}, applied: true},
			[]edit{listed, func(r *record.Record) { delete(r.Inventory, dropped) }, applied, entry("auto-sync", "Succeeded", "")}},
		"a failure keeps what was written, and its hooks unfinished": {autoSync, installing, outcome{digests: written, failure: refused}, []edit{listed, entry("auto-sync", "Failed", "refused")}},
		"a conflict is a failure, but the revision is applied":       {byHand, nil, outcome{failure: refused, applied: true}, []edit{applied, entry("ana", "Failed", "refused")}},
		"a cancel keeps the loop from running the hooks again": {byHand, installing, outcome{failure: ErrCancelled},
			[]edit{func(r *record.Record) { r.Unfinished = false }, entry("ana", "Failed", ErrCancelled.Error())}},
		"a halt keeps what was written, and is no entry": {autoSync, installing, outcome{digests: written, failure: ErrSuperseded}, []edit{listed}},
		"a person's sync that is halted is one":          {byHand, nil, outcome{failure: ErrSuperseded}, []edit{entry("ana", "Failed", ErrSuperseded.Error())}},
		"so is any whose process ends":                   {autoSync, nil, outcome{failure: context.Canceled}, []edit{entry("auto-sync", "Failed", record.CutShort)}},
		"the loop's failure does not replace a person's": {autoSync, entry("ana", "Failed", record.CutShort), outcome{failure: refused}, []edit{entry("auto-sync", "Failed", "refused")}},
		"even a halted sync is no longer running": {autoSync, func(r *record.Record) { r.Running = &record.Running{} }, outcome{failure: ErrHeldBack},
			[]edit{func(r *record.Record) { r.Running = nil }}},
		"a sync of one object applies no revision":         {partial, nil, outcome{digests: written, applied: true}, []edit{listed}},
		"a heal needs no write":                            {selfHeal, nil, outcome{applied: true}, nil},
		"the loop's second sync of a revision is no entry": {autoSync, entry("ana", "Succeeded", ""), outcome{applied: true}, []edit{applied}},
		"a person's second sync is one":                    {byHand, entry("ana", "Succeeded", ""), outcome{applied: true}, []edit{applied, entry("ana", "Succeeded", "")}},
		"so is a success after a failure":                  {autoSync, entry("auto-sync", "Failed", "refused"), outcome{applied: true}, []edit{applied, entry("auto-sync", "Succeeded", "")}},
		"a rollback is entered under its author":           {autoSync, rolledBackFrom("r2"), outcome{applied: true}, []edit{applied, entry("bo", "RolledBack", "")}},
		"a newer revision ends a rollback": {autoSync, rolledBackFrom("r1"), outcome{applied: true},
			[]edit{applied, func(r *record.Record) { r.Rollback = nil }, entry("auto-sync", "Succeeded", "")}},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := atFirst(row.before), atFirst(append([]edit{row.before}, row.want...)...)
			row.outcome.at = now
			if changed := end(ofSecond(row.options), got, row.outcome); changed != (row.want != nil) || !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v, changed %v\nwant %+v", got, changed, want)
			}
		})
	}
}

func TestASyncRecordsItsCommit(t *testing.T) {
	p, r := ofSecond(autoSync), atFirst()
	p.Desired.Rendered.LastChange = &sources.Commit{Hash: "r2", Author: "bo", Subject: "Raise the limit", Time: now}
	end(p, r, outcome{applied: true, at: now})
	if entry := r.History[0]; entry.Author != "bo" || entry.Message != "Raise the limit" || len(r.Journal) != 1 || r.Journal[0].Text != "r2 Raise the limit" {
		t.Errorf("the history has %+v, and the journal %+v", r.History, r.Journal)
	}
}

func TestAChangedHookIsRecordedOnlyByASyncThatRunsTheHooks(t *testing.T) {
	for name, paused := range map[string][]record.ObjectHold{"it runs": nil, "it waits for a paused change": {{Object: fixture.Key("ConfigMap/a")}}} {
		stored := record.Record{LastAttempted: "r1", LastApplied: "r1", Hooks: map[string]string{"Job/shop/h": "earlier"}, ObjectPauses: paused}
		inputs, results := fixture.Compared(t, definition.App{}, stored,
			fixture.InSource("Job/h hook=PreSync"), fixture.InSource("ConfigMap/a", fixture.Changed), fixture.Dropped("ConfigMap/old"))
		p, r := plan.Build(inputs, autoSync, []*compare.Result{results.Of(fixture.Key("ConfigMap/old"))}, results), inputs.Record.Clone()
		end(p, r, outcome{applied: true})
		if ran, recorded := len(p.Steps) > 0, len(inputs.Desired.ChangedHooks(r)) == 0; !p.Due || ran != (paused == nil) || recorded != ran {
			t.Errorf("%s: due is %t, ran %t, and recorded %t", name, p.Due, ran, recorded)
		}
	}
}
