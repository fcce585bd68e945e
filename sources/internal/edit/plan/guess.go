package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

// guess is a way to set a chart's values that might give the field its value.
// Each setting's path has only map keys, because Helm replaces lists whole.
type guess struct {
	settings []edit.Change
	score    int
}

// The scores that rank a guess. The words that its key shares with the field's path add to them.
const (
	sameValue = 6
	partValue = 4
	sameName  = 4
	// sameTemplate is for a key that the object's own template names.
	sameTemplate = 3
)

// guesser guesses which values turn old into want. These are an object, or a YAML document in one of its fields.
type guesser struct {
	path      []manifest.Step
	old, want any
	// differences are those between old and want.
	differences []edit.Change
	// mentions has, by key, the fields beside which the object's own template names it.
	mentions map[string][]string
	omit     bool
}

// guesses lists the likeliest first.
func (p *planner) guesses() []guess {
	g := guesser{path: p.change.Path, old: p.old, want: p.want, differences: edit.Differences(p.old, p.want), mentions: map[string][]string{}, omit: p.Omit}
	for _, mention := range p.layout.Mentioned {
		if mention.File == p.object.File {
			g.mentions[keyID(mention.Key)] = append(g.mentions[keyID(mention.Key)], mention.Field)
		}
	}
	about := p.object.Kind + " " + p.object.File + " " + p.object.Name + " " + fmt.Sprint(p.change.Path)
	if p.Omit && show(p.change.Path) == "spec.replicas" {
		about += " autoscaling hpa"
	}
	ways := []func([]string, any) []guess{g.asSection, g.asScalar, g.asLines, g.asImage, g.asEntries, g.asSwitch}
	if inner, is := g.embedded(); is {
		ways = append(ways, inner.asSection, inner.asScalar)
		about += fmt.Sprint(inner.path)
	}
	words := wordsOf(about)
	var all []guess
	for _, place := range p.places() {
		kinship := place.bonus
		if g.mentions[keyID(place.outer())] != nil {
			kinship += sameTemplate
		}
		for _, word := range wordsOf(strings.Join(place.key, " ")) {
			if slices.ContainsFunc(words, func(other string) bool { return related(word, other) }) {
				kinship += 2
			} else {
				kinship--
			}
		}
		for _, way := range ways {
			for _, found := range way(place.key, place.value) {
				all = append(all, guess{place.lift(found.settings, p.layout.Effective), found.score + kinship})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b guess) int { return cmp.Compare(b.score, a.score) })
	tried := map[string]bool{}
	return slices.DeleteFunc(all, func(g guess) bool {
		id := string(g.values())
		repeated := tried[id]
		tried[id] = true
		return repeated || len(g.settings) == 0
	})
}

// values returns the settings as a document of values, in JSON.
func (g guess) values() []byte {
	var values any = map[string]any{}
	for _, setting := range g.settings {
		values, _ = setting.On(values)
	}
	encoded, _ := json.Marshal(values) // It came from JSON.
	return encoded
}

func keyID(key []string) string { return strings.Join(key, "\x00") }

// setting gives a value to a key, or to a key beneath that.
func setting(key []string, value any, beneath ...string) edit.Change {
	return edit.Change{Path: manifest.Fields(slices.Concat(key, beneath)...), Value: value}
}

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

func wordsOf(text string) []string {
	words := word.FindAllString(text, -1)
	for i := range words {
		words[i] = strings.TrimSuffix(strings.ToLower(words[i]), "s")
	}
	return words
}

func related(a, b string) bool {
	const telling = 3
	return a == b || min(len(a), len(b)) >= telling && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

func named(key []string, field string) bool {
	others := wordsOf(field)
	return len(key) > 0 && len(others) > 0 && slices.Contains(wordsOf(key[len(key)-1]), others[len(others)-1])
}

// asSection guesses that the template copies a value into the object with toYaml or range. The value may be a
// whole section of the object, or a part of one.
func (g guesser) asSection(key []string, value any) (guesses []guess) {
	for length := 1; length <= len(g.path); length++ {
		field := g.path[length-1].Field
		old, _ := manifest.Get(g.old, g.path[:length])
		want, _ := manifest.Get(g.want, g.path[:length])
		if field == "" || len(key) == 0 || !isSection(old) || !isSection(want) || !isSection(value) {
			continue
		}
		score := 0
		if named(key, field) {
			score += sameName
		}
		if !isEmpty(value) && edit.Equal(old, value) {
			score += sameValue
		}
		if changed, ok := rebased(value, old, want); ok && score > 0 {
			guesses = append(guesses, guess{settingsFor(key, value, changed), score})
		}
		// Any value may replace a section that the template makes up, such as a preset of resources. It must then be whole.
		if _, isMap := want.(map[string]any); isMap && named(key, field) && isEmpty(value) && !isEmpty(old) {
			guesses = append(guesses, guess{[]edit.Change{setting(key, want)}, score})
		}
	}
	return guesses
}

func isSection(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return true
	}
	return false
}

// rebased applies to value the changes that turn old into want. old is a section of the object, and value is
// the Helm value that gives all or part of it.
func rebased(value, old, want any) (any, bool) {
	if edit.Equal(value, old) || isEmpty(value) && isEmpty(old) {
		return want, true
	}
	oldItems, wasList := old.([]any)
	if items, isList := want.([]any); isList || wasList {
		if fields, _ := value.(map[string]any); len(fields) > 0 {
			return nil, false
		}
		// An item of old that the value lacks is written in the template, so it must not be added to the
		// value.
		own := slices.DeleteFunc(slices.Clone(oldItems), func(item any) bool { return holds(listAt(value), item) })
		return slices.DeleteFunc(slices.Clone(items), func(item any) bool { return holds(own, item) }), true
	}
	for _, change := range leafChanges(old, want) {
		var err error
		if value, err = change.On(value); err != nil {
			return nil, false
		}
	}
	return value, true
}

func holds(items []any, wanted any) bool {
	return slices.ContainsFunc(items, func(item any) bool { return edit.Equal(item, wanted) })
}

// leafChanges is edit.Differences for values that are merged, not replaced: maps change key by key, lists whole.
func leafChanges(old, want any) (changes []edit.Change) {
	oldFields, wasMap := old.(map[string]any)
	fields, isMap := want.(map[string]any)
	if edit.Equal(old, want) {
		return nil
	}
	if !wasMap || !isMap {
		return []edit.Change{{Value: want}}
	}
	for _, name := range sortedKeys(fields) {
		for _, change := range leafChanges(oldFields[name], fields[name]) {
			changes = append(changes, change.Under(manifest.Step{Field: name}))
		}
	}
	for _, name := range sortedKeys(oldFields) {
		if _, stays := fields[name]; !stays {
			changes = append(changes, edit.Change{Path: manifest.Fields(name), Remove: true})
		}
	}
	return changes
}

// settingsFor gives the settings that turn a key's value into another. To Helm, null removes.
func settingsFor(key []string, old, want any) (settings []edit.Change) {
	for _, change := range leafChanges(old, want) {
		change.Remove = false
		settings = append(settings, change.Under(manifest.Fields(key...)...))
	}
	return settings
}

// asScalar guesses that a value is all or part of the one text or number that changes.
func (g guesser) asScalar(key []string, value any) []guess {
	differences := g.differences
	if len(differences) != 1 || value != nil && isSection(value) {
		return nil
	}
	old, _ := manifest.Get(g.old, differences[0].Path)
	want, last := differences[0].Value, differences[0].Path[len(differences[0].Path)-1].Field
	if last == "" && isSection(old) && isSection(want) {
		// When an item such as an environment variable is added or removed, look at its value field.
		old, _ = manifest.Get(old, manifest.Fields("value"))
		want, _ = manifest.Get(want, manifest.Fields("value"))
	}
	if want != nil && isSection(want) {
		return nil
	}
	one := func(given any, score int) []guess {
		if named(key, last) {
			score += sameName
		}
		return []guess{{[]edit.Change{setting(key, given)}, score}}
	}
	oldText, text, wantText := fmt.Sprint(old), fmt.Sprint(value), fmt.Sprint(want)
	switch {
	case value == nil || value == "":
		if _, argument, isFlag := strings.Cut(wantText, "="); isFlag && strings.HasPrefix(wantText, "-") {
			return one(argument, 0)
		}
		return one(want, 0)
	case text == oldText && want == nil:
		return one(nil, sameValue)
	case text == oldText:
		return one(like(value, want), sameValue)
	}
	if part, found := replacementOf(text, oldText, wantText); found {
		return one(like(value, part), partValue)
	}
	return nil
}

// like converts text to the type of the value that it replaces, if nothing is lost by that.
func like(old, want any) any {
	text, isText := want.(string)
	if _, wasText := old.(string); wasText || !isText {
		return want
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && fmt.Sprint(number) == text {
		return number
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

// asSwitch guesses that a boolean makes the template write the field, or leave it out.
func (g guesser) asSwitch(key []string, value any) []guess {
	on, isSwitch := value.(bool)
	if !isSwitch || len(g.differences) != 1 {
		return nil
	}
	path := g.differences[0].Path
	_, existed := manifest.Get(g.old, path)
	flipped := []edit.Change{setting(key, !on)}
	switch {
	case existed && !g.differences[0].Remove:
	case slices.Contains(g.mentions[keyID(key)], path[len(path)-1].Field):
		return []guess{{flipped, partValue}}
	case g.omit:
		// The condition may be in a helper.
		return []guess{{flipped, 0}}
	}
	return nil
}
