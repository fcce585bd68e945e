package tui

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestSelectionFollowsItsAppWhenARowAboveVanishes(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("basket"), fixture.Drifted("cart"), fixture.Drifted("checkout"))
	c := watch(t, s)
	c.pick("cart")
	s.Show(fixture.Drifted("cart"), fixture.Drifted("checkout"))
	c.waitForApps("cart", "checkout")
	c.Press("s")
	c.WaitIn("Sync cart", "In context prod-eu", "Deployment/shop/cart", "uid 63617274", "enter apply")
	s.Show(fixture.Drifted("a"), fixture.Drifted("b"), fixture.Drifted("cart"))
	c.Wait("3 apps")
	c.Press("enter")
	c.Wait("Done: Sync cart")
	wantCommits(t, s, "Sync cart, confirmed false")
}

func TestMarksEndWithTheirObjects(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	c := watch(t, s)
	c.Press("j", "space")
	c.Wait("1 marked")
	replaced := fixture.Drifted("cart")
	replaced.Resources[0].UID = "another"
	s.Show(replaced)
	c.WaitGone("marked")
}

func TestBulkActionsArePreviewedTogether(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("a"), fixture.Drifted("b"), fixture.Drifted("c"))
	s.OnCommit = func(preview *engine.Preview) (*engine.Outcome, error) {
		if preview.App.Name == "c" {
			return nil, fault.New(fault.Apply, fault.Quota, "Raise the quota.", "exceeded quota")
		}
		return &engine.Outcome{Summary: "Synced " + preview.App.Name}, nil
	}
	c := watch(t, s)
	c.Press("space", "j", "space", "s")
	c.WaitIn("2 actions", "Sync a", "Sync c", "enter apply")
	c.Press("enter")
	c.WaitIn("2 actions", "Synced a", "exceeded quota", "Raise the quota.")
	wantCommits(t, s, "Sync a, confirmed false", "Sync c, confirmed false")
}

func TestPauseAsksForAReasonAndADuration(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	c := watch(t, s)
	c.Type("pjust a hotfix\tsoon\r")
	c.Wait(`"soon" is not a duration`)
	c.Press("ctrl+u", "2", "d", "enter")
	c.Wait("Pause cart for 48h0m0s: just a hotfix", "enter apply")
	c.Press("esc", "p", "enter")
	c.Wait("Pause cart for 1h0m0s: just a hotfix", "enter apply")
	wantCommits(t, s)
}

func TestConfirmationsNeedAnExtraYes(t *testing.T) {
	t.Parallel()
	for key, want := range map[string][]string{"y": {"Sync cart, confirmed true"}, "o": {"Sync cart, confirmed false"}, "n": nil} {
		s := fixture.NewEngine(fixture.Drifted("cart"))
		s.OnPreview = func(p *engine.Preview) { p.Confirmations = []string{"Delete the Namespace shop."} }
		c := watch(t, s)
		c.Press("s")
		c.Wait("Delete the Namespace shop.", "enter apply")
		c.Press("enter", "enter", "enter")
		c.Wait("y yes")
		c.Press(key)
		c.WaitGone("In context")
		wantCommits(t, s, want...)
	}
}

func TestAFailureShowsWhatWasDoneBesideIt(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	s.OnCommit = func(*engine.Preview) (*engine.Outcome, error) {
		return &engine.Outcome{Summary: "committed on a branch"}, errors.New("the push is refused")
	}
	d := drive(t, s, 80, 24)
	d.press("w", "enter")
	d.shows(t, "the push is refused", "committed on a branch")
	d.press("enter", "M")
	d.shows(t, "committed on a branch")
}

func TestAStalePreviewIsShownAgainAndTheNextStepOffered(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	var tries atomic.Int32
	s.OnCommit = func(preview *engine.Preview) (*engine.Outcome, error) {
		if tries.Add(1) == 1 {
			return nil, engine.ErrPreviewStale
		}
		return &engine.Outcome{Summary: "Synced.", Next: []engine.Offer{{Label: "Hold it", Action: engine.Pause{App: preview.App}}}}, nil
	}
	c := watch(t, s)
	c.Press("s")
	c.Wait("enter apply")
	c.Press("enter")
	c.Wait("This is the new preview", "enter apply")
	wantCommits(t, s, "Sync cart, confirmed false")
	c.Press("enter")
	c.Wait("Synced.", "1 Hold it")
	c.Press("1")
	c.Wait("Pause cart", "enter apply")
}

func TestALongSyncShowsItsStepsAndCanBeHidden(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	release := make(chan struct{})
	s.OnCommit = func(*engine.Preview) (*engine.Outcome, error) {
		running := fixture.Drifted("cart")
		running.Operation = &engine.Operation{Started: fixture.Now, Steps: []engine.Step{
			{Object: engine.ObjectID{Kind: "Job", Name: "migrate"}, Hook: true, Stage: "PreSync", State: engine.StepDone},
			{Object: running.Resources[0].ID, State: engine.StepWaiting, Message: "waiting for health"},
		}}
		s.Show(running)
		<-release
		return nil, fault.New(fault.Apply, fault.Timeout, "", "it never became healthy")
	}
	c := watch(t, s)
	c.Press("s")
	c.Wait("enter apply")
	c.Press("enter")
	c.WaitIn("Sync cart", "Syncing 1/2", "PreSync Job/migrate", "waiting for health")
	c.Press("esc")
	c.WaitIn("Phases", "Syncing 1/2", "waiting for health")
	c.Press("q")
	c.Wait("A write is under way")
	c.Press("enter")
	c.WaitGone("A write is under way")
	close(release)
	c.Wait("Sync cart: it never became healthy")
	c.Press("M")
	c.WaitIn("Messages", "it never became healthy")
}

func TestAGuardedContextWantsItsNameTyped(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	c := setup{scene: s, config: `contexts: {"prod-*": {confirm: true, color: "#ff0000"}}`}.start(t)
	c.WaitFor("a red context", func() bool { return brightness(c.Color(c.Find("prod-eu"))) == 299*0xffff/1000 })
	c.Press("s")
	c.Wait("enter apply")
	c.Type("\rprod\r")
	c.Wait("That is not its name")
	wantCommits(t, s)
	c.Type("-eu\r")
	c.Wait("Done: Sync cart")
}
