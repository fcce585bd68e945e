package policy

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// want is a Decision in short. Whatever a row leaves out must be absent from the decision too.
type want struct {
	step Step
	// of is what the step is about. For Apply it is who applies, and then the plan's objects in order.
	of string
	// waiting is a part of the reason.
	waiting string
	again   time.Duration
}

type decisions []struct {
	name  string
	given given
	want  want
}

func (rows decisions) check(t *testing.T) {
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			d := Decide(row.given.state(), now)
			got := want{step: d.Step, of: subjectOf(d), waiting: d.Waiting}
			if row.want.waiting != "" && strings.Contains(d.Waiting, row.want.waiting) {
				got.waiting = row.want.waiting
			}
			if !d.Again.IsZero() {
				got.again = d.Again.Sub(now)
			}
			if got != row.want {
				t.Errorf("got  %v\nwant %v", got, row.want)
			}
		})
	}
}

func (w want) String() string {
	return fmt.Sprintf("%s %q, waiting %q, again in %s", w.step, w.of, w.waiting, w.again)
}

func subjectOf(d Decision) string {
	var words []string
	if d.Step == EndHold {
		words = append(words, d.Scope.Name("shop"))
	}
	if d.Plan != nil {
		words = append(words, d.Plan.By)
		for _, s := range d.Plan.Steps {
			words = append(words, s.Object.Name)
		}
	}
	for _, key := range d.LookedUp {
		words = append(words, key.Name)
	}
	return strings.Join(words, " ")
}

var idle = want{step: Idle}

func applies(of string) want          { return want{step: Apply, of: of} }
func idleFor(wait time.Duration) want { return want{step: Idle, again: wait} }
func waits(reason string) want        { return want{step: Idle, waiting: reason} }
func ends(scope record.Scope) want    { return want{step: EndHold, of: scope.Name("shop")} }

func TestWhatComesBeforeAnyWrite(t *testing.T) {
	drift := editedByHand("a")
	decisions{
		{"an app in sync needs nothing", given{}, idle},
		{"an app with no definition and no record is dropped", given{gone, neverRead}, want{step: Drop}},
		{"it is not dropped before its last read has been compared", given{gone, unsettled}, idle},
		{"nothing is written from a read that has not been compared", given{drift, unsettled}, idle},
		{"nothing is written while a problem forbids it", given{drift, unusable}, idle},
		{"nothing is written if the source has never been read", given{neverRead}, idle},
		{"nothing is written for an app without auto-sync", given{changedInSource("a"), manual, unheld}, idle},

		{"a first sync waits for a person", given{changedInSource("a"), noRecord}, waits("confirm a first sync")},
		{"a record that has only a pause is no first sync", given{changedInSource("a"), attempted("")}, waits("confirm a first sync")},
		{"a runner makes its first sync unasked, with no takeover before it", given{changedInSource("a"), noRecord, headless}, applies("auto-sync a")},
		{"a deleted record stops a runner too", given{drift, noRecord, headless, func(s *State) { s.Gate.RecordLost = true }}, waits("record was deleted")},
		{"so does the record that was made in its place", given{drift, func(s *State) { s.Record.NeedsSync = true }}, waits("record was deleted")},
		{"a cached revision that may be old is not applied", given{changedInSource("a"), func(s *State) { s.Gate.SourceBehind = true }}, waits("source is down")},
		{"nor is a definition that may be old", given{changedInSource("a"), redefined, func(s *State) { s.Gate.DefinitionBehind = true }}, waits("another definition")},
	}.check(t)
}

func TestWhileASyncRuns(t *testing.T) {
	decisions{
		{"no other starts", given{running(AutomaticSync), editedByHand("a"), requested, borrowed}, idle},
		{"the app is not released", given{running(ManualSync), manual}, idle},
		{"a pause is acknowledged during a person's sync", given{running(ManualSync), instructed}, want{step: Acknowledge}},
		{"but only once an automatic sync has stopped", given{running(AutomaticSync), instructed}, idle},
		{"a cancel is not acknowledged before the sync has ended", given{running(ManualSync), cancelled}, idle},
		{"nor is a pause that follows the cancel", given{running(ManualSync), cancelled, instructed}, idle},
		{"only the holder acknowledges", given{running(ManualSync), instructed, unheld}, idle},
	}.check(t)
}

