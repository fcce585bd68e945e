package changes

import (
	"reflect"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

func TestOneFieldOfACommitIsRevertedUnlessItIsSecret(t *testing.T) {
	c, e := newConsole(t)
	entry := &e.entries[0]
	revert := engine.Revert{App: entry.App, Revision: "4f2a9c1", Before: true}
	entry.Via, entry.Undo = engine.ViaCommit, []engine.Offer{{Label: "Revert it in Git", Action: revert}}
	entry.Objects[0].Fields = []engine.ChangedField{{Path: ".data.url", Before: new("db://********"), After: new("db://")}, {Path: ".data.level", Before: new("info"), After: new("debug")}}
	c.Do(keymap.Changes, flows.Selection{})
	c.Press("enter", "G", "k")
	want(t, c, "!revert this field")
	c.Press("j")
	want(t, c, "revert this field")
	c.Press("w")
	revert.Object, revert.Paths = &entry.Objects[0].ID, []string{".data.level"}
	if got := e.Previewed(); !reflect.DeepEqual(got, []engine.Action{revert}) {
		t.Errorf("previewed %+v", got)
	}
}
