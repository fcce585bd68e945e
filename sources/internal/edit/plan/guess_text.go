package plan

import (
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

// texts returns the one text that changes, as it is and as it should become.
func (g guesser) texts() (old, want string, found bool) {
	if len(g.differences) != 1 {
		return "", "", false
	}
	current, _ := manifest.Get(g.old, g.differences[0].Path)
	old, wasText := current.(string)
	want, isText := g.differences[0].Value.(string)
	return old, want, wasText && isText
}

// replacementOf finds a part in old that covers all that changes, and returns what want has in its place.
func replacementOf(part, old, want string) (string, bool) {
	same := 0
	for same < min(len(old), len(want)) && old[same] == want[same] {
		same++
	}
	at := strings.LastIndex(old[:min(same+len(part), len(old))], part)
	if at < 0 {
		return "", false
	}
	return strings.CutSuffix(want[at:], old[at+len(part):])
}

// asLines guesses that a value gives some lines of a file in a ConfigMap, perhaps indented.
func (g guesser) asLines(key []string, value any) []guess {
	old, want, isText := g.texts()
	own, _ := value.(string)
	if !isText || !strings.Contains(want, "\n") || value != nil && value != own {
		return nil
	}
	if own == "" {
		if added := addedLines(old, want); added != "" && g.mentions[keyID(key)] != nil {
			return []guess{{[]edit.Change{setting(key, unindented(added, marginOf(added)))}, partValue}}
		}
		return nil
	}
	lines := strings.TrimRight(own, "\n")
	first, _, _ := strings.Cut(lines, "\n")
	before, _, found := strings.Cut(old, first)
	margin := before[strings.LastIndex(before, "\n")+1:]
	if !found || strings.TrimSpace(margin) != "" {
		return nil
	}
	if part, found := replacementOf(margin+strings.ReplaceAll(lines, "\n", "\n"+margin), old, want); found {
		return []guess{{[]edit.Change{setting(key, unindented(part, margin)+own[len(lines):])}, sameValue}}
	}
	return nil
}

// addedLines returns the lines that want has in one place, if it is otherwise the same as old.
func addedLines(old, want string) string {
	before, after := strings.Split(old, "\n"), strings.Split(want, "\n")
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	added, only := strings.CutSuffix(strings.Join(after, "\n"), strings.Join(before, "\n"))
	if !only {
		return ""
	}
	return strings.TrimSuffix(added, "\n")
}

func marginOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " "))] }

func unindented(text, margin string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, margin), "\n"+margin, "\n")
}

// embedded returns the guesser for a text that is itself a YAML document, which the template may make from a map.
func (g guesser) embedded() (guesser, bool) {
	old, want, isText := g.texts()
	if !isText {
		return g, false
	}
	path := g.differences[0].Path
	name := path[len(path)-1].Field
	before, after := yamlIn(old), yamlIn(want)
	if name == "" || before == nil || after == nil {
		return g, false
	}
	// The value for the whole document may be named after its file.
	g.old, g.want = map[string]any{name: before}, map[string]any{name: after}
	if g.differences = edit.Differences(g.old, g.want); len(g.differences) == 0 {
		return g, false
	}
	g.path = g.differences[0].Path
	return g, true
}

// yamlIn returns the map or list that a text spells, or nil.
func yamlIn(value any) any {
	text, _ := value.(string)
	documents, err := manifest.Parse("", []byte(text))
	if err != nil || len(documents) != 1 || !isSection(documents[0].Value) {
		return nil
	}
	return documents[0].Value
}

func sameYAML(a, b any) bool {
	first := yamlIn(a)
	return first != nil && edit.Equal(first, yamlIn(b))
}