func TestWhoHoldsTheApp(t *testing.T) {
	drift := editedByHand("a")
	decisions{
		{"an app without auto-sync is released", given{manual}, want{step: Release}},
		{"an app that another process holds is never written", given{drift, heldElsewhere}, want{step: AskForShare}},
		{"an app without a live holder is taken over before it is written", given{drift, unheld}, want{step: TakeOver}},
		{"a process that could not write the app does not take it over", given{unheld, unusable}, idle},
		{"nor does it ask for it", given{heldElsewhere, unusable}, idle},
		{"a new holder checks the source before all else", given{handedOver, drift, instructed, requested}, want{step: CatchUp}},
		{"a change of the record is acknowledged before the next write", given{instructed, drift}, want{step: HandOver}},
		{"it is acknowledged even while the source hangs", given{instructed, unsettled, neverRead}, want{step: HandOver}},
		{"a process that asks for the app gets it", given{borrowed, drift, requested}, want{step: HandOver}},
		{"a request comes before a heal", given{requested, drift}, want{step: ServeRequest}},
		{"a request is served while the app is paused", given{requested, hold(pause, forever)}, want{step: ServeRequest}},
		{"a request gets its answer although the app is broken", given{requested, unusable}, want{step: ServeRequest}},
		{"a request waits until the newest read has been compared", given{requested, unsettled}, idle},
		{"a request is served once", given{answered, drift}, applies("self-heal a")},
		{"a request is left to the holder", given{requested, heldElsewhere}, want{step: AskForShare}},
		{"a changed definition is stored without a sync", given{redefined}, want{step: StoreDefinition}},
		{"it is stored while the app is paused", given{redefined, hold(pause, forever)}, want{step: StoreDefinition}},
	}.check(t)
}

func TestSyncsAndHeals(t *testing.T) {
	decisions{
		{"a change in the source is synced", given{changedInSource("a")}, applies("auto-sync a")},
		{"a change by hand is healed", given{editedByHand("a")}, applies("self-heal a")},
		{"so is a deletion by hand", given{deletedByHand("a")}, applies("self-heal a")},
		{"a sync also reverts changes by hand", given{changedInSource("a"), editedByHand("b")}, applies("auto-sync a b")},
		{"without self-heal, drift stays", given{editedByHand("a"), deletedByHand("b"), noSelfHeal}, idle},
		{"without self-heal, a sync writes around drift", given{changedInSource("a"), editedByHand("b"), noSelfHeal}, applies("auto-sync a")},
		{"a revision that changes no object starts no sync", given{newRevision}, idle},
		{"a sync runs hooks", given{changedInSource("a"), withHook}, applies("auto-sync migrate a")},
		{"a heal runs none", given{editedByHand("a"), withHook}, applies("self-heal a")},
		{"a result of an earlier manifest is not written", given{changedInSource("a", ofOldManifest)}, idle},
		{"the loop gives way to a person's sync that is about to begin", given{editedByHand("a"), yielding(time.Second)}, idleFor(time.Second)},
		{"but not for ever", given{editedByHand("a"), yielding(0)}, applies("self-heal a")},
	}.check(t)
}

func TestAHookThatSharesAGeneratedValue(t *testing.T) {
	split, change := generatesASecret("migrate"), changedInSource("a")
	decisions{
		{"the sync is left to a person while the Secret keeps an older one", given{withHook, split, change}, waits("would not fit those that Secret/shop/login keeps")},
		{"heals go on", given{withHook, split, change, editedByHand("b")}, want{step: Apply, of: "self-heal b", waiting: "would not fit"}},
		{"nothing waits if no hook is to run", given{withHook, split}, idle},
		{"nor for a hook that has no part of it", given{withHook, generatesASecret("b"), change}, applies("auto-sync migrate a")},
	}.check(t)
}

