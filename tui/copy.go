package tui

import (
	"regexp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/diff"
)

func (m *model) copyText(content string) tea.Cmd {
	content = text.Inert(content) // it may well be pasted into a terminal
	m.tell("Copied " + text.Count(strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1, "line") + ".")
	return m.host.copy(content)
}

func (m *model) copyMenu(at selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Copy"}
	add := func(label, content string) {
		if content != "" {
			first, _, _ := strings.Cut(content, "\n")
			menu.Items = append(menu.Items, dialog.Item{Label: label, Detail: first, Run: func() tea.Cmd { return m.copyText(content) }})
		}
	}
	add("path", at.path)
	add("live value", rawValue(at.value))
	if at.field != nil {
		add("source value", rawValue(at.field.Desired))
	}
	add("diff", diff.Text(m.diff.Shown(), m.host.now()))
	if phase, failing := describe.Failure(at.app); failing {
		add("error", explain(phase.Problem))
	}
	add("diff command", m.appCommand("diff", at.app))
	add("sync command", m.appCommand("sync", at.app))
	if at.object != nil {
		id := at.object.ID
		name := strings.TrimSuffix(strings.ToLower(id.Kind)+"."+id.Group, ".") + "/" + id.Name
		flags := m.connectionFlags(at.app.ID.Context, id.Namespace)
		add("owners command", shellLine(append([]string{"reconsole", "owners", name}, flags...)))
		add("kubectl command", shellLine(append([]string{"kubectl", "get", name, "-o", "yaml"}, flags...)))
	}
	return m.open(menu)
}

func rawValue(value any) string {
	if s, isText := value.(string); isText {
		return s
	}
	return describe.Value(value)
}

// appCommand names the app as the command line did if that was its only target, and else by its record.
func (m *model) appCommand(verb string, app *engine.App) string {
	options := m.session.options
	if len(options.Targets) != 1 || len(m.snapshot.Apps) != 1 || strings.Contains(options.Targets[0], "@") {
		return shellLine(slices.Concat([]string{"reconsole", verb, app.ID.String()}, sourceFlags(options), m.connectionFlags(app.ID.Context, "")))
	}
	words := append([]string{"reconsole", verb, options.Targets[0]}, sourceFlags(options)...)
	if options.Bare.Name != "" {
		words = append(words, "--name", options.Bare.Name)
	}
	for _, file := range options.Bare.Values {
		words = append(words, "--values", file)
	}
	for _, value := range options.Bare.Set {
		words = append(words, "--set", value)
	}
	return shellLine(append(words, m.connectionFlags(app.ID.Context, options.Overrides.Context.Namespace)...))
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

// connectionFlags reach the same server as the same person, but hold no credential.
func (m *model) connectionFlags(context, namespace string) []string {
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
	add("--kubeconfig", m.kubeconfigFlag())
	overrides := m.session.options.Overrides
	if context == overrides.CurrentContext {
		add("--cluster", overrides.Context.Cluster)
		add("--user", overrides.Context.AuthInfo)
		add("--server", overrides.ClusterInfo.Server)
	}
	add("--as", overrides.AuthInfo.Impersonate)
	add("--as-group", overrides.AuthInfo.ImpersonateGroups...)
	return flags
}

func (m *model) kubeconfigFlag() string {
	if rules := m.options.Engine.Rules; rules != nil {
		return rules.ExplicitPath
	}
	return ""
}

var plainWord = regexp.MustCompile(`^[\w./:@,-][\w./:@,=-]*$`)

func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
