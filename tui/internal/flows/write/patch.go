package write

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// patcher asks the questions of a patch or a playbook. It holds the object as it was when the menu opened.
type patcher struct {
	*engine.Patchable
	console flows.Console
	app     engine.AppID
	object  engine.ObjectID
}

// openPatchable reads what can be patched on the selected object, and opens a menu of the items that apply.
func openPatchable(c flows.Console, title string, at flows.Selection, items func(patcher) []dialog.Item) tea.Cmd {
	p := patcher{Patchable: &engine.Patchable{}, console: c, app: at.App.ID, object: at.Object.ID}
	return flows.Load(c, func(ctx context.Context, e session.Engine) (*engine.Patchable, error) {
		return e.Patchable(ctx, p.app, p.object)
	}, func(found *engine.Patchable, err error) tea.Cmd {
		// An object that does not exist cannot be read, but a playbook that deleted it must be able to go on.
		if err == nil {
			p.Patchable = found
		} else if at.Object.UID != "" || at.App.Resource(p.object) == nil {
			return c.Notices().Fail(err)
		}
		if at.InViewer && at.Object.UID != "" && at.Object.UID != p.UID {
			return c.Notices().Warn(p.object.String() + " has been replaced by another of the same name. Choose it again.")
		}
		menu := &dialog.Menu{Title: title, About: describe.Object(p.object), Items: items(p)}
		if len(menu.Items) == 0 {
			return c.Notices().Warn(title + ": nothing applies to " + p.object.String() + ".")
		}
		return c.Dialogs().Open(menu)
	})
}

func patchMenu(last *draft) flows.Handler {
	return func(c flows.Console, at flows.Selection) tea.Cmd {
		return openPatchable(c, "Emergency patch", at, func(p patcher) []dialog.Item { return p.patches(last) })
	}
}

func (p patcher) patches(last *draft) []dialog.Item {
	var items []dialog.Item
	add := func(applies bool, label, detail string, run func() tea.Cmd) {
		if applies {
			items = append(items, dialog.Item{Label: label, Detail: detail, Run: run})
		}
	}
	isPod := p.object.Is("", "Pod")
	add(isPod && p.UID != "", "Delete this Pod", "", func() tea.Cmd {
		return Propose(p.console, engine.DeletePod{App: p.app, Pod: p.object, UID: p.UID})
	})
	if p.Scaler != nil {
		add(true, "Set the autoscaler's minimum and maximum", fmt.Sprintf("now %d to %d", p.Scaler.Min, p.Scaler.Max), p.askBounds)
	} else if p.Replicas != nil {
		add(true, "Scale", fmt.Sprint("now ", *p.Replicas), p.askReplicas)
	}
	add(p.Restartable, "Restart", "replace its Pods one by one", func() tea.Cmd { return p.write(engine.Restart{At: p.console.State().Now}) })
	add(len(p.Pods) > 0, "Delete a Pod", "", p.choosePod)
	add(len(p.Containers) > 0, "Set image", "", func() tea.Cmd { return p.chooseContainer(p.askImage) })
	add(len(p.Containers) > 0 && !isPod, "Set resources", "", func() tea.Cmd { return p.chooseContainer(p.askResources) })
	add(p.UID != "" && !p.object.Is("", "Secret"), "Edit in your editor", "the live object", func() tea.Cmd { return p.editLive(last) })
	add(p.UID != "" && last.uid == p.UID, "Go on with your last edit", "", func() tea.Cmd { return p.openEditor(last.Rewrite, last) })
	return items
}

func (p patcher) write(edit engine.Edit) tea.Cmd {
	return Propose(p.console, engine.Patch{App: p.app, Object: p.object, UID: p.UID, Edit: edit})
}

// ask opens a form about the object.
func (p patcher) ask(title string, submit func([]string) (tea.Cmd, error), fields ...dialog.Field) tea.Cmd {
	return p.console.Dialogs().Open(&dialog.Form{Title: title, Fields: fields, Submit: submit})
}

