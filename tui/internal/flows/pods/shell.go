package pods

import (
	"context"
	"fmt"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/rawterm"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// numbered is how many items of a menu have a key.
const numbered = 9

// chooseContainer asks only if there is a choice.
func chooseContainer(c flows.Console, at flows.Selection) tea.Cmd {
	ref, kubeContext := at.Ref(), c.State().ContextAt(at)
	open := func(object engine.ObjectID, container string) tea.Cmd {
		target := flows.Ref{App: ref.App, Object: object}
		return guarded(c, kubeContext, "Open a shell in "+nameOf(target), func() tea.Cmd { return openShell(c, kubeContext, target, container) })
	}
	return await(c, "Looking for the Pods of "+nameOf(ref),
		func(ctx context.Context, e session.Engine) ([]*engine.Node, error) {
			return e.Pods(ctx, ref.App, ref.Object)
		},
		func(pods []*engine.Node) tea.Cmd {
			menu := &dialog.Menu{Title: "Open a shell in " + nameOf(ref)}
			for _, pod := range pods {
				menu.Items = append(menu.Items, containerItems(c, pod, func(container string) tea.Cmd { return open(pod.ID, container) })...)
			}
			// With nothing to choose from, the engine says why.
			if len(menu.Items) == 0 || len(menu.Items) == 1 && len(pods) == 1 {
				return open(ref.Object, "")
			}
			menu.Search = len(menu.Items) > numbered
			return c.Dialogs().Open(menu)
		})
}

// containerItems offers a Pod's running containers. The default one is listed in any case, so that a sidecar is never
// taken for it. A Pod in which nothing runs has no items.
func containerItems(c flows.Console, pod *engine.Node, open func(container string) tea.Cmd) (items []dialog.Item) {
	runs := false
	for i, container := range pod.Containers {
		if runs = runs || container.Running; container.Running || i == 0 {
			items = append(items, dialog.Item{
				Label: pod.ID.Name + "  " + container.Name, Detail: describe.Node(pod, c.State().Now).String(),
				Disabled: flows.Unless(container.Running, "it does not run"), Run: func() tea.Cmd { return open(container.Name) },
			})
		}
	}
	if !runs {
		return nil
	}
	return items
}

func openShell(c flows.Console, kubeContext string, target flows.Ref, container string) tea.Cmd {
	return await(c, "Opening a shell in "+nameOf(target), func(ctx context.Context, e session.Engine) (*engine.Shell, error) {
		return e.Shell(ctx, target.App, target.Object, engine.ShellOptions{Container: container})
	}, func(shell *engine.Shell) tea.Cmd {
		ctx, status := c.State().Session.Ctx, 0
		return c.Lend(func(in, out *os.File) (err error) {
			fmt.Fprintln(out, text.Line(fmt.Sprintf("%s, container %s, in %s. Type exit to return.", shell.Pod, shell.Container, kubeContext)))
			status, err = rawterm.Run(ctx, in, out, out, shell.Run)
			return err
		}, func(err error) tea.Cmd {
			switch {
			case err != nil:
				return c.Notices().Fail(err)
			case status != 0:
				return c.Notices().Warn(fmt.Sprintf("The shell in %s ended with exit status %d.", shell.Pod.Name, status))
			}
			return nil
		})
	})
}

// await says what is under way until work is done. If the user closes that, nothing follows: a slow cluster must not
// take the terminal from someone who has moved on.
func await[T any](c flows.Console, doing string, work func(context.Context, session.Engine) (T, error), done func(T) tea.Cmd) tea.Cmd {
	panel := &dialog.Panel{Title: "Shell", Lines: func(width int) []ui.Line { return ui.Paragraph(nil, themes.Text, doing+themes.Ellipsis, width) }}
	c.Dialogs().Open(panel)
	return flows.Load(c, work, func(result T, err error) tea.Cmd {
		if !c.Dialogs().IsOpen(panel) {
			return nil
		}
		if c.Dialogs().Close(panel); err != nil {
			return c.Notices().Fail(err)
		}
		return done(result)
	})
}