func TestHolds(t *testing.T) {
	drift := editedByHand("a")
	decisions{
		{"a paused app plans nothing", given{hold(pause, forever), drift, changedInSource("b"), dropped("old", time.Hour)}, idle},
		{"a pause that arrived just before the plan is acknowledged, with nothing planned", given{drift, hold(pause, forever), instructed}, want{step: HandOver}},
		{"a pause also keeps an unfinished sync from going on", given{hold(pause, forever), withHook, unfinished}, idle},
		{"a paused object is not healed, and the rest is", given{hold(pauseOf("a"), forever), drift, editedByHand("b")}, applies("self-heal b")},
		{"a paused object is not synced", given{hold(pauseOf("a"), forever), changedInSource("a"), changedInSource("b")}, applies("auto-sync b")},
		{"a paused object is not pruned", given{hold(pauseOf("old"), forever), dropped("old", time.Hour)}, idle},
		{"self-heal off keeps a hotfix", given{hold(selfHealOff, forever), drift}, idle},
		{"self-heal off lets a revision through", given{hold(selfHealOff, forever), drift, changedInSource("b")}, applies("auto-sync b")},

		{"the loop looks again when the first hold expires", given{hold(pause, time.Hour), hold(selfHealOff, time.Minute), hold(pauseOf("a"), 2*time.Hour)}, idleFor(time.Minute)},
		{"it does so for an app that it only shows, too", given{hold(pause, time.Hour), manual, unheld}, idleFor(time.Hour)},
		{"an expired pause ends if that writes nothing", given{hold(pause, expired)}, ends(pause)},
		{"an expired pause stays over a hotfix", given{hold(pause, expired), drift}, idle},
		{"an expired pause stays over a deletion by hand", given{hold(pause, expired), deletedByHand("a")}, idle},
		{"an expired pause stays over a new revision", given{hold(pause, expired), changedInSource("a")}, idle},
		{"an expired pause stays over a prune", given{hold(pause, expired), dropped("old", 0)}, idle},
		{"an expired pause stays while an object cannot be compared", given{hold(pause, expired), editedByHand("a", unreadable)}, idle},
		{"an adoption changes no value, so it does not keep a pause", given{hold(pause, expired), editedByHand("a", toAdopt)}, ends(pause)},
		{"an expired pause ends if another hold protects the hotfix", given{hold(pause, expired), hold(selfHealOff, forever), drift}, ends(pause)},
		{"self-heal stays off over a hotfix", given{hold(selfHealOff, expired), drift}, idle},
		{"self-heal comes back once the hotfix is gone", given{hold(selfHealOff, expired), changedInSource("a")}, ends(selfHealOff)},
		{"an object's expired pause stays over its hotfix", given{hold(pauseOf("a"), expired), drift}, idle},
		{"it ends whatever other objects do", given{hold(pauseOf("b"), expired), drift}, ends(pauseOf("b"))},
		{"ending a hold is left to the holder", given{hold(pause, expired), heldElsewhere}, want{step: AskForShare}},
		{"no hold ends while the source is down", given{hold(pause, expired), func(s *State) { s.Desired.Rendered.Stale = &fault.Error{} }}, idle},
		{"no hold ends while the app cannot be compared", given{hold(pause, expired), neverRead}, idle},
		{"a hold that could not be ended is tried again, and holds up no heal", given{hold(pauseOf("b"), expired), failedToEnd(pauseOf("b")), drift}, want{step: Apply, of: "self-heal a", again: backoff.First}},
		{"nor does it keep another hold from ending", given{hold(pause, expired), failedToEnd(pause), hold(selfHealOff, expired)}, want{step: EndHold, of: selfHealOff.Name("shop"), again: backoff.First}},
	}.check(t)
}

