package write

import (
	"context"
	"errors"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

// refusing is an engine that cannot preview a sync of the app "broken".
type refusing struct{ *fixture.Engine }

func (r refusing) Preview(ctx context.Context, action engine.Action) (*engine.Preview, error) {
	if sync, is := action.(engine.Sync); is && sync.App.Name == "broken" {
		return nil, errors.New("it does not render")
	}
	return r.Engine.Preview(ctx, action)
}

func TestTheCountOfActionsHasThoseThatCouldNotBePreviewed(t *testing.T) {
	// The summary holds both names, as parts of its words.
	apps := []*engine.App{fixture.Drifted("app"), fixture.Drifted("lie"), fixture.Drifted("broken")}
	e := fixture.NewEngine(apps...)
	e.OnCommit = func(*engine.Preview) (*engine.Outcome, error) {
		return &engine.Outcome{Summary: "1 applied", Operation: &engine.Operation{}}, nil
	}
	console := flowtest.New(t, refusing{e}, Commands())
	for _, app := range apps {
		console.Marks = append(console.Marks, flows.Target{App: app})
	}
	console.Do(keymap.Sync, flows.Selection{}, "enter")
	fixture.WantText(t, console.Screen(), "✓ app: 1 applied", "✓ lie: 1 applied", "✗ it does not render", "1 of 3 actions failed", "!actions done")
}

func TestNothingToWriteIsNoTickWhileSomethingIsWrong(t *testing.T) {
	for want, failure := range map[string]*engine.Problem{"✓ Nothing would be written": nil, "○ Nothing would be written": {}} {
		app := fixture.App("cart")
		e := fixture.NewEngine(app)
		e.OnPreview = func(preview *engine.Preview) { preview.Nothing, preview.Failure = true, failure }
		console := flowtest.New(t, e, Commands())
		console.Do(keymap.Sync, flowtest.On(app))
		fixture.WantText(t, console.Screen(), want)
	}
}
