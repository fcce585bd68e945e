// Package keymap lists every action of the console with its keys and help. It
// feeds dispatch, the footer, the help, the palette and the reference. It must not know
// what an action does, or import the console.
package keymap

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Binding is an action with its keys.
type Binding struct {
	Action Action
	// Keys may be empty; the palette still reaches the action.
	Keys  []string
	Group string
	// Label is the footer's word or two, and Help a sentence without its full stop.
	Label, Help string
}

// Custom binds a key to one of the user's own commands. The key may be empty.
func Custom(name, key string) Binding {
	binding := bind(groupCustom, Action("run:"+name), name, name)
	if key != "" {
		binding.Keys = []string{key}
	}
	return binding
}

// Map finds actions by key, and keys by action.
type Map struct {
	bindings []Binding
	actions  map[string]Action
}

// Error says what is wrong with the keys of one action.
type Error struct {
	Action  Action
	Message string
}

func (e *Error) Error() string { return e.Message }

// Default is the keymap without any changes.
var Default = sync.OnceValue(func() *Map {
	keys, err := New(nil, nil)
	if err != nil {
		panic(err)
	}
	return keys
})

// New gives the actions in rebound other keys and adds custom bindings. The error is an *Error.
func New(rebound map[Action][]string, custom []Binding) (*Map, error) {
	m := &Map{bindings: slices.Concat(defaults, custom), actions: map[string]Action{}}
	var changed []Binding
	usersKeys := slices.Concat(slices.Collect(maps.Values(rebound))...)
	for _, binding := range custom {
		usersKeys = append(usersKeys, binding.Keys...)
	}
	for i, binding := range m.bindings {
		if slices.Contains(yielding, binding.Action) {
			binding.Keys = slices.DeleteFunc(slices.Clone(binding.Keys), func(key string) bool { return slices.Contains(usersKeys, key) })
			m.bindings[i] = binding
		}
		if keys, ok := rebound[binding.Action]; ok {
			m.bindings[i].Keys = keys
		} else if i < len(defaults) && !slices.ContainsFunc(binding.Keys, m.taken) {
			for _, key := range binding.Keys {
				m.actions[key] = binding.Action
			}
			continue
		}
		changed = append(changed, m.bindings[i])
	}
	for _, action := range slices.Sorted(maps.Keys(rebound)) {
		if m.Binding(action).Action == "" {
			return nil, &Error{action, fmt.Sprintf("there is no action %q; the help (?) names them all", action)}
		}
	}
	// Add the user's bindings last. If two actions share a key, the error then names the user's line.
	for _, binding := range changed {
		if err := m.claim(binding); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *Map) taken(key string) bool { return m.actions[key] != "" }

func (m *Map) claim(binding Binding) error {
	for _, key := range binding.Keys {
		switch other := m.actions[key]; {
		case key == "ctrl+c":
			return &Error{binding.Action, "ctrl+c always quits; choose another key"}
		case !validKey(key):
			return &Error{binding.Action, fmt.Sprintf("%q is not a key; write one such as x, X, ctrl+x, alt+x, f5 or space", key)}
		case other != "" && other != binding.Action:
			return &Error{binding.Action, fmt.Sprintf("%q is bound to both %s and %s; give one of them another key", key, other, binding.Action)}
		}
		m.actions[key] = binding.Action
	}
	return nil
}

var namedKeys = strings.Fields(`space enter esc tab shift+tab backspace delete insert up down left right home end pgup pgdown
	shift+up shift+down shift+left shift+right ctrl+up ctrl+down ctrl+left ctrl+right f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12`)

func validKey(key string) bool {
	key = strings.TrimPrefix(key, "alt+")
	if letter, ok := strings.CutPrefix(key, "ctrl+"); ok && len(letter) == 1 {
		// Terminals send ctrl+i as tab and ctrl+m as enter.
		return letter >= "a" && letter <= "z" && letter != "i" && letter != "m"
	}
	r, size := utf8.DecodeRuneInString(key)
	return size == len(key) && size > 0 && r != ' ' && unicode.IsPrint(r) || slices.Contains(namedKeys, key)
}

// Action gives the action of a key as Bubble Tea names it, or "".
func (m *Map) Action(key string) Action { return m.actions[strings.Replace(key, " ", "space", 1)] }

// Bindings lists every action in the order of the help. Callers do not change it.
func (m *Map) Bindings() []Binding { return m.bindings }

// Binding gives an action's binding, or the zero Binding.
func (m *Map) Binding(action Action) Binding {
	for _, binding := range m.bindings {
		if binding.Action == action {
			return binding
		}
	}
	return Binding{}
}

// Key gives an action's first key, or the way to it through the palette.
func (m *Map) Key(action Action) string {
	if keys := m.Binding(action).Keys; len(keys) > 0 {
		return keys[0]
	}
	return ":" + string(action)
}
