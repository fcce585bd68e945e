package mask

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// Stencil hides the values that a secret has given to an object of any kind. It fits the manifest and the live object,
// whose lists may have other items. The zero value hides nothing.
type Stencil struct {
	patterns []pattern
	texts    Texts
}

// pattern leads to a secret value. It is empty once it has arrived.
type pattern []step

// step is a map key, or else it picks list items.
type step struct {
	field string
	// name picks the item of that name. Without one, any item may be the one that has the secret.
	name string
	// public are the items of the list that are known to hold none.
	public []any
}

var lastApplied = pattern{{field: "metadata"}, {field: "annotations"}, {field: diff.LastApplied}}

// Of is the stencil of a rendered object, which may be nil.
func Of(object *sources.Object) Stencil {
	if object == nil || object.Secrecy == nil {
		return Stencil{}
	}
	s := Stencil{patterns: []pattern{lastApplied}, texts: TextsOf(object.Secrecy.Texts)}
	content, places := object.Value(), object.Secrecy.Places()
	for _, place := range places {
		if p := patternOf(content, place, places); !p.identifies() {
			s.patterns = append(s.patterns, p)
		}
	}
	return s
}

// Stencil hides each value that holds one of the texts.
func (t Texts) Stencil() Stencil { return Stencil{texts: t} }

// And hides what either stencil does.
func (s Stencil) And(other Stencil) Stencil {
	return Stencil{slices.Concat(s.patterns, other.patterns), slices.Concat(s.texts, other.texts)}
}

func patternOf(content map[string]any, place []sources.Step, all [][]sources.Step) pattern {
	isSecret := func(steps ...sources.Step) bool {
		return slices.ContainsFunc(all, func(other []sources.Step) bool {
			return len(other) >= len(steps) && slices.EqualFunc(other[:len(steps)], steps, func(a, b sources.Step) bool { return a.Field == b.Field && a.Index == b.Index })
		})
	}
	p := make(pattern, len(place))
	for i, at := range place {
		if p[i].field = at.Field; at.Field != "" {
			continue
		}
		if item, _ := manifest.Get(content, place[:i+1]); !isSecret(append(slices.Clip(place[:i+1]), sources.Step{Field: "name"})...) && i < len(place)-1 {
			p[i].name = manifest.StringAt(item, "name")
		}
		list, _ := manifest.Get(content, place[:i])
		items, _ := list.([]any)
		for index, item := range items {
			if !isSecret(append(slices.Clip(place[:i]), sources.Step{Index: index})...) {
				p[i].public = append(p[i].public, item)
			}
		}
	}
	return p
}

// identity is what names an object. It is shown everywhere.
var identity = []fields.Path{fields.Named("apiVersion"), fields.Named("kind"), fields.Named("metadata", "name"), fields.Named("metadata", "namespace")}

func (p pattern) identifies() bool {
	return len(p) == 2 && slices.ContainsFunc(identity, fields.Named(p[0].field, p[1].field).Equals)
}

func (s Stencil) below(matches func(step) bool) Stencil {
	below := Stencil{texts: s.texts}
	for _, p := range s.patterns {
		if len(p) == 0 {
			below.patterns = append(below.patterns, p)
		} else if matches(p[0]) {
			below.patterns = append(below.patterns, p[1:])
		}
	}
	return below
}

func (s Stencil) field(name string) Stencil {
	return s.below(func(next step) bool { return next.field == name })
}

// item takes what is known of a list's item: all of it, its keys, or nothing.
func (s Stencil) item(item any) Stencil {
	name := manifest.StringAt(item, "name")
	return s.below(func(next step) bool {
		if next.name != "" && name != "" {
			return next.name == name
		}
		return next.field == "" && !slices.ContainsFunc(next.public, func(public any) bool { return fields.Equal(public, item) })
	})
}

func (s Stencil) at(element fieldpath.PathElement) Stencil {
	switch {
	case element.FieldName != nil:
		return s.field(*element.FieldName)
	case element.Value != nil:
		return s.item((*element.Value).Unstructured())
	case element.Key != nil:
		keys := map[string]any{}
		for _, key := range *element.Key {
			keys[key.Name] = key.Value.Unstructured()
		}
		return s.item(keys)
	}
	return s.item(nil)
}

