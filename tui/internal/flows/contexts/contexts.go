// Package contexts holds the flows that change the connection: switching or adding a
// kubeconfig context, opening a spoke, and logging in again. It must not carry a target or a
// credential from one context to another.
package contexts

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Commands gives the commands of this package.
func Commands() flows.Commands {
	return flows.Commands{
		keymap.Contexts:    flows.When(chooseContext, flows.Connected, noCommit),
		keymap.OpenCluster: {Run: openSpoke, Needs: []flows.Need{flows.AnApp, anOffer}, Label: openLabel},
		keymap.Login:       flows.When(login, flows.Connected, loginNeeded),
	}
}

// noCommit needs all writes to have ended, since a new engine would cancel them.
func noCommit(c flows.Console, _ flows.Selection) string {
	return flows.Unless(c.State().Session.Commits == 0, "a write is under way")
}

func chooseContext(c flows.Console, _ flows.Selection) tea.Cmd {
	s := c.State().Session
	if len(s.Contexts) == 0 {
		return c.Notices().Warn("The kubeconfig has no contexts.")
	}
	menu := &dialog.Menu{Title: "Contexts", Search: true}
	for _, name := range s.Contexts {
		menu.Items = append(menu.Items, dialog.Item{
			Label: "switch to " + name, Detail: flows.Unless(!slices.Contains(s.ReadOnly, name), "read-only"),
			Disabled: flows.Unless(name != s.Context(), "you are on it"), Run: func() tea.Cmd { return c.Connect(optionsFor(c.State().Launch, name)) },
		})
	}
	for _, name := range s.Contexts {
		if name == s.Context() {
			continue
		}
		options, verb := s.Options, "hide "
		options.Contexts = slices.DeleteFunc(slices.Clone(options.Contexts), func(shown string) bool { return shown == name })
		if len(options.Contexts) == len(s.Options.Contexts) {
			options.Contexts, verb = append(options.Contexts, name), "also show "
		}
		menu.Items = append(menu.Items, dialog.Item{
			Label: verb + name, Disabled: flows.Unless(len(options.Targets) == 0, "only without a TARGET"),
			Run: func() tea.Cmd { return c.Connect(options) },
		})
	}
	for _, name := range s.Engine.Spokes() {
		menu.Items = append(menu.Items, forgetItem(c, name))
	}
	return c.Dialogs().Open(menu)
}

// optionsFor turns the options of the launch into those for a context. Targets, --auto and the flags
// that name a server or a credential were meant for the first context. No other context gets them.
func optionsFor(options engine.Options, context string) engine.Options {
	first := options.Overrides
	if context == first.CurrentContext {
		return options
	}
	options.Targets, options.Bare, options.Yes, options.Contexts = nil, engine.Bare{}, false, nil
	options.Overrides = &clientcmd.ConfigOverrides{CurrentContext: context, Timeout: first.Timeout, AuthInfo: api.AuthInfo{
		Impersonate: first.AuthInfo.Impersonate, ImpersonateUID: first.AuthInfo.ImpersonateUID, ImpersonateGroups: first.AuthInfo.ImpersonateGroups,
	}}
	return options
}
