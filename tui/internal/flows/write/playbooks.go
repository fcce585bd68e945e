package write

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

func playbookMenu(c flows.Console, at flows.Selection) tea.Cmd {
	return openPatchable(c, "Playbooks", at, patcher.playbooks)
}

func (p patcher) playbooks() []dialog.Item {
	var items []dialog.Item
	keep, keepSize := ", keep it", ", keep the size"
	app := p.console.State().Snapshot.App(p.app)
	sourceless := app != nil && !app.Managed()
	if sourceless {
		keep, keepSize = "", ""
	}
	if p.Restartable {
		items = append(items, dialog.Item{Label: "Out of memory", Detail: "raise the limit, roll it out" + keep, Run: func() tea.Cmd {
			return p.chooseContainer(p.askMemory)
		}})
	}
	if len(p.Claims) > 0 {
		items = append(items, dialog.Item{Label: "Grow a volume", Detail: "enlarge a claim" + keepSize, Run: p.chooseClaim})
	}
	if p.object.Is("apps", "StatefulSet") && !sourceless {
		items = append(items, dialog.Item{Label: "Change volumeClaimTemplates", Detail: "replace the StatefulSet, keep its Pods", Run: func() tea.Cmd {
			return Propose(p.console, engine.ReplaceTemplates{App: p.app, Object: p.object})
		}})
	}
	return items
}

func (p patcher) askMemory(container engine.PatchableContainer) tea.Cmd {
	limit := container.Limits["memory"]
	field := dialog.Field{Label: "Memory limit", Default: limit, Help: "With the present limit, the playbook goes on from where it is."}
	if container.MoreMemory != "" {
		field.Default, field.Help = container.MoreMemory, "It is killed at its limit of "+limit+"."
	}
	return p.ask("Out of memory: "+container.Name, func(values []string) (tea.Cmd, error) {
		return Propose(p.console, engine.OutOfMemory{App: p.app, Object: p.object, Container: container.Name, Memory: values[0]}), nil
	}, field)
}

func (p patcher) chooseClaim() tea.Cmd {
	menu := &dialog.Menu{Title: "Grow a volume", About: describe.Object(p.object)}
	for _, claim := range p.Claims {
		menu.Items = append(menu.Items, dialog.Item{Label: claim.ID.Name, Detail: claim.Size, Run: func() tea.Cmd {
			return p.ask("Grow "+claim.ID.Name, func(values []string) (tea.Cmd, error) {
				return Propose(p.console, engine.GrowVolume{App: p.app, Claim: claim.ID, Size: values[0]}), nil
			}, dialog.Field{Label: "Size", Default: claim.Size, Help: "With the present size, the playbook goes on from where it is."})
		}})
	}
	if len(menu.Items) == 1 {
		return menu.Items[0].Run()
	}
	return p.console.Dialogs().Open(menu)
}
