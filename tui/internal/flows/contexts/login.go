package contexts

import (
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func loginNeeded(c flows.Console, _ flows.Selection) string {
	return flows.Unless(describe.ExpiredLogin(c.State().Snapshot) != nil, "no cluster refuses the login")
}

// login hands the terminal to the kubeconfig's credential plugin. Without a plugin it starts a new
// engine. That reads the kubeconfig again, and finds credentials that were renewed in another shell.
func login(c flows.Console, _ flows.Selection) tea.Cmd {
	name := describe.ExpiredLogin(c.State().Snapshot).Context
	return flows.Load(c, func(_ context.Context, e session.Engine) (*engine.Login, error) { return e.Login(name) }, func(login *engine.Login, err error) tea.Cmd {
		switch {
		case err != nil:
			return c.Notices().Fail(err)
		case login == nil:
			return c.Connect(c.State().Session.Options)
		}
		return c.Exec(login.Command, func(err error) tea.Cmd {
			if err == nil {
				err = login.Finish()
			}
			if err != nil {
				return c.Notices().Fail(fmt.Errorf("the login to %s failed: %w", name, err))
			}
			known := c.State().Snapshot.Apps
			return flows.Load(c, func(_ context.Context, e session.Engine) (bool, error) {
				for _, app := range known {
					if app.ID.Context == name || app.Destination == name {
						e.Refresh(app.ID)
					}
				}
				return true, nil
			}, func(bool, error) tea.Cmd { return nil })
		})
	})
}

// AnnounceExpiredLogin names the login key if a cluster refuses the login now, and none did in the snapshot before.
func AnnounceExpiredLogin(c flows.Console, before *engine.Snapshot) {
	if state := c.State(); describe.ExpiredLogin(before) == nil && describe.ExpiredLogin(state.Snapshot) != nil {
		cluster := "The cluster"
		if len(state.Snapshot.Clusters) > 1 {
			cluster += " " + describe.ExpiredLogin(state.Snapshot).Context
		}
		c.Notices().Warn(cluster + " refuses the login. " + state.Key(keymap.Login) + " logs in again.")
	}
}
