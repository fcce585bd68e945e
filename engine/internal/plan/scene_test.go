package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

type (
	objects = []fixture.Object
	list    = []string
)

var (
	in, dropped = fixture.InSource, fixture.Dropped

	// The syncs that the loop starts.
	auto        = plan.Options{Automatic: true, Changes: true, Reverts: true, Prune: true}
	changesOnly = plan.Options{Automatic: true, Changes: true}
	heal        = plan.Options{Automatic: true, Reverts: true}
	// The syncs that a person starts.
	byHand  = plan.Options{}
	pruning = plan.Options{Prune: true}

	hold = &record.Hold{By: "ann", Reason: "hotfix"}
	// The records of an app that is at the source's revision, and at the one before.
	current = record.Record{LastAttempted: fixture.Revision, LastApplied: fixture.Revision}
	behind  = record.Record{LastAttempted: "1111111", LastApplied: "1111111"}
)

func only(options plan.Options, references ...string) plan.Options {
	for _, reference := range references {
		options.Only = append(options.Only, fixture.Key(reference))
	}
	return options
}

func pausing(reference string) record.Record {
	return record.Record{ObjectPauses: []record.ObjectHold{{Object: fixture.Key(reference), Hold: *hold}}}
}

// scene is an app, and the sync that is planned for it.
type scene struct {
	options plan.Options
	objects objects
	def     definition.App
	record  record.Record
	// heldBack is an object that the loop may not touch now.
	heldBack string
}

func (s scene) plan(t *testing.T) *plan.Plan {
	t.Helper()
	inputs, results := fixture.Compared(t, s.def, s.record, s.objects...)
	candidates := slices.DeleteFunc(results.Differing(), func(r *compare.Result) bool { return fixture.Reference(r.Key) == s.heldBack })
	if s.options.Automatic {
		return plan.Build(inputs, s.options, candidates, results)
	}
	return plan.ByHand(inputs, s.options, candidates, results)
}

// spell gives the steps on one line. A bar begins a new group, and a question mark follows a step that needs a yes.
func spell(p *plan.Plan) string {
	var line strings.Builder
	for i, s := range p.Steps {
		if i > 0 && s.Group() == p.Steps[i-1].Group() {
			line.WriteString(", ")
		} else if i > 0 {
			line.WriteString(" | ")
		}
		if s.Stage != desired.Sync {
			line.WriteString(s.Stage + " ")
		}
		verb := string(s.Action)
		if s.Hook {
			verb = "hook"
		}
		line.WriteString(verb + " " + fixture.Reference(s.Object))
		if s.Confirmation != "" {
			line.WriteString("?")
		}
	}
	return line.String()
}

func wantSteps(t *testing.T, p *plan.Plan, want string) {
	t.Helper()
	if got := spell(p); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func references(results []*compare.Result) string {
	var names list
	for _, r := range results {
		names = append(names, fixture.Reference(r.Key))
	}
	return strings.Join(names, ", ")
}
