package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	earlier, later = now.Add(-time.Second), now.Add(time.Second)
	// fromCache is the start of a read in which a cached revision stood in for the server.
	fromCache = time.Time{}
)

func TestRevisionBehind(t *testing.T) {
	for name, row := range map[string]struct {
		attempted string
		barrier   Barrier
		read      time.Time
		want      bool
	}{
		"an app that was never synced cannot be":         {"", BarrierAt(now), fromCache, false},
		"nor can the revision that was attempted last":   {"ours", BarrierAt(now), fromCache, false},
		"another may be, if it was read before":          {"theirs", BarrierAt(now), earlier, true},
		"or if it came from the cache":                   {"theirs", Barrier{}, fromCache, true},
		"a read that began after the attempt is trusted": {"theirs", BarrierAt(now), later, false},
		"so is one in the same tick of the clock":        {"theirs", BarrierAt(now), now, false},
		"without a barrier, any real read is trusted":    {"theirs", Barrier{}, earlier, false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := RevisionBehind(&record.Record{LastAttempted: row.attempted}, "ours", row.barrier, row.read); got != row.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestDefinesAnew(t *testing.T) {
	stored := func(def *definition.App, digest string) *record.Record {
		return &record.Record{Definition: def, Inventory: map[cluster.Key]record.Item{key("a"): {Digest: digest}}}
	}
	plain, withValues := definition.App{Name: "shop"}, definition.App{Name: "shop", Incomplete: true}
	for name, row := range map[string]struct {
		before, now *record.Record
		want        bool
	}{
		"a first record does":                    {record.None, stored(&plain, "first"), true},
		"another definition does":                {stored(&plain, "first"), stored(&definition.App{Name: "shop", Prune: true}, "first"), true},
		"a deleted record does not":              {stored(&plain, "first"), record.None, false},
		"a sync of the same definition does not": {stored(&definition.App{Name: "shop"}, "first"), stored(&plain, "second"), false},
		"it may, if inline values were left out": {stored(&withValues, "first"), stored(&withValues, "second"), true},
		"but not if it has applied nothing new":  {stored(&withValues, "first"), stored(&withValues, "first"), false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := DefinesAnew(row.before, row.now); got != row.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestReviewOfARival(t *testing.T) {
	ours, other := given{}.state().Definition, &definition.App{Name: "shop"}
	inlineValues := func(s *State) { s.Definition.Incomplete = true }
	oursWithValues := given{inlineValues}.state().Definition
	const ahead, undecided, over = "ahead", "undecided", "over"
	for name, row := range map[string]struct {
		rival Rival
		given given
		read  time.Time
		want  string
	}{
		"no rival stays none":                              {Rival{}, given{}, later, over},
		"our own definition is no rival":                   {Rival{Stored: ours}, given{}, fromCache, over},
		"another is ahead until upstream has been asked":   {Rival{Stored: other}, given{}, later, ahead},
		"a read from before that proves nothing":           {Rival{Stored: other, Barrier: BarrierAt(now)}, given{}, earlier, ahead},
		"nor does one from the cache":                      {Rival{Stored: other, Barrier: BarrierAt(now)}, given{}, fromCache, ahead},
		"a later read confirms ours":                       {Rival{Stored: other, Barrier: BarrierAt(now), MayBeNewer: true}, given{}, later, over},
		"inline values cannot be compared before a render": {Rival{Stored: oursWithValues, MayBeNewer: true}, given{inlineValues, neverRead}, earlier, undecided},
		"they are ours if we render what was applied":      {Rival{Stored: oursWithValues}, given{inlineValues}, earlier, over},
		"they may be newer if we render something else":    {Rival{Stored: oursWithValues}, given{inlineValues, changedInSource("a")}, earlier, ahead},
	} {
		t.Run(name, func(t *testing.T) {
			expected := row.rival
			if expected.MayBeNewer = row.want == ahead; row.want == over {
				expected = Rival{}
			}
			if got := row.rival.Review(row.given.state().Inputs, row.read); got != expected {
				t.Errorf("got %+v, want it %s", got, row.want)
			}
		})
	}
}

func TestAPersonsSyncFromWhatMayBeOld(t *testing.T) {
	asked := Rival{MayBeNewer: true, Barrier: BarrierAt(now)}
	for name, row := range map[string]struct {
		sourceDown, revisionBehind, upstreamDown bool
		rival                                    Rival
		warning, refusal                         string
	}{
		"a source that answers is believed":                {revisionBehind: true},
		"the cached revision is fine if it is the newest":  {sourceDown: true},
		"it is refused if it may be older":                 {sourceDown: true, revisionBehind: true, refusal: "no route; the cached revision r1 may be older than r2"},
		"a cached definition is fine without a rival":      {upstreamDown: true},
		"it is refused if another was synced":              {upstreamDown: true, rival: asked, refusal: "source that is down"},
		"while upstream is read again, there is a warning": {rival: asked, warning: "may be older"},
		"there is none before upstream has been asked":     {rival: Rival{MayBeNewer: true}},
	} {
		t.Run(name, func(t *testing.T) {
			in, outage := given{attempted("r2")}.state().Inputs, fault.New(fault.Read, fault.Network, "", "no route")
			if row.sourceDown {
				in.Desired.Rendered.Stale = outage
			}
			warnings, err := CheckCurrent(api.AppID{Name: "shop"}, &plan.Plan{Inputs: in}, row.revisionBehind, row.rival, row.upstreamDown)
			refusal := ""
			if err != nil {
				refusal = err.Error()
			}
			if !says(strings.Join(warnings, "\n"), row.warning) || !says(refusal, row.refusal) {
				t.Errorf("warned %q, refused with %q", warnings, refusal)
			}
			if outage.Message != "no route" {
				t.Errorf("the render's own problem was changed to %q", outage.Message)
			}
		})
	}
}