func parseCount(typed string, least int64) (int64, error) {
	count, err := strconv.ParseInt(typed, 10, 32)
	if err != nil || count < least {
		return 0, fmt.Errorf("%q is not a whole number of at least %d", typed, least)
	}
	return count, nil
}

func (p patcher) askReplicas() tea.Cmd {
	return p.ask("Scale "+p.object.Name, func(values []string) (tea.Cmd, error) {
		replicas, err := parseCount(values[0], 0)
		if err != nil {
			return nil, err
		}
		return p.write(engine.Scale{Replicas: replicas}), nil
	}, dialog.Field{Label: "Replicas", Default: fmt.Sprint(*p.Replicas)})
}

func (p patcher) askBounds() tea.Cmd {
	return p.ask("Autoscaler "+p.Scaler.ID.Name, func(values []string) (tea.Cmd, error) {
		least, err := parseCount(values[0], 1)
		if err != nil {
			return nil, err
		}
		most, err := parseCount(values[1], least)
		if err != nil {
			return nil, err
		}
		return Propose(p.console, engine.Patch{App: p.app, Object: p.Scaler.ID, Edit: engine.Autoscale{Min: least, Max: most}}), nil
	}, dialog.Field{Label: "Minimum", Default: fmt.Sprint(p.Scaler.Min), Help: "The autoscaler would undo a scale, but keeps to these bounds."},
		dialog.Field{Label: "Maximum", Default: fmt.Sprint(p.Scaler.Max)})
}

func (p patcher) choosePod() tea.Cmd {
	menu := &dialog.Menu{Title: "Delete a Pod", About: describe.Object(p.object)}
	for _, pod := range p.Pods {
		menu.Items = append(menu.Items, dialog.Item{Label: pod.ID.Name, Detail: pod.State, Run: func() tea.Cmd {
			return Propose(p.console, engine.DeletePod{App: p.app, Pod: pod.ID, UID: pod.UID})
		}})
	}
	return p.console.Dialogs().Open(menu)
}

func (p patcher) chooseContainer(then func(engine.PatchableContainer) tea.Cmd) tea.Cmd {
	if len(p.Containers) == 1 {
		return then(p.Containers[0])
	}
	menu := &dialog.Menu{Title: "Container", About: describe.Object(p.object)}
	for _, container := range p.Containers {
		item := dialog.Item{Label: container.Name, Detail: container.Image, Run: func() tea.Cmd { return then(container) }}
		if container.MoreMemory != "" {
			item.Detail = "out of memory"
		}
		menu.Items = append(menu.Items, item)
	}
	return p.console.Dialogs().Open(menu)
}

func (p patcher) askImage(container engine.PatchableContainer) tea.Cmd {
	return p.ask("Set the image of "+container.Name, func(values []string) (tea.Cmd, error) {
		return p.write(engine.SetImage{Container: container.Name, Image: values[0]}), nil
	}, dialog.Field{Label: "Image", Value: container.Image})
}

func (p patcher) askResources(container engine.PatchableContainer) tea.Cmd {
	const help = "Such as 512Mi or 4Gi of memory, and 500m or 2 of CPU. An empty field stays as it is."
	return p.ask("Set the resources of "+container.Name, func(values []string) (tea.Cmd, error) {
		given := func(memory, cpu string) map[string]string {
			amounts := map[string]string{"memory": memory, "cpu": cpu}
			maps.DeleteFunc(amounts, func(_, amount string) bool { return amount == "" })
			return amounts
		}
		return p.write(engine.SetResources{Container: container.Name, Limits: given(values[0], values[2]), Requests: given(values[1], values[3])}), nil
	},
		dialog.Field{Label: "Memory limit", Default: container.Limits["memory"], Help: help},
		dialog.Field{Label: "Memory request", Default: container.Requests["memory"], Help: help},
		dialog.Field{Label: "CPU limit", Default: container.Limits["cpu"], Help: help},
		dialog.Field{Label: "CPU request", Default: container.Requests["cpu"], Help: help})
}