// Value returns a copy of the value at a path, with standIn for each secret in it.
func (s Stencil) Value(path fields.Path, value any, standIn string) any {
	for _, element := range path {
		s = s.at(element)
	}
	return s.replace(value, func(any) any { return standIn })
}

// Covers reports whether the value at a path has a secret in it.
func (s Stencil) Covers(path fields.Path, value any) bool {
	return !fields.Equal(s.Value(path, value, Live), value)
}

// Object returns an object's content with its secrets masked.
func (s Stencil) Object(content map[string]any) map[string]any {
	return s.object(content, func(any) any { return Live })
}

// Pair is Object for two versions of an object, in which a changed secret still shows as changed. Either may be nil.
func (s Stencil) Pair(before, after map[string]any) (_, _ map[string]any) {
	old := Stencil{patterns: s.patterns}.Secrets(before)
	return s.Object(before), s.object(after, func(secret any) any {
		if slices.Contains(old, fmt.Sprint(secret)) {
			return Live
		}
		return Desired
	})
}

func (s Stencil) object(content map[string]any, standIn func(secret any) any) map[string]any {
	if content == nil {
		return nil
	}
	masked, _ := s.replace(content, standIn).(map[string]any)
	for _, path := range identity {
		if value, has := fields.Get(content, path); has {
			fields.Set(masked, path, value)
		}
	}
	return masked
}

// Secrets spells the values that Object would mask, and lists the texts that the stencil knows already.
func (s Stencil) Secrets(content map[string]any) []string {
	secrets := slices.Clone(s.texts)
	s.replace(content, func(secret any) any {
		secrets = append(secrets, fmt.Sprint(secret))
		return secret
	})
	return secrets
}

func (s Stencil) replace(value any, standIn func(secret any) any) any {
	if value == nil || len(s.patterns)+len(s.texts) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for name, entry := range value {
			entries[name] = s.field(name).replace(entry, standIn)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.item(item).replace(item, standIn)
		}
		return items
	}
	if text, _ := value.(string); s.texts.in(text) || slices.ContainsFunc(s.patterns, func(p pattern) bool { return len(p) == 0 }) {
		return standIn(value)
	}
	return value
}

// Texts are secrets to look for where their place is not known: in other objects, in Events and in logs.
type Texts []string

// shortestText keeps a secret such as "true" or "5432" from hiding half of what is shown.
const shortestText = 6

// TextsOf has each secret that is long enough, also in base64, and each of its lines.
func TextsOf(secrets []string) Texts {
	var texts Texts
	for _, secret := range secrets {
		if len(secret) >= shortestText {
			texts = append(texts, base64.StdEncoding.EncodeToString([]byte(secret)))
		}
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestText {
				texts = append(texts, line)
			}
		}
	}
	// The longest first, so that one which contains another goes whole.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

func (t Texts) in(text string) bool {
	return slices.ContainsFunc(t, func(secret string) bool { return strings.Contains(text, secret) })
}

// Scrub masks the secrets in a line.
func (t Texts) Scrub(line string) string { return t.scrub(line, Live) }

func (t Texts) scrub(line, standIn string) string {
	for _, secret := range t {
		line = strings.ReplaceAll(line, secret, standIn)
	}
	return line
}

// Pair masks the secrets in the two sides of a difference, and leaves the text around them. A secret may be as common a
// word as "postgres", which must not hide the change of an image's tag.
func (t Texts) Pair(live, desired any) (_, _ any) {
	before := t.Stencil().replace(live, func(text any) any { return t.Scrub(fmt.Sprint(text)) })
	after := t.Stencil().replace(desired, func(text any) any { return t.Scrub(fmt.Sprint(text)) })
	if fields.Equal(before, after) && !fields.Equal(live, desired) {
		after = t.Stencil().replace(desired, func(text any) any { return t.scrub(fmt.Sprint(text), Desired) })
	}
	return before, after
}
