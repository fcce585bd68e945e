package toolkit

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Place leads to a value in an object's JSON, by map keys and list indexes.
type Place = []manifest.Step

// Secrecy says which of an object's values come from secrets. It is never changed once an object has it.
type Secrecy struct {
	// Unknown values could not be had. The object has stand-ins there, which must never be compared or applied.
	Unknown []Place
	// Hidden values are right, but must not be shown.
	Hidden []Place
	// Texts are the secrets behind the hidden values, for removing them from messages and from other objects.
	Texts []string
	// Namespace and Name are set if the object's own are stand-ins. A * is for the part that is unknown.
	Namespace, Name string
	// Inputs is a digest of the encrypted files that the values come from.
	Inputs [sha256.Size]byte
}

// Mark says what a secret makes of the values that depend on it.
type Mark bool

// The marks, as in Secrecy.
const (
	Unknown Mark = true
	Hidden  Mark = false
)

// HasUnknown reports whether any of the object's values is a stand-in.
func (o *Object) HasUnknown() bool { return o.Secrecy != nil && len(o.Secrecy.Unknown) > 0 }

// Places lists the values that must not be shown, in the source or in the cluster. s may be nil.
func (s *Secrecy) Places() []Place {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Unknown, s.Hidden)
}

// Public is what a digest that others can read may be taken of. It changes with the encrypted files, and says nothing of
// their values. So it is the same whether or not they were decrypted.
func (o *Object) Public() []byte {
	if o.Secrecy == nil {
		return o.JSON
	}
	return append(o.replaced(o.Secrecy.Places(), ""), o.Secrecy.Inputs[:]...)
}

// Masked is the object's JSON with a text in place of each secret value, except for its name.
func (o *Object) Masked(text string) []byte {
	return o.replaced(slices.DeleteFunc(o.Secrecy.Places(), isName), text)
}

func (o *Object) replaced(places []Place, text string) []byte {
	if len(places) == 0 {
		return o.JSON
	}
	content := o.Value()
	for _, place := range places {
		parent, _ := manifest.Get(content, place[:len(place)-1])
		switch last := place[len(place)-1]; parent := parent.(type) {
		case map[string]any:
			if _, has := parent[last.Field]; has {
				parent[last.Field] = text
			}
		case []any:
			if last.Index < len(parent) {
				parent[last.Index] = text
			}
		}
	}
	encoded, _ := manifest.MarshalJSON(content) // It came from JSON.
	return encoded
}

// changeSecrecy works on a copy, since copies of an object share theirs.
func (o *Object) changeSecrecy(change func(*Secrecy)) {
	secrecy := OrZero(o.Secrecy)
	change(&secrecy)
	o.Secrecy = &secrecy
}

func (o *Object) mark(mark Mark, places []Place) {
	if len(places) == 0 {
		return
	}
	o.changeSecrecy(func(s *Secrecy) {
		known := &s.Hidden
		if mark == Unknown {
			known = &s.Unknown
		}
		for _, place := range places {
			if !slices.ContainsFunc(*known, func(other Place) bool { return reflect.DeepEqual(other, place) }) && !isType(place) {
				*known = append(slices.Clip(*known), place)
			}
		}
	})
}

func isType(place Place) bool {
	return len(place) == 1 && (place[0].Field == "apiVersion" || place[0].Field == "kind")
}

func isName(place Place) bool {
	return len(place) == 2 && place[0].Field == "metadata" && (place[1].Field == "name" || place[1].Field == "namespace")
}

// Trace marks the values in which an object differs from the same object in a render with other secrets. That finds a
// secret whatever a template has made of it, such as a checksum.
func (o *Object) Trace(other *Object, mark Mark) {
	if bytes.Equal(o.JSON, other.JSON) {
		return
	}
	o.mark(mark, differences(o.Value(), other.Value(), nil, true))
	if mark == Unknown && o.ID() != other.ID() {
		o.changeSecrecy(func(s *Secrecy) {
			s.Namespace, s.Name = pattern(o.Namespace, other.Namespace), pattern(o.Name, other.Name)
		})
	}
}

