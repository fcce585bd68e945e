package blame

import (
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
)

// Input is a part of what a tool renders, as unstructured content. A change replaces Value, and never writes into it.
type Input struct {
	Value any
	// Changed is set while Value is not the original.
	Changed bool
}

// Setting is one value of an Input.
type Setting struct {
	In   *Input
	Path []manifest.Step
	// Text is what a field would get from it: all of the value, or a part such as an image's tag.
	Text string
	// Other, if set, is tried in place of Text. It is for a value that must be one of a few.
	Other string
	// Name is that of the fields that it most likely gives. If OnlyNamed is set, it can give no others.
	Name      string
	OnlyNamed bool
	// Copied says that the tool computes nothing from it. If a field changes in another way, the setting only selects, as a patch's name does.
	Copied bool
	// Rank is higher for a setting of higher precedence, within its Stage.
	Rank int
	// Place finds its line.
	Place func() Place

	// twins counts the settings with the same Text that come before it in a trial. Each gets another value.
	twins int
}

// Place is where a Setting is written.
type Place struct {
	Line
	// Below are the lines that set the same key with lower precedence.
	Below []Line
	// Entry is the path in the Input to remove, to see what the setting overrides. It is nil if that would show nothing.
	Entry []manifest.Step
	// Guessed says that the setting's value may not come from this line.
	Guessed bool
}

// Leaves yields the scalars under a value that are not empty, with their paths, in the order of their keys.
func Leaves(value any, at ...manifest.Step) iter.Seq2[[]manifest.Step, string] {
	return func(yield func([]manifest.Step, string) bool) { walk(value, at, yield) }
}

func walk(value any, at []manifest.Step, yield func([]manifest.Step, string) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if name != "" && !walk(value[name], append(slices.Clip(at), manifest.Step{Field: name}), yield) {
				return false
			}
		}
	case []any:
		for i, item := range value {
			if !walk(item, append(slices.Clip(at), manifest.Step{Index: i}), yield) {
				return false
			}
		}
	default:
		if text := strings.TrimSpace(Spell(value)); value != nil && text != "" {
			return yield(at, text)
		}
	}
	return true
}

// Spell writes a text as it is, and any other value as JSON.
func Spell(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	encoded, _ := json.Marshal(value) // It came from JSON or YAML.
	return string(encoded)
}

// Lines is a text as an Input's Value. Join is the way back.
func Lines(text []byte) any {
	var lines []any
	for line := range strings.Lines(string(text)) {
		lines = append(lines, line)
	}
	return lines
}

// Join returns the text of an Input that was made by Lines.
func (in *Input) Join() (text []byte) {
	lines, _ := in.Value.([]any)
	for _, line := range lines {
		text = append(text, Spell(line)...)
	}
	return text
}

func isSealed(node *yaml.Node) bool {
	return sealed.In([]byte(node.Value)) || slices.ContainsFunc(node.Content, isSealed)
}

// apply makes a change until undo is called. A change that no longer fits the Input is left out.
func (in *Input) apply(change edit.Change) (undo func()) {
	before := *in
	if _, found := manifest.Get(in.Value, change.Path); found {
		if changed, err := change.On(in.Value); err == nil {
			*in = Input{Value: changed, Changed: true}
		}
	}
	return func() { *in = before }
}

// vary gives the setting another value of the same type.
func (s *Setting) vary() (undo func()) {
	value, _ := manifest.Get(s.In.Value, s.Path)
	switch old := value.(type) {
	case bool:
		value = !old
	case int64:
		value = old + 1 + int64(s.twins)
	case float64:
		value = old + 1 + float64(s.twins)
	case string:
		if at := lastToken(old, s.Text); at >= 0 {
			value = old[:at] + s.other() + old[at+len(s.Text):]
		}
	}
	return s.In.apply(edit.Change{Path: s.Path, Value: value})
}

var (
	leadingNumber = regexp.MustCompile(`^v?\d+(\.\d+)*`)
	lastCharacter = regexp.MustCompile(`[[:alnum:]][^[:alnum:]]*$`)
)

// other is Text as vary changes it. A version stays a version, a quantity a quantity, and a name is no longer than it was.
func (s *Setting) other() string {
	value, _ := manifest.Get(s.In.Value, s.Path)
	switch value := value.(type) {
	case int64:
		return Spell(value + 1 + int64(s.twins))
	case float64:
		return Spell(value + 1 + float64(s.twins))
	}
	at := len(leadingNumber.FindString(s.Text)) - 1
	switch found := lastCharacter.FindStringIndex(s.Text); {
	case s.Other != "":
		return s.Other
	case s.isSwitch():
		return strconv.FormatBool(s.Text == "false")
	case found == nil || isTemplate(s.Text):
		return s.Text + "x"
	case at < 0:
		at = found[0]
	}
	// A number must not come to start with 0.
	alphabet := "123456789"
	if old := rune(s.Text[at]); unicode.IsLower(old) {
		alphabet = "abcdefghijklmnopqrstuvwxyz"
	} else if unicode.IsUpper(old) {
		alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	}
	next := strings.IndexByte(alphabet, s.Text[at]) + 1 + s.twins%(len(alphabet)-1)
	return s.Text[:at] + string(alphabet[next%len(alphabet)]) + s.Text[at+1:]
}

func (s *Setting) isSwitch() bool { return s.Text == "true" || s.Text == "false" }

// isTemplate is true of a value that a chart may pass through tpl. Its own text then shows in no field.
func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// Holds reports whether a text has a token that is not just a part of a longer word or number. 512 is a token of 512Mi.
func Holds(text, token string) bool { return lastToken(text, token) >= 0 }

func lastToken(text, token string) int {
	for end := len(text); token != ""; {
		at := strings.LastIndex(text[:end], token)
		if after := at + len(token); at < 0 || (at == 0 || !joins(text[at-1], token[0])) && (after == len(text) || !joins(text[after], text[after-1])) {
			return at
		}
		end = at + len(token) - 1
	}
	return -1
}

func joins(a, b byte) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	isLetter := func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
	return isDigit(a) && isDigit(b) || isLetter(a) && isLetter(b)
}

// SpellPath writes a path for people, such as helm.parameters[image.tag].value.
func SpellPath(path []manifest.Step) string {
	var text strings.Builder
	for _, step := range path {
		switch {
		case step.Field != "":
			text.WriteString("." + step.Field)
		case len(step.Keys) > 0:
			text.WriteString("[" + strings.Join(slices.Sorted(maps.Values(step.Keys)), ",") + "]")
		default:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
