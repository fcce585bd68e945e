package fields

import (
	"slices"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

var (
	path = fieldpath.MakePathOrDie
	key  = fieldpath.KeyByFields
)

func TestGetAndLocation(t *testing.T) {
	object := kubetest.Content(t, `{env: [{name: A, value: first}, {name: B}, {name: A, value: last}], args: [a, b], none: null}`)
	for name, c := range map[string]struct {
		path            Path
		value, location string
	}{
		"of two items with one key the last counts": {path("env", key("name", "A"), "value"), "last", "[env, 2, value]"},
		"an index":                  {path("args", 1), "b", "[args, 1]"},
		"a null is a value":         {path("none"), "null", "[none]"},
		"an index past the end":     {path: path("args", 2)},
		"an absent item":            {path: path("env", key("name", "C"))},
		"a field below a scalar":    {path: path("args", 0, "x")},
		"an index into a map":       {path: path(0)},
		"a map key used for a list": {path: path("env", "name")},
	} {
		t.Run(name, func(t *testing.T) {
			value, found := Get(object, c.path)
			location, located := Location(object, c.path)
			if exists := c.value != ""; found != exists || located != exists {
				t.Fatalf("found %t and located %t, want %t", found, located, exists)
			}
			kubetest.WantYAML(t, value, c.value)
			kubetest.WantYAML(t, location, c.location)
		})
	}
}

func TestSet(t *testing.T) {
	for name, c := range map[string]struct {
		object string
		path   Path
		want   string
	}{
		"makes the maps on the way":       {"{}", path("a", "b"), "{a: {b: x}}"},
		"makes a list item with its keys": {"{l: [{name: A}]}", path("l", key("name", "B"), "v"), "{l: [{name: A}, {name: B, v: x}]}"},
		"changes an item in its place":    {"{l: [{name: A, v: old}, {name: B}]}", path("l", key("name", "A"), "v"), "{l: [{name: A, v: x}, {name: B}]}"},
		"replaces a scalar by a map":      {"{a: 1}", path("a", "b"), "{a: {b: x}}"},
	} {
		t.Run(name, func(t *testing.T) {
			object := kubetest.Content(t, c.object)
			Set(object, c.path, "x")
			kubetest.WantYAML(t, object, c.want)
		})
	}
}

func TestRemove(t *testing.T) {
	for name, c := range map[string]struct {
		object string
		path   Path
		want   string
	}{
		"takes the maps that it empties":       {"{a: {b: {c: 1}}, d: 1}", path("a", "b", "c"), "{d: 1}"},
		"takes a list that it empties":         {"{l: [{name: A}], d: 1}", path("l", key("name", "A")), "{d: 1}"},
		"leaves the other items":               {"{l: [{name: A}, {name: B}]}", path("l", key("name", "A")), "{l: [{name: B}]}"},
		"leaves a map that was already empty":  {"{a: {}}", path("a", "b"), "{a: {}}"},
		"leaves a list without the named item": {"{l: [{name: A}]}", path("l", key("name", "B")), "{l: [{name: A}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			object := kubetest.Content(t, c.object)
			Remove(object, c.path)
			kubetest.WantYAML(t, object, c.want)
		})
	}
}

func TestAnIDTellsPathsApartThatAreSpeltAlike(t *testing.T) {
	for name, c := range map[string]struct {
		path, prefix Path
		under        bool
	}{
		"a path is under itself":          {Named("a", "b"), Named("a", "b"), true},
		"and under its parent":            {Named("a", "b"), Named("a"), true},
		"but not under its child":         {Named("a"), Named("a", "b"), false},
		"a longer name is another field":  {Named("ab"), Named("a"), false},
		"a key with a dot is one step":    {Named("a.b"), Named("a"), false},
		"so is a key with the separator":  {Named("a\x00.b"), Named("a"), false},
		"an escape is not the separator":  {Named("a\x01\x02"), Named("a\x00"), false},
		"a list's item is under the list": {path("l", key("name", "A")), Named("l"), true},
	} {
		if got := IDOf(c.path).Under(IDOf(c.prefix)); got != c.under {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if got, want := IDOf(Named("a", "b.c", "d")).Ancestors(), []ID{IDOf(Named("a")), IDOf(Named("a", "b.c"))}; !slices.Equal(got, want) {
		t.Errorf("the ancestors are %q, want %q", got, want)
	}
}

func TestSegmentsJoinAnItemToItsList(t *testing.T) {
	got := Segments(path("containers", key("name", "web"), "args", 1))
	if want := []string{`containers[name="web"]`, "args[1]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChildrenOfOnePathShareNoMemory(t *testing.T) {
	parent := slices.Grow(Named("a"), 4)
	first, second := Field(parent, "b"), Field(parent, "c")
	if first.String() != ".a.b" || second.String() != ".a.c" {
		t.Errorf("got %s and %s", first, second)
	}
}
