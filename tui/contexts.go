package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// contextOf is the selected app's context, or else the connected one.
func (m *model) contextOf(at selection) string {
	if at.app != nil {
		return at.app.ID.Context
	}
	if len(m.snapshot.Clusters) > 0 {
		return m.snapshot.Clusters[0].Context
	}
	return ""
}

func (m *model) chooseContext(selection) tea.Cmd {
	s := m.session
	if len(s.contexts) == 0 {
		return m.warn("The kubeconfig has no contexts.")
	}
	menu := &dialog.Menu{Title: "Contexts", Search: true}
	for _, name := range s.contexts {
		menu.Items = append(menu.Items, dialog.Item{
			Label: "switch to " + name, Detail: unless(!slices.Contains(s.locked, name), "read-only"),
			Disabled: unless(name != s.context(), "you are on it"), Run: func() tea.Cmd { return m.connect(m.optionsFor(name)) },
		})
	}
	for _, name := range s.contexts {
		if name == s.context() {
			continue
		}
		options, verb := s.options, "hide "
		options.Contexts = slices.DeleteFunc(slices.Clone(options.Contexts), func(shown string) bool { return shown == name })
		if len(options.Contexts) == len(s.options.Contexts) {
			options.Contexts, verb = append(options.Contexts, name), "also show "
		}
		menu.Items = append(menu.Items, dialog.Item{
			Label: verb + name, Disabled: unless(len(options.Targets) == 0, "only without a TARGET"),
			Run: func() tea.Cmd { return m.connect(options) },
		})
	}
	return m.open(menu)
}

// optionsFor gives the options for another context. Targets, --auto, and flags
// that name a server or a credential were meant for the first one, and stay there.
func (m *model) optionsFor(context string) engine.Options {
	options := m.options.Engine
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

// expiredLogin gives the first cluster that refuses our credentials.
func expiredLogin(snapshot *engine.Snapshot) *engine.Cluster {
	for i, cluster := range snapshot.Clusters {
		if cluster.Problem != nil && cluster.Problem.Cause == fault.Credentials {
			return &snapshot.Clusters[i]
		}
	}
	return nil
}

func loginNeeded(m *model, _ selection) string {
	return unless(expiredLogin(m.snapshot) != nil, "no cluster refuses the login")
}
