package contexts

import (
	"cmp"
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// offerFor is the context that matches an app's destination and is not open, or "". app may be nil.
func offerFor(app *engine.App) string {
	if app == nil || app.Unfollowed == nil {
		return ""
	}
	return app.Unfollowed.Context
}

func anOffer(_ flows.Console, at flows.Selection) string {
	if at.App.Unfollowed == nil {
		return "the app's cluster is open"
	}
	return flows.Unless(offerFor(at.App) != "", "no other context matches the cluster "+at.App.Unfollowed.Name)
}

func openLabel(_ flows.Console, at flows.Selection) string {
	return "open " + cmp.Or(offerFor(at.App), "cluster")
}

func openSpoke(c flows.Console, at flows.Selection) tea.Cmd {
	name := offerFor(at.App)
	return flows.Load(c, func(_ context.Context, e session.Engine) (bool, error) { return true, e.OpenSpoke(name) }, func(_ bool, err error) tea.Cmd {
		if err != nil {
			return c.Notices().Fail(err)
		}
		return c.Notices().Tell("Apps are followed into " + name + ", also in later consoles. " + c.State().Key(keymap.Contexts) + " lets you forget that.")
	})
}

// forgetItem starts a new engine, since only that ends the requests to the context.
func forgetItem(c flows.Console, name string) dialog.Item {
	return dialog.Item{Label: "forget " + name, Detail: "apps are followed into it", Run: func() tea.Cmd {
		return flows.Load(c, func(_ context.Context, e session.Engine) (bool, error) { return true, e.ForgetSpoke(name) }, func(_ bool, err error) tea.Cmd {
			if err != nil {
				return c.Notices().Fail(err)
			}
			return c.Connect(c.State().Session.Options)
		})
	}}
}

// AnnounceOffer names the key that opens a context, if an app has one to offer now and none had in the snapshot before.
func AnnounceOffer(c flows.Console, before *engine.Snapshot) {
	state, offers := c.State(), func(app *engine.App) bool { return offerFor(app) != "" }
	if i := slices.IndexFunc(state.Snapshot.Apps, offers); i >= 0 && !slices.ContainsFunc(before.Apps, offers) {
		app := state.Snapshot.Apps[i]
		c.Notices().Warn(app.ID.Name + " deploys to " + offerFor(app) + ". " + state.Key(keymap.OpenCluster) + " on such an app opens its context.")
	}
}
