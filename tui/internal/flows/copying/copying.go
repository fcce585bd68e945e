// Package copying holds the copy menu: a field's path and values, the diff, the error, and
// the equivalent command lines. It must never put a credential into a command line.
package copying

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/diff"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Menu offers what can be copied for a selection. shown are the objects that Diff lists.
func Menu(c flows.Console, at flows.Selection, shown []*engine.Resource) tea.Cmd {
	state := c.State()
	menu := &dialog.Menu{Title: "Copy"}
	add := func(label, content string) {
		if content != "" {
			first, _, _ := strings.Cut(content, "\n")
			menu.Items = append(menu.Items, dialog.Item{Label: label, Detail: first, Run: func() tea.Cmd { return flows.Copy(c, content) }})
		}
	}
	if viewer := c.Dialogs().Viewer(); at.InViewer && viewer != nil {
		add("all rows", viewer.Text())
		shown = nil
		if at.Object != nil {
			add("name", at.Object.ID.Name)
			shown = []*engine.Resource{at.Object}
		}
	}
	add("path", at.Path)
	add("live value", rawValue(at.Value))
	if at.Field != nil {
		add("source value", rawValue(at.Field.Desired))
	}
	add("diff", diff.Text(shown, state.Now))
	if at.App != nil && (!at.InViewer || at.OnAppRow) {
		if phase, failing := describe.Failure(at.App); failing {
			add("error", describe.Error(phase.Problem))
		}
		for _, branch := range at.App.Unmerged {
			add("pull request", branch.PullRequest)
			add("push command", branch.PushCommand)
		}
		add("diff command", appCommand(state, "diff", at.App))
		add("sync command", appCommand(state, "sync", at.App))
	}
	if at.Object != nil {
		id := at.Object.ID
		name := strings.TrimSuffix(strings.ToLower(id.Kind)+"."+id.Group, ".") + "/" + id.Name
		flags := connectionFlags(state, state.ContextAt(at), id.Namespace)
		add("owners command", text.ShellLine(append([]string{"reconsole", "owners", name}, flags...)...))
		add("kubectl command", text.ShellLine(append([]string{"kubectl", "get", name, "-o", "yaml"}, flags...)...))
	}
	return c.Dialogs().Open(menu)
}

func rawValue(value any) string {
	if s, isText := value.(string); isText {
		return s
	}
	return describe.Value(value)
}

// appCommand gives a command line for an app. If the console was started on this one app, it repeats
// that target and its flags. Otherwise it uses the app's name. So it does for a target with an @, which may hold a login.
func appCommand(state flows.State, verb string, app *engine.App) string {
	options := state.Session.Options
	if len(options.Targets) != 1 || len(state.Snapshot.Apps) != 1 || strings.Contains(options.Targets[0], "@") {
		return text.ShellLine(slices.Concat([]string{"reconsole", verb, app.ID.String()}, sourceFlags(options), spokeFlags(app), connectionFlags(state, app.ID.Context, ""))...)
	}
	words := slices.Concat([]string{"reconsole", verb, options.Targets[0]}, sourceFlags(options), spokeFlags(app))
	if options.Bare.Name != "" {
		words = append(words, "--name", options.Bare.Name)
	}
	for _, file := range options.Bare.Values {
		words = append(words, "--values", file)
	}
	for _, value := range options.Bare.Set {
		words = append(words, "--set", value)
	}
	return text.ShellLine(append(words, connectionFlags(state, app.ID.Context, options.Overrides.Context.Namespace)...)...)
}

// spokeFlags make a command follow the app as the console does. A command does not know the spokes that a console remembers.
func spokeFlags(app *engine.App) []string {
	if app.Destination == "" || app.Destination == app.ID.Context {
		return nil
	}
	return []string{"--contexts", app.Destination}
}

func sourceFlags(options engine.Options) (flags []string) {
	if options.AllowLocalSources {
		flags = append(flags, "--allow-local-sources")
	}
	if options.RepositorySecrets {
		flags = append(flags, "--use-repository-secrets")
	}
	return flags
}

// connectionFlags make a command reach the same server as the same user. They never include a credential.
func connectionFlags(state flows.State, context, namespace string) []string {
	var flags []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, flag, value)
			}
		}
	}
	add("-n", namespace)
	add("--context", context)
	add("--kubeconfig", state.Kubeconfig())
	overrides := state.Session.Options.Overrides
	if context == overrides.CurrentContext {
		add("--cluster", overrides.Context.Cluster)
		add("--user", overrides.Context.AuthInfo)
		add("--server", overrides.ClusterInfo.Server)
	}
	add("--as", overrides.AuthInfo.Impersonate)
	add("--as-group", overrides.AuthInfo.ImpersonateGroups...)
	return flags
}
