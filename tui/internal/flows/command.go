package flows

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
)

// Command is what one action of the keymap does.
type Command struct {
	Run Handler
	// Needs are checked in order. The first that gives a reason stops the command.
	Needs []Need
	// Label, when set, replaces the keymap's label, as "resume" replaces "pause".
	Label func(Console, Selection) string
}

// Handler starts a flow.
type Handler func(Console, Selection) tea.Cmd

// Need gives the reason why a command cannot act now, or "" if it can.
type Need func(Console, Selection) string

// Commands are the commands of several actions.
type Commands map[keymap.Action]Command

// When makes a command that runs only when all needs are met.
func When(run Handler, needs ...Need) Command { return Command{Run: run, Needs: needs} }

// Refusal says why an action cannot act now, or is "" if it can.
func (all Commands) Refusal(c Console, action keymap.Action, at Selection) string {
	if reason := all.misfit(action, at); reason != "" {
		return reason
	}
	for _, need := range all[action].Needs {
		if reason := need(c, at); reason != "" {
			return reason
		}
	}
	return ""
}

// Label names an action in the footer and the palette.
func (all Commands) Label(c Console, action keymap.Action, at Selection) string {
	if label := all[action].Label; label != nil {
		return label(c, at)
	}
	return c.State().Settings.Keymap().Binding(action).Label
}

// Run starts an action's command, or tells the user why it cannot act. The action must be in the table.
func (all Commands) Run(c Console, action keymap.Action, at Selection) tea.Cmd {
	reason := all.Refusal(c, action, at)
	if reason == "" {
		return all[action].Run(c, at)
	}
	// The labels of the writing actions are verbs, as in "Cannot sync". Other actions are named by their key.
	keys, verb := c.State().Settings.Keymap(), all.Label(c, action, at)
	if binding := keys.Binding(action); binding.Group != keys.Binding(keymap.Sync).Group {
		verb = "use " + keys.Key(action) + " (" + binding.Label + ")"
	}
	return c.Notices().Warn("Cannot " + verb + ": " + reason + ".")
}

// Unless gives "" if ok holds, and else the reason.
func Unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}

// AnApp needs a selected app.
func AnApp(_ Console, at Selection) string { return Unless(at.App != nil, "no app is selected") }

// AnObject needs a selected object.
func AnObject(_ Console, at Selection) string {
	return Unless(at.Object != nil, "no object is selected")
}

// AnAppOrObject needs either.
func AnAppOrObject(c Console, at Selection) string {
	if at.Object != nil {
		return ""
	}
	return AnApp(c, at)
}

// Connected needs a running engine.
func Connected(c Console, _ Selection) string {
	return Unless(c.State().Session != nil, "the console is still starting")
}

// Writable needs the context in which the app is steered not to be read-only. It only explains the refusal
// early: the engine would refuse the write in any case.
func Writable(c Console, at Selection) string {
	return writable(c.State(), cmp.Or(at.AppID().Context, c.State().ContextOf(nil)))
}

// ObjectsWritable is Writable for the context that has the selected object.
func ObjectsWritable(c Console, at Selection) string {
	return writable(c.State(), c.State().ContextAt(at))
}

func writable(state State, context string) string {
	readOnly := state.Launch.ReadOnly || state.Cluster(context).ReadOnly || state.Settings.Context(context).ReadOnly
	return Unless(!readOnly, "the console is read-only in "+cmp.Or(context, "this cluster"))
}
