package write

import (
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// pauser toggles one kind of pause with one key: of all automatic writes, or of self-heal only.
type pauser struct {
	selfHealOnly bool
	// title heads the form. set and lift are the key's labels.
	title, set, lift string
	// lastReason is the default for the next pause of either kind.
	lastReason *string
}

func (p pauser) isPaused(target flows.Target) bool {
	switch {
	case p.selfHealOnly:
		// Self-heal that is off in Argo CD's or Flux's own resource counts too, so that the key can switch it on.
		return target.App.SelfHealOff != nil || (describe.External(target.App) && !target.App.SelfHeal)
	case target.Object != nil:
		return target.Object.Pause != nil
	}
	return target.App.Pause != nil
}

func (p pauser) label(c flows.Console, at flows.Selection) string {
	if targets := flows.Targets(c, at); len(targets) > 0 && len(p.running(targets)) == 0 {
		return p.lift
	}
	return p.set
}

func (p pauser) running(targets []flows.Target) []flows.Target {
	return slices.DeleteFunc(slices.Clone(targets), p.isPaused)
}

func (p pauser) toggleObject(c flows.Console, at flows.Selection) tea.Cmd {
	return p.toggle(c, []flows.Target{at.ObjectTarget()})
}

func (p pauser) toggleTargets(c flows.Console, at flows.Selection) tea.Cmd {
	targets := flows.Targets(c, at)
	if p.selfHealOnly { // self-heal is switched for a whole app, so a marked object stands for its app
		for i := range targets {
			targets[i] = flows.Target{App: targets[i].App}
		}
		targets = slices.Compact(targets)
	}
	return p.toggle(c, targets)
}

// toggle pauses the targets that are not paused yet. If all are paused, it resumes them.
func (p pauser) toggle(c flows.Console, targets []flows.Target) tea.Cmd {
	if running := p.running(targets); len(running) > 0 {
		return p.ask(c, running)
	}
	var actions []engine.Action
	for _, target := range targets {
		actions = append(actions, engine.Resume{App: target.App.ID, Object: objectID(target), SelfHealOnly: p.selfHealOnly})
	}
	return proposeOn(c, targets, actions...)
}

func (p pauser) ask(c flows.Console, targets []flows.Target) tea.Cmd {
	name := targets[0].App.ID.Name
	if len(targets) > 1 {
		name = text.Count(len(targets), "marked row")
	} else if targets[0].Object != nil {
		name = targets[0].Object.ID.String()
	}
	return c.Dialogs().Open(&dialog.Form{
		Title: p.title + " " + name,
		Fields: []dialog.Field{
			{Label: "Reason", Default: *p.lastReason, Help: "Your teammates see this next to your name."},
			{Label: "For", Default: "1h", Help: "Such as 30m, 4h or 2d; 0 holds until someone resumes."},
		},
		Submit: func(values []string) (tea.Cmd, error) {
			duration, err := parseDuration(values[1])
			if err != nil {
				return nil, err
			}
			*p.lastReason = values[0]
			var actions []engine.Action
			for _, target := range targets {
				actions = append(actions, engine.Pause{App: target.App.ID, Object: objectID(target), SelfHealOnly: p.selfHealOnly, Reason: values[0], For: duration})
			}
			return proposeOn(c, targets, actions...), nil
		},
	})
}

func objectID(target flows.Target) *engine.ObjectID {
	if target.Object == nil {
		return nil
	}
	id := target.Object.ID
	return &id
}

func parseDuration(typed string) (time.Duration, error) {
	duration, err := text.ParseDuration(typed)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration; write 30m, 4h or 2d, or 0 for no end", typed)
	}
	return duration, nil
}
