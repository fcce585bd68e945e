package tui

import (
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
)

// login hands the terminal to the kubeconfig's credential plugin. Without one it reads
// the kubeconfig anew, and so picks up credentials that were renewed in another shell.
func (m *model) login(selection) tea.Cmd {
	name := expiredLogin(m.snapshot).Context
	return load(m, func(_ context.Context, b backend) (*engine.Login, error) { return b.Login(name) }, func(login *engine.Login, err error) tea.Cmd {
		switch {
		case err != nil:
			return m.fail(err)
		case login == nil:
			return m.connect(m.session.options)
		}
		return m.lend(login.Command, func(err error) tea.Cmd {
			if err == nil {
				err = login.Finish()
			}
			if err != nil {
				return m.fail(fmt.Errorf("the login to %s failed: %w", name, err))
			}
			apps := m.snapshot.Apps
			return load(m, func(_ context.Context, b backend) (bool, error) {
				for _, app := range apps {
					if app.ID.Context == name {
						b.Refresh(app.ID)
					}
				}
				return true, nil
			}, func(bool, error) tea.Cmd { return nil })
		})
	})
}
