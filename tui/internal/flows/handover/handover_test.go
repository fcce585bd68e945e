package handover

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

type answering struct {
	*fixture.Engine
	items []engine.HandoverItem
	gaps  []string
	err   error
}

func (e answering) Handover(context.Context) (*engine.Handover, error) {
	return &engine.Handover{Time: fixture.Ago(0), Contexts: []string{"prod-eu"}, Apps: 1, Items: e.items, Gaps: e.gaps}, e.err
}

func TestTheView(t *testing.T) {
	cart := fixture.Drifted("cart")
	apps := []engine.AppID{cart.ID}
	items := []engine.HandoverItem{{
		What: engine.DeparturePause, Apps: apps, Detail: "the app is paused", By: "ana", Reason: "a | *b*", Since: fixture.Ago(2 * time.Hour),
		Ends: []engine.Offer{{Label: "Sync", Action: engine.Sync{App: cart.ID}}},
	}, {
		What: engine.DepartureHandEdit, Apps: apps, Object: cart.Resources[0].ID, Detail: "it differs", By: "kubectl-edit", Reason: "unknown",
		Ends: []engine.Offer{{Label: "Keep it", Action: engine.Keep{App: cart.ID}}, {Label: "Undo it", Action: engine.Sync{App: cart.ID}}},
	}}
	for name, test := range map[string]struct {
		answering
		readOnly           bool
		keys, want, copied string
	}{
		"who, why and age":            {answering: answering{items: items}, want: "pause,2h,who: ana why: a | *b*,age unknown,end it"},
		"one way to end is previewed": {answering: answering{items: items}, keys: "enter", want: "Sync cart,enter apply"},
		"several are a menu":          {answering: answering{items: items}, keys: "down enter", want: "End the hand-edit of cart,Keep it,Undo it"},
		"read-only ends nothing":      {answering: answering{items: items}, readOnly: true, want: "who: ana"},
		"copy gives the page":         {answering: answering{items: items}, keys: "down c", want: "Copied", copied: `| the app is paused | ana | a \| \*b\* | 2h (`},
		"nothing":                     {want: "Nothing differs from plain GitOps in 1 app."},
		"nothing, but a gap":          {answering: answering{gaps: []string{"No access."}}, want: "not all could be checked,No access."},
		"an error":                    {answering: answering{err: errors.New("it broke")}, want: "it broke"},
	} {
		t.Run(name, func(t *testing.T) {
			test.Engine = fixture.NewEngine(cart)
			c := flowtest.New(t, test.answering, Commands())
			c.Current.Launch.ReadOnly = test.readOnly
			c.Do(keymap.Handover, flows.Selection{}, strings.Fields(test.keys)...)
			screen := c.Screen()
			for want := range strings.SplitSeq(test.want, ",") {
				if !strings.Contains(screen, want) || test.readOnly && strings.Contains(screen, "end it") {
					t.Errorf("want %q on:\n%s", want, screen)
				}
			}
			if !strings.Contains(c.Clipboard, test.copied) {
				t.Errorf("copied:\n%s", c.Clipboard)
			}
		})
	}
}