func TestWhenAPruneIsDue(t *testing.T) {
	const remoteGrace = 200 * time.Millisecond
	decisions{
		{"an object that the source has dropped is pruned", given{dropped("old", time.Second)}, applies("auto-sync old")},
		{"not if the policy has no prune", given{dropped("old", time.Second), noPrune}, idle},
		{"not if it needs a yes", given{dropped("old", time.Second, needsAYes)}, idle},
		{"a prune gives other apps a moment to see the same commit", given{dropped("old", 0)}, idleFor(remoteGrace)},
		{"the rest of the revision does not wait for that", given{dropped("old", 0), changedInSource("a")}, want{step: Apply, of: "auto-sync a", again: remoteGrace}},
		{"a file that is missing from a folder gets longer", given{dropped("old", time.Second), fromFolder}, idleFor(prune.LocalGrace - time.Second)},
		{"a prune waits while other apps are unread", given{dropped("old", 30*time.Second), othersUnread}, idleFor(remoteGrace)},
		{"a heal does not wait with it", given{dropped("old", 30*time.Second), othersUnread, editedByHand("a")}, want{step: Apply, of: "self-heal a", again: remoteGrace}},
		{"an app that is never read holds a prune up for one minute", given{dropped("old", time.Minute), othersUnread}, applies("auto-sync old")},
		{"what a paused object still names is not pruned", given{dropped("old", time.Hour), editedByHand("a", naming("old")), hold(pauseOf("a"), forever)}, idle},
		{"it is pruned after the write that ends its use", given{dropped("old", time.Hour), changedInSource("a", naming("old"))}, applies("auto-sync a old")},
	}.check(t)
}

func TestAPruneThatIsHeldBackSaysWhatNeedsTheObject(t *testing.T) {
	d := Decide(given{dropped("old", time.Hour), editedByHand("a", naming("old")), noSelfHeal}.state(), now)
	if got, want := d.HeldBack[key("old")], "is not pruned while "+key("a").String()+" .data.k names it"; d.Step != Idle || got != want {
		t.Errorf("%s, needed by %q, want %q", d.Step, got, want)
	}
}

func TestRetries(t *testing.T) {
	change := changedInSource("a")
	decisions{
		{"a failed sync waits for its turn", given{change, failed(1, time.Second)}, idleFor(time.Second)},
		{"then it runs again", given{change, failed(1, 0)}, applies("auto-sync a")},
		{"heals go on meanwhile", given{change, failed(1, time.Second), editedByHand("b")}, want{step: Apply, of: "self-heal b", again: time.Second}},
		{"by default there is no limit", given{change, failed(1000, 0)}, applies("auto-sync a")},
		{"a limit of one allows one retry", given{change, retryLimit(1), failed(1, 0)}, applies("auto-sync a")},
		{"and no second", given{change, retryLimit(1), failed(2, 0)}, idle},
		{"a limit of zero allows the first attempt", given{change, retryLimit(0)}, applies("auto-sync a")},
		{"heals go on past the limit", given{change, retryLimit(0), failed(1, 0), editedByHand("b")}, applies("self-heal b")},
		{"hooks are retried five times", given{change, withHook, failed(5, 0)}, applies("auto-sync migrate a")},
		{"and no more", given{change, withHook, failed(6, 0)}, idle},

		{"a failed heal waits for its object's turn alone", given{editedByHand("a", rewriteIn(time.Second)), editedByHand("b")}, want{step: Apply, of: "self-heal b", again: time.Second}},
		{"a change in the source does not wait for that", given{changedInSource("a", rewriteIn(time.Second))}, applies("auto-sync a")},
		{"a fight delays a heal", given{editedByHand("a", foughtFor(time.Minute))}, idleFor(time.Minute)},
		{"it does so even if a failed write could be repeated now", given{editedByHand("a", foughtFor(time.Minute), rewriteIn(-time.Second))}, idleFor(time.Minute)},
		{"a sync does not heal a fought object on the side", given{editedByHand("a", foughtFor(time.Minute)), changedInSource("b")}, want{step: Apply, of: "auto-sync b", again: time.Minute}},
		{"a fight does not delay a change in the source", given{changedInSource("a", foughtFor(time.Minute))}, applies("auto-sync a")},
		{"unless that change is what never holds", given{changedInSource("a", foughtFor(time.Minute), neverHolds)}, idleFor(time.Minute)},
		{"a fight does not delay an adoption", given{editedByHand("a", foughtFor(time.Minute), toAdopt)}, applies("auto-sync a")},
	}.check(t)
}

