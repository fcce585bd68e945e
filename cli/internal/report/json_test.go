package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// Scripts rely on these keys, and on empty lists being [] and not null.
func TestJSON(t *testing.T) {
	snapshot := &engine.Snapshot{Apps: []*engine.App{syncedApp("shop", web(replicas(5, 2, engine.FateRevert, engine.Owner{Manager: "kubectl"})))}}
	snapshot.Apps[0].Phases.Read.Problem = fault.New(fault.Read, fault.Network, "Wait.", "down")
	snapshot.Apps[0].Pause = &engine.Hold{By: "ops", Since: time.Date(2027, 1, 5, 4, 0, 0, 999, time.FixedZone("", 3600))}
	results := map[engine.AppID]SyncResult{shop: {Err: errors.New("no")}}
	for name, c := range map[string]struct {
		print      func(*Printer) error
		has, lacks string
	}{
		"status names the app":   {func(p *Printer) error { return StatusJSON(p, snapshot) }, `{"apps":[{"name":"shop","namespace":"store","context":"prod","driver":"reconsole"`, `"resources"`},
		"phases":                 {func(p *Printer) error { return StatusJSON(p, snapshot) }, `"observe":{"ok":true},"read":{"ok":false,"cause":"network","message":"down","remedy":"Wait."}`, `"errors"`},
		"times are UTC, or null": {func(p *Printer) error { return StatusJSON(p, snapshot) }, `"since":"2027-01-05T03:00:00Z","until":null`, ""},
		"a field":                {func(p *Printer) error { return DiffJSON(p, snapshot, nil) }, `{"path":".spec.replicas","live":5,"desired":2,"owners":["kubectl"],`, `"origin"`},
		"a field's origin": {func(p *Printer) error {
			return DiffJSON(p, snapshot, Origins{{shop, webID, ".spec.replicas"}: {File: "a.yaml", Line: 3}})
		}, `"origin":{"file":"a.yaml","line":3}`, ""},
		"a failed sync":             {func(p *Printer) error { return SyncJSON(p, snapshot, results, false) }, `"result":{"summary":"","error":{"cause":"other","message":"no","remedy":""},"steps":[]}`, `"resources"`},
		"a dry run has no result":   {func(p *Printer) error { return SyncJSON(p, snapshot, results, true) }, `"resources":[`, `"result"`},
		"a failure before any app":  {func(p *Printer) error { return ProblemsJSON(p, []*engine.Problem{{Cause: fault.Other}}) }, `{"apps":[],"errors":[{"cause":"other"`, ""},
		"no history":                {func(p *Printer) error { return HistoryJSON(p, nil) }, `{"history":[]}`, ""},
		"no differences":            {func(p *Printer) error { return ComparisonJSON(p, nil) }, `{"differences":[]}`, ""},
		"no timeline":               {func(p *Printer) error { return TimelineJSON(p, &engine.Timeline{}) }, `{"timeline":[]}`, ""},
		"no events":                 {func(p *Printer) error { return EventsJSON(p, nil) }, `{"events":[]}`, ""},
		"a rule without matches":    {func(p *Printer) error { return RulesJSON(p, rules) }, `"source":"record","matches":[],"hint":"Check the group."`, ""},
		"a leaf of a tree":          {func(p *Printer) error { return TreeJSON(p, pod) }, `"error":null,"children":[]}`, ""},
		"one manager's fields":      {func(p *Printer) error { return OwnersJSON(p, ownership, "b") }, `"fields":[{"path":".two","value":2,`, ".one"},
		"no manifests":              {func(p *Printer) error { return ManifestsJSON(p, nil) }, `{"apiVersion":"v1","items":[],"kind":"List"}`, ""},
		"control characters escape": {func(p *Printer) error { return LogLineJSON(p, engine.LogLine{Text: "<\x1b\x7f\u009b"}) }, `"text":"<\u001b\u007f\u009b"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var out, compact bytes.Buffer
			if err := errors.Join(c.print(NewPrinter(&out)), json.Compact(&compact, out.Bytes())); err != nil {
				t.Fatal(err)
			}
			if got := compact.String(); !strings.Contains(got, c.has) || c.lacks != "" && strings.Contains(got, c.lacks) {
				t.Errorf("printed %s\nwant %s in it, and not %s", got, c.has, c.lacks)
			}
		})
	}
}
