package browse

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Kinds lets the palette take "KIND" and "KIND NAMESPACE". It lists in the context that has the selected objects.
func Kinds(c flows.Console, at flows.Selection) dialog.Suggester {
	return func(typed string) (found dialog.Suggestions) {
		state := c.State()
		word, namespace, ok := parse(typed)
		if !ok || state.Session == nil {
			return found
		}
		query := engine.ObjectQuery{Context: state.ContextAt(at), Namespace: namespace}
		item := func(kind, detail string) dialog.Item {
			query := query
			query.Kind = kind
			return dialog.Item{Label: kind, Detail: detail, Run: func() tea.Cmd { return List(c, query) }}
		}
		for _, kind := range state.Session.Engine.Kinds(query.Context) {
			detail := "List each " + kind.Kind
			if kind.Namespaced && namespace != "" {
				detail += " in " + namespace
			}
			switch {
			case means(word, kind):
				found.Exact = append(found.Exact, item(kind.String(), detail))
			case len(word) > 1 && strings.HasPrefix(kind.String(), word):
				found.Partial = append(found.Partial, item(kind.String(), detail))
			}
		}
		// The kind may be newer than the last discovery, or be written with its version.
		found.Otherwise = []dialog.Item{item(word, "No action matches; ask the cluster for this kind")}
		return found
	}
}

// parse also takes kubectl's -n and -A, and k9s's "all".
func parse(typed string) (kind, namespace string, ok bool) {
	words := strings.Fields(strings.ToLower(typed))
	if len(words) > 1 && slices.Contains([]string{"-n", "--namespace", "-a", "--all-namespaces", "all"}, words[1]) {
		words = slices.Delete(words, 1, 2)
	}
	if len(words) == 0 || len(words) > 2 {
		return "", "", false
	}
	return words[0], strings.Join(words[1:], ""), true
}

func means(word string, kind engine.KindNames) bool {
	name, group, qualified := strings.Cut(word, ".")
	return (name == kind.Plural || slices.Contains(kind.Aliases, name)) && (!qualified || group == kind.Group)
}
