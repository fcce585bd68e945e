package dialog

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

// play opens a dialog and presses keys in it. It gives the dialog's text, or "closed".
func play(d Dialog, keys string) string {
	var stack Stack
	stack.Open(d)
	for name := range strings.FieldsSeq(keys) {
		d.View(fixture.Frame(100, 20))
		key := fixture.Key(name)
		stack.Key(key, keymap.Default().Action(key.String()))
	}
	if stack.Top() == nil {
		return "closed"
	}
	return fixture.BoxText(d.View(fixture.Frame(100, 20)))
}

func TestWhatAPreviewNeedsBeforeItCommits(t *testing.T) {
	plain := Write{Action: engine.Sync{}, Preview: &engine.Preview{}}
	risky := Write{Action: engine.Sync{}, Preview: &engine.Preview{Confirmations: []string{"Delete the Namespace."}}}
	removal := Write{Action: engine.Remove{}, Preview: risky.Preview}
	offering := Write{Preview: &engine.Preview{Offers: []engine.Offer{{Label: "another way"}}}}
	for name, c := range map[string]struct {
		stage     Stage
		write     Write
		guarded   bool
		keys      string
		did, says string
	}{
		"enter commits":               {Ready, plain, false, "enter", "commit false", ""},
		"esc cancels":                 {Ready, plain, false, "esc", "", "closed"},
		"not while it loads":          {Loading, plain, false, "enter", "", "Working out the effect"},
		"not twice":                   {Applying, plain, false, "enter", "", "hide and carry on"},
		"not when there is nothing":   {Ready, Write{Preview: &engine.Preview{Nothing: true}}, false, "enter", "", "closed"},
		"not after a failed preview":  {Ready, Write{Err: errors.New("no")}, false, "enter", "", "closed"},
		"enter is never a yes":        {Ready, risky, false, "enter enter enter", "", "This needs your explicit yes"},
		"a yes before the question":   {Ready, risky, false, "y", "", "Delete the Namespace."},
		"a yes":                       {Ready, risky, false, "enter y", "commit true", ""},
		"a no":                        {Ready, risky, false, "enter n", "", "closed"},
		"a sync can do only the rest": {Ready, risky, false, "enter o", "commit false", ""},
		"a removal has no rest":       {Ready, removal, false, "enter o", "", "!only the rest"},
		"a guard wants the name":      {Ready, plain, true, "enter enter", "", "That is not its name"},
		"a guard takes the name":      {Ready, plain, true, "enter prod enter", "commit false", ""},
		"a guard comes after the yes": {Ready, risky, true, "enter y", "", "Type prod to write"},
		"and keeps that yes":          {Ready, risky, true, "enter y prod enter", "commit true", ""},
		"an offer replaces the write": {Ready, offering, false, "1", "choose another way", "closed"},
	} {
		t.Run(name, func(t *testing.T) {
			var did string
			p := &Preview{
				Contexts:  []Context{{Name: "prod", Guarded: c.guarded}},
				Commit:    func(confirmed bool) tea.Cmd { did += fmt.Sprint("commit ", confirmed); return nil },
				Choose:    func(offer engine.Offer) tea.Cmd { did += "choose " + offer.Label; return nil },
				Operation: func(engine.AppID) *engine.Operation { return nil },
			}
			p.Show(c.stage, []Write{c.write}, "")
			if fixture.WantText(t, play(p, c.keys), c.says); did != c.did {
				t.Errorf("it did %q, want %q", did, c.did)
			}
		})
	}
}