func TestAStoredCancel(t *testing.T) {
	cancelledAgo := func(revision string, ago time.Duration) func(*State) {
		return func(s *State) {
			s.Record.LastCancel = &record.Cancel{Revision: revision, By: "ana", Time: now.Add(-ago)}
		}
	}
	change, recent := changedInSource("a"), cancelledAgo("r2", time.Hour)
	decisions{
		{"it keeps any holder from syncing its revision", given{change, recent}, want{step: Idle, waiting: "ana has cancelled", again: 23 * time.Hour}},
		{"heals go on", given{change, recent, editedByHand("b")}, want{step: Apply, of: "self-heal b", waiting: "cancelled", again: 23 * time.Hour}},
		{"another revision is synced", given{change, cancelledAgo("r1", time.Hour)}, applies("auto-sync a")},
		{"it ends after a day", given{change, cancelledAgo("r2", 24*time.Hour)}, applies("auto-sync a")},
		{"or with a refresh", given{change, recent, func(s *State) { s.Lifted = *s.Record.LastCancel }}, applies("auto-sync a")},
		{"a refresh lifts no later one", given{change, cancelledAgo("r2", 2*time.Hour), func(s *State) { s.Lifted = *s.Record.LastCancel }, recent}, want{step: Idle, waiting: "cancelled", again: 23 * time.Hour}},
	}.check(t)
}

func TestNewAnswersOfTheClusterAreStored(t *testing.T) {
	answered := func(s *State) { s.AnswersUnstored = true }
	decisions{
		{"by the holder", given{answered}, want{step: StoreAnswers}},
		{"after any heal", given{answered, editedByHand("a")}, applies("self-heal a")},
		{"by nobody else", given{answered, manual, unheld}, idle},
	}.check(t)
}

func TestASyncThatWasCutShort(t *testing.T) {
	decisions{
		{"one that made all its writes is run again to record that", given{newRevision, attempted("r2")}, applies("auto-sync")},
		{"not while an object awaits a comparison", given{newRevision, attempted("r2"), dirty}, idle},
		{"not while an object differs", given{newRevision, attempted("r2"), editedByHand("a"), noSelfHeal}, idle},
		{"an object's return is recorded, and runs no hook", given{withHook, func(s *State) { s.Returned = true }}, applies("auto-sync")},
		{"a prune that went unrecorded is recorded", given{pruned("old")}, applies("auto-sync")},
		{"not if the object could not be read", given{pruned("old", unreadable)}, idle},
		{"hooks that had not finished run again", given{newRevision, attempted("r2"), withHook, unfinished}, applies("auto-sync migrate")},
		{"the hooks of a cancelled sync do not", given{newRevision, attempted("r2"), withHook}, idle},
		{"taking a failed commit back is a sync, although it writes nothing", given{attempted("r2"), dirty}, applies("auto-sync")},
	}.check(t)
}

func TestAChartThatLooksAtTheCluster(t *testing.T) {
	decisions{
		{"its answers last for ten intervals", given{lookedUp(interval)}, idleFor(9 * interval)},
		{"then it is rendered again", given{lookedUp(10 * interval)}, want{step: Render}},
		{"not if it renders differently each time", given{lookedUp(10 * interval), rendersRandomly}, idle},
		{"not while a read is under way", given{lookedUp(10 * interval), unsettled}, idle},
		{"an object that it looked up is not healed before a new render", given{lookedUp(0, "a"), editedByHand("a")}, want{step: Render, of: "a", again: 10 * interval}},
		{"it is healed if the render still differs", given{lookedUp(0, "a"), editedByHand("a", renderedFor)}, want{step: Apply, of: "self-heal a", again: 10 * interval}},
		{"any other object is healed at once", given{lookedUp(0, "a"), editedByHand("b")}, want{step: Apply, of: "self-heal b", again: 10 * interval}},
	}.check(t)
}

func TestARequestIsAlwaysAnOrdinarySync(t *testing.T) {
	for name, row := range map[string]struct {
		seconds int
		want    time.Duration
	}{
		"it brings its timeout":            {90, 90 * time.Second},
		"no timeout means the default":     {0, 0},
		"a negative one means the default": {-1, 0},
		"a timeout lasts one day at most":  {86401, 24 * time.Hour},
		"a huge timeout does not overflow": {math.MaxInt, 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			only := []cluster.Key{key("a")}
			got := Requested(record.Request{By: "ana", Objects: only, Timeout: row.seconds})
			if want := (plan.Options{By: "ana", Only: only, Timeout: row.want}); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
