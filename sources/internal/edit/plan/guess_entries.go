package plan

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

// entry is a flag or an environment variable.
type entry struct {
	name, value string
	// flag is the whole argument, or "" for a variable.
	flag string
}

// entriesIn returns the items of one list that another lacks. ok is false unless they all are entries.
func entriesIn(items, others []any) (entries []entry, ok bool) {
	for _, item := range items {
		fields, _ := item.(map[string]any)
		switch text, _ := item.(string); {
		case holds(others, item):
		case strings.HasPrefix(text, "-"):
			name, value, _ := strings.Cut(strings.TrimLeft(text, "-"), "=")
			entries = append(entries, entry{name, value, text})
		case len(fields) == 2 && manifest.StringAt(item, "name") != "" && fields["value"] != nil:
			entries = append(entries, entry{name: manifest.StringAt(item, "name"), value: manifest.StringAt(item, "value")})
		default:
			return nil, false
		}
	}
	return entries, true
}

// asEntries guesses that the template makes flags or variables from a map, or flags from a list of its own name.
func (g guesser) asEntries(key []string, value any) (guesses []guess) {
	if !isSection(value) {
		return nil
	}
	for length, step := range g.path {
		kin, found := entryWords[step.Field]
		if !found || !slices.ContainsFunc(kin, func(word string) bool { return named(key, word) }) {
			continue
		}
		old, want := listAt(g.old, g.path[:length+1]...), listAt(g.want, g.path[:length+1]...)
		added, addedOK := entriesIn(want, old)
		removed, removedOK := entriesIn(old, want)
		if !addedOK || !removedOK {
			continue
		}
		items, isList := value.([]any)
		if !isList {
			guesses = append(guesses, guess{entriesInMap(key, added, removed), sameName})
		}
		if (isList || value == nil) && step.Field != "env" {
			for _, dashes := range []string{"", "-"} {
				guesses = append(guesses, guess{[]edit.Change{setting(key, flagsInList(items, added, removed, dashes))}, sameName})
			}
		}
	}
	return guesses
}

// entryWords has, for each of a container's lists, the words by which charts call the values that add to it.
var entryWords = map[string][]string{
	"args": {"args", "arguments", "flags", "options"}, "command": {"args", "arguments", "flags", "options"}, "env": {"env", "environment"},
}

func entriesInMap(key []string, added, removed []entry) (settings []edit.Change) {
	for _, gone := range removed {
		if !slices.ContainsFunc(added, func(other entry) bool { return other.name == gone.name }) {
			settings = append(settings, setting(key, nil, gone.name))
		}
	}
	for _, one := range added {
		settings = append(settings, setting(key, one.value, one.name))
	}
	return settings
}

// flagsInList changes a list of flags, which are written without the given characters at their start.
func flagsInList(items []any, added, removed []entry, without string) []any {
	items = slices.Clone(items)
	for _, gone := range removed {
		at := slices.Index(items, any(strings.TrimLeft(gone.flag, without)))
		if at < 0 {
			continue
		}
		if i := slices.IndexFunc(added, func(other entry) bool { return other.name == gone.name }); i >= 0 {
			items[at], added = strings.TrimLeft(added[i].flag, without), slices.Delete(slices.Clone(added), i, i+1)
		} else {
			items = slices.Delete(items, at, at+1)
		}
	}
	for _, one := range added {
		items = append(items, strings.TrimLeft(one.flag, without))
	}
	return items
}