func TestMenu(t *testing.T) {
	for _, c := range []struct {
		search            bool
		keys, chose, says string
	}{
		{false, "enter", "sync object", "closed"},
		{false, "j enter", "sync", "closed"},
		{false, "3", "history", "closed"},
		{false, "4", "", "✗ read-only"},
		{false, "9", "", "1 sync object"},
		{false, "q", "", "closed"},
		{true, "sync enter", "sync", "closed"},
		{true, "hsty enter", "history", "closed"},
		{true, "rollback enter", "history", "closed"},
		{true, "q enter", "", "Nothing matches"},
	} {
		var chose string
		menu := &Menu{Search: c.search, Items: []Item{{Label: "sync object"}, {Label: "sync"}, {Label: "history", Detail: "roll back"}, {Label: "remove", Disabled: "read-only"}}}
		for i, item := range menu.Items {
			menu.Items[i].Run = func() tea.Cmd { chose = item.Label; return nil }
		}
		if fixture.WantText(t, play(menu, c.keys), c.says); chose != c.chose {
			t.Errorf("%q chose %q, want %q", c.keys, chose, c.chose)
		}
	}
}

func TestForm(t *testing.T) {
	for keys, want := range map[string]struct{ values, says string }{
		"enter":                 {"1h,web:", "closed"},
		"2d tab 3 enter":        {"2d,web:3", "closed"},
		"space shift+tab enter": {"1h,web:", "closed"},
		"bad enter":             {"bad,web:", "that is bad"},
		"q esc":                 {"", "closed"},
	} {
		var got string
		form := &Form{Fields: []Field{{Default: "1h"}, {Value: "web:"}}, Submit: func(values []string) (tea.Cmd, error) {
			if got = strings.Join(values, ","); values[0] == "bad" {
				return nil, errors.New("that is bad")
			}
			return nil, nil
		}}
		if fixture.WantText(t, play(form, keys), want.says); got != want.values {
			t.Errorf("%q submitted %q, want %q", keys, got, want.values)
		}
	}
}

func TestViewer(t *testing.T) {
	rows := TextRows("one\ntwo\nthree\n")
	set := func(v *Viewer) { v.Set(rows, nil) }
	for name, c := range map[string]struct {
		fill       func(*Viewer)
		keys, want string
	}{
		"loading":                     {func(*Viewer) {}, "", "Loading"},
		"empty":                       {func(v *Viewer) { v.Set(nil, nil) }, "", "There is nothing to show"},
		"an error":                    {func(v *Viewer) { v.Set(nil, errors.New("forbidden")) }, "", "✗ forbidden"},
		"a search moves":              {set, "/ T enter n", "one|▌three"},
		"a search filters":            {func(v *Viewer) { v.Filters = true; set(v) }, "/ tw", "▌two|!one"},
		"esc ends the search first":   {set, "/ tw enter esc", "▌two|!/tw"},
		"and then closes":             {set, "/ tw enter esc esc", "closed"},
		"a log is followed":           {func(v *Viewer) { v.Append(3, rows...); v.Append(3, Row{Text: "four"}) }, "", "two|▌four|!one"},
		"unless the cursor has moved": {func(v *Viewer) { v.Append(3, rows...); play(v, "k"); v.Append(3, Row{Text: "four"}) }, "", "▌two|four"},
		"the cursor stays with its ID": {func(v *Viewer) {
			v.Set([]Row{{ID: "b", Text: "b"}}, nil)
			v.Set([]Row{{ID: "a", Text: "a"}, {ID: "b", Text: "b"}}, nil)
		}, "", "▌b"},
	} {
		t.Run(name, func(t *testing.T) {
			viewer := &Viewer{}
			c.fill(viewer)
			fixture.WantText(t, play(viewer, c.keys), strings.Split(c.want, "|")...)
		})
	}
}

func TestADialogThatOpensAnotherClosesOnlyItself(t *testing.T) {
	var stack Stack
	next := &Panel{}
	stack.Open(&Menu{Items: []Item{{Run: func() tea.Cmd { return stack.Open(next) }}}})
	stack.Key(fixture.Key("enter"), keymap.Open)
	if len(stack.All()) != 1 || !stack.IsOpen(next) {
		t.Errorf("these are open: %v", stack.All())
	}
}
