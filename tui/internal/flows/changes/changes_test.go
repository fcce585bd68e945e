package changes

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

// scripted answers each query once, with the entries that the engine would choose.
type scripted struct {
	*fixture.Engine
	entries []engine.ChangeEntry
}

func (e scripted) WatchChanges(_ context.Context, query engine.ChangeQuery, see func(*engine.Changes, error)) {
	found := &engine.Changes{Gaps: []string{"Events are kept for an hour."}}
	for _, entry := range e.entries {
		if !entry.Time.Before(query.Since) && strings.Contains(entry.By, query.By) {
			found.Entries = append(found.Entries, entry)
		}
	}
	see(found, nil)
}

func (scripted) ChangedBy(context.Context, engine.AppID, string) ([]engine.ChangedObject, error) {
	return []engine.ChangedObject{{ID: engine.ObjectID{Kind: "Service", Namespace: "db", Name: "old"}, Action: engine.Prune}}, nil
}

func newConsole(t *testing.T) (*flowtest.Console, scripted) {
	shop, db := &engine.App{ID: engine.AppID{Context: "prod-eu", Name: "shop"}}, engine.AppID{Context: "prod-eu", Name: "db"}
	settings := engine.ObjectID{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
	changed := []engine.ChangedField{{Path: ".data.file", Before: new("a\nb\nc\nd\nold\n"), After: new("a\nb\nc\nd\nnew\x1b[2J\n")}, {Path: ".data.level", After: new("debug")}}
	e := scripted{fixture.NewEngine(shop), []engine.ChangeEntry{
		{
			Time: fixture.Ago(time.Minute), App: shop.ID, Context: "prod-eu", Object: settings, By: "kubectl-edit", Via: engine.ViaHand, Summary: "ConfigMap/settings edited",
			Objects: []engine.ChangedObject{{ID: settings, Action: engine.Update, Fields: changed}}, Undo: []engine.Offer{{Label: "Sync it", Action: engine.Sync{App: shop.ID}}},
		},
		{Time: fixture.Ago(time.Hour), App: db, By: "ada", Via: engine.ViaCommit, Commit: "4f2a9c1", Summary: "Drop the old Service", NoUndo: "Revert it in Git."},
	}}
	return flowtest.New(t, e, Commands()), e
}

// want takes parts that the screen must have or, after "!", must lack.
func want(t *testing.T, c *flowtest.Console, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(c.Screen(), part) == lacks {
			t.Errorf("%q, wanted: %t, in\n%s", part, !lacks, c.Screen())
		}
	}
}

func TestTheListIsFilteredByTimeAppAndPerson(t *testing.T) {
	c, _ := newConsole(t)
	c.Do(keymap.Changes, flows.Selection{})
	want(t, c, "Changes in the last 30m", "shop kubectl-edit ConfigMap/settings edited", "!ada", "Events are kept for an hour.")
	c.Press("m", "soon", "enter")
	want(t, c, `"soon" is no length of time`)
	c.Press("esc", "m", "2h", "enter")
	want(t, c, "kubectl-edit", "4f2a9c1 Drop the old Service")
	c.Press("m", "tab", "DB", "enter")
	want(t, c, "Changes of DB in the last 2h", "!kubectl-edit", "ada")
	c.Press("m", "tab", "tab", "eve", "enter")
	want(t, c, "No change is known.")
	if c.Press("esc"); c.Dialogs().Top() != nil {
		t.Errorf("an earlier list is still open:\n%s", c.Screen())
	}
}

func TestAChangeIsShownAndUndone(t *testing.T) {
	c, e := newConsole(t)
	c.Do(keymap.Changes, flows.Selection{}, "enter")
	want(t, c, "Change by kubectl-edit", "2 lines unchanged", "- old", `+ new\x1b[2J`, "- (not kept)", "+ debug", "enter Sync it")
	if c.Press("enter", "enter"); len(e.Commits()) != 1 {
		t.Errorf("committed %v:\n%s", e.Commits(), c.Screen())
	}

	c.Run(Show(c, e.entries[1]))
	want(t, c, "Service/db/old deleted", "Revert it in Git.", "!enter undo")

	c.Current.Launch.ReadOnly = true
	c.Run(Show(c, e.entries[0]))
	want(t, c, "the console is read-only", "!enter undo")
}
