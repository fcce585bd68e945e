package inspect

import (
	"context"
	"errors"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

// breaking is an engine whose logs fail after one line.
type breaking struct{ *fixture.Engine }

func (breaking) Logs(_ context.Context, _ engine.AppID, _ engine.ObjectID, _ engine.LogOptions, see func(engine.LogLine)) error {
	see(engine.LogLine{Text: "panic: out of memory"})
	return errors.New("the connection was lost")
}

func TestALogKeepsItsLinesWhenItsStreamFails(t *testing.T) {
	app := fixture.Drifted("cart")
	console := flowtest.New(t, breaking{fixture.NewEngine(app)}, Commands())
	console.Do(keymap.Logs, flowtest.On(app))
	fixture.WantText(t, console.Screen(), "stopped", "panic: out of memory", "✗ the connection was lost", "!following")
}