// TraceValues is Trace, but takes the object's structure to be right.
func (o *Object) TraceValues(other *Object, mark Mark) {
	if !bytes.Equal(o.JSON, other.JSON) && o.ID() == other.ID() {
		o.mark(mark, differences(o.Value(), other.Value(), nil, false))
	}
}

// differences lists the smallest places that cover all that differs. Without structure, it leaves out what only one side has.
func differences(ours, theirs any, at Place, structure bool) (places []Place) {
	below := func(step manifest.Step) Place { return append(slices.Clip(at), step) }
	switch ours := ours.(type) {
	case map[string]any:
		theirs, isMap := theirs.(map[string]any)
		both := maps.Clone(ours)
		maps.Copy(both, theirs)
		_, unnamed := both[""]
		// If each side has keys of its own, the keys themselves are secret.
		if renamed := len(both) > max(len(ours), len(theirs)); len(at) > 0 && (!isMap || renamed || unnamed) {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(both)) {
			if structure || ours[key] != nil && theirs[key] != nil {
				places = append(places, differences(ours[key], theirs[key], below(manifest.Step{Field: key}), structure)...)
			}
		}
		return places
	case []any:
		theirs, _ := theirs.([]any)
		if len(theirs) != len(ours) {
			break
		}
		for i := range ours {
			places = append(places, differences(ours[i], theirs[i], below(manifest.Step{Index: i}), structure)...)
		}
		return places
	default:
		structure = true
	}
	if structure && !reflect.DeepEqual(ours, theirs) {
		return []Place{at}
	}
	return nil
}

var word = regexp.MustCompile(`[[:alnum:]]+|[^[:alnum:]]`)

// pattern keeps the words with which two names both start and end.
func pattern(first, second string) string {
	if first == second {
		return first
	}
	a, b := word.FindAllString(first, -1), word.FindAllString(second, -1)
	var start, end string
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		start, a, b = start+a[0], a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		end, a, b = a[len(a)-1]+end, a[:len(a)-1], b[:len(b)-1]
	}
	return start + "*" + end
}

// shortestPart is the length from which a secret is looked for inside a text. One such as "true" would match almost any.
const shortestPart = 6

var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// Search marks the values that hold one of the texts, also in base64, and the checksums. It is for an object that cannot
// be rendered again with other secrets.
func (o *Object) Search(texts []string, mark Mark) {
	o.mark(mark, placesOf(o.Value(), nil, func(value string) bool {
		return checksum.MatchString(value) || slices.ContainsFunc(texts, func(text string) bool {
			text = strings.TrimSpace(text)
			return text != "" && value == text || len(text) >= shortestPart && strings.Contains(value, text)
		})
	}))
}

// Remember notes the secrets behind the object's hidden values, if it has any.
func (o *Object) Remember(texts []string) {
	if o.Secrecy != nil && len(o.Secrecy.Hidden) > 0 {
		o.changeSecrecy(func(s *Secrecy) { s.Texts = slices.Concat(s.Texts, texts) })
	}
}

// placesOf finds the texts and numbers that match, as they are or decoded from base64.
func placesOf(content any, at Place, matches func(string) bool) (places []Place) {
	switch content := content.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(content)) {
			places = append(places, placesOf(content[key], append(slices.Clip(at), manifest.Step{Field: key}), matches)...)
		}
	case []any:
		for i, item := range content {
			places = append(places, placesOf(item, append(slices.Clip(at), manifest.Step{Index: i}), matches)...)
		}
	case string, int64, float64:
		text := fmt.Sprint(content)
		if decoded, err := base64.StdEncoding.DecodeString(text); matches(text) || err == nil && matches(string(decoded)) {
			places = []Place{at}
		}
	}
	return places
}
