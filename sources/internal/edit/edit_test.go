package edit

import (
	"cmp"
	"encoding/json"
	"flag"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconsole/reconsole/internal/manifest"
)

type fields = map[string]any

// steps reads a.0.name=web.b, where a number or a pair picks a list item.
func steps(path string) []manifest.Step {
	var result []manifest.Step
	for part := range strings.SplitSeq(path, ".") {
		step := manifest.Step{Field: part}
		if key, value, isItem := strings.Cut(part, "="); isItem {
			step = manifest.Step{Keys: map[string]string{key: value}}
		} else if index, err := strconv.Atoi(part); err == nil {
			step = manifest.Step{Index: index}
		}
		result = append(result, step)
	}
	return result
}

func set(path string, value any) Change { return Change{Path: steps(path), Value: value} }

func remove(path string) Change { return Change{Path: steps(path), Remove: true} }

func TestApplyTouchesOnlyTheField(t *testing.T) {
	for name, test := range map[string]struct {
		before string
		change Change
		after  string
	}{
		"comments and spacing stay":      {"# top\né:   1  # why\n\nb: 2\n", set("é", 5), "# top\né:   5  # why\n\nb: 2\n"},
		"quotes stay":                    {"a: 'x'\nb: \"y\"\n", set("a", "it's"), "a: 'it''s'\nb: \"y\"\n"},
		"text stays text":                {"a: x\n", set("a", "no"), "a: \"no\"\n"},
		"an empty value is filled":       {"a: #0.0.0.0\nb: 1\n", set("a", "x"), "a: x #0.0.0.0\nb: 1\n"},
		"an empty map grows":             {"a: {} # none\nb: 1", set("a.x.z", 1), "a: # none\n  x:\n    z: 1\nb: 1"},
		"a key joins its map":            {"a:\n    b: 1 # one\n# next\nc: 2\n", set("a.d", 2), "a:\n    b: 1 # one\n    d: 2\n# next\nc: 2\n"},
		"an item joins its list":         {"env:\n- name: A\nx: 1\n", set("env.name=B.value", "1"), "env:\n- name: A\n- name: B\n  value: \"1\"\nx: 1\n"},
		"an item goes first":             {"l:\n# on a\n- a # c\n", set("l", []any{"z", "a"}), "l:\n- z\n# on a\n- a # c\n"},
		"an item goes in between":        {"l:\n- a # c\n# on b\n- b\n", set("l", []any{"a", "z", "b"}), "l:\n- a # c\n- z\n# on b\n- b\n"},
		"an item joins a flow list":      {"l: ['a', 'b']\n", set("l", []any{"a", "z", "b"}), "l: ['a', z, 'b']\n"},
		"a flow list stays one":          {"args: [a, b] # c\n", set("args", []any{"a", "b", "c,d"}), "args: [a, b, 'c,d'] # c\n"},
		"a block of text keeps its form": {"a: |- # c\n      x\n      y\nb: 1\n", set("a", "x\n z"), "a: |- # c\n      x\n       z\nb: 1\n"},
		"a whole map changes by field":   {"a:\n  x: 1 # c\n  z: 2\n", set("a", fields{"x": 1, "z": 3}), "a:\n  x: 1 # c\n  z: 3\n"},
		"a key goes":                     {"a: 1\nb:\n  c: 2\n# on d\nd: 3\n", remove("b"), "a: 1\n# on d\nd: 3\n"},
		"an item's first key goes":       {"- a: 1\n  b: 2\n", remove("0.a"), "- b: 2\n"},
		"an item goes":                   {"l:\n  - name: a\n    v: 1\n  - name: b # c\n", remove("l.name=a"), "l:\n  - name: b # c\n"},
		"the last key goes":              {"a: # c\n  b: 1\nd: 2\n", remove("a.b"), "a: {} # c\nd: 2\n"},
		"an alias's anchor is spared":    {"a: &x {p: 1}\nb: *x\n", set("b.p", 2), "a: &x {p: 1}\nb:\n  p: 2\n"},
		"a merged key is overridden":     {"a: &x {p: 1}\nb:\n  <<: *x\n", set("b.p", 2), "a: &x {p: 1}\nb:\n  <<: *x\n  p: 2\n"},
		"JSON stays JSON":                {"{\n\t\"a\": 1\n}", set("b.c", "x"), "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": \"x\"\n\t}\n}"},
		"JSON loses its comma":           {"{\n \"a\": 1,\n \"b\": 2\n}\n", remove("b"), "{\n \"a\": 1\n}\n"},
		"CRLF and the mark stay":         {"\ufeffa: 1\r\nb: 2\r\n", set("c.d", 1), "\ufeffa: 1\r\nb: 2\r\nc:\r\n  d: 1\r\n"},
		"UTF-16 stays":                   {"\xff\xfea\x00:\x00 \x001\x00", set("a", 2), "\xff\xfea\x00:\x00 \x002\x00"},
		"a file of comments gets a map":  {"# none yet", set("a", 1), "# none yet\na: 1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			after, err := Apply("f", []byte(test.before), 0, test.change)
			if err != nil || string(after) != test.after {
				t.Errorf("got %q, %v\nwant %q", after, err, test.after)
			}
		})
	}
}

var anchored = map[string]struct {
	before string
	change Change
	// shared is empty if it is the same as exact.
	exact, shared string
}{
	"no alias":      {"a: &x 1 # c\n", set("a", 2), "a: &x 2 # c\n", ""},
	"a scalar":      {"a: &x 1\nb: *x # c\nl: [*x]\n", set("a", 2), "a: &x 2\nb: 1 # c\nl: [1]\n", "a: &x 2\nb: *x # c\nl: [*x]\n"},
	"inside a map":  {"a: &x\n  p: 1\nb: *x\n", set("a.p", 2), "a: &x\n  p: 2\nb:\n  p: 1\n", "a: &x\n  p: 2\nb: *x\n"},
	"a merged key":  {"a: &x {p: 1}\nb:\n  <<: *x\n", set("a.p", 2), "a: &x {p: 2}\nb:\n  <<: *x\n  p: 1\n", "a: &x {p: 2}\nb:\n  <<: *x\n"},
	"a longer list": {"a: &x [1]\nb: *x\n", set("a", []any{0, 1, 2}), "a: &x [0, 1, 2]\nb:\n  - 1\n", "a: &x [0, 1, 2]\nb: *x\n"},
	"it goes":       {"a: &x\n  p: 'no' # c\n  q:\nb:\n  <<: *x\n", remove("a"), "b:\n  <<: {p: 'no', q: null}\n", ""},
	"its map goes":  {"a:\n  p: &x |\n    l\nb: *x\n", set("a", 1), "a: 1\nb: \"l\\n\"\n", ""},
}

func TestAnchors(t *testing.T) {
	for name, test := range anchored {
		t.Run(name, func(t *testing.T) {
			if after, err := Apply("f", []byte(test.before), 0, test.change); err != nil || string(after) != test.exact {
				t.Errorf("got %q, %v\nwant %q", after, err, test.exact)
			}
			if after, err := ApplyShared("f", []byte(test.before), 0, test.change); err != nil || string(after) != cmp.Or(test.shared, test.exact) {
				t.Errorf("shared: got %q, %v\nwant %q", after, err, test.shared)
			}
		})
	}
}

// FuzzApply checks that an edit of any file is right or an error.
func FuzzApply(f *testing.F) {
	for _, test := range anchored {
		f.Add(test.before, "a.p", `{"x":[1,"\u001b\n"]}`)
		f.Add(test.before, "a", "")
	}
	f.Fuzz(func(t *testing.T, before, path, encoded string) {
		change := Change{Path: steps(path)}
		change.Remove = json.Unmarshal([]byte(encoded), &change.Value) != nil
		documents, err := manifest.ParseLenient("f", []byte(before))
		if err != nil || len(documents) == 0 || strings.Contains(path, "-") {
			return
		}
		_, _ = ApplyShared("f", []byte(before), 0, change)
		after, err := Apply("f", []byte(before), 0, change)
		if err != nil {
			return
		}
		want, _ := change.On(documents[0].Value)
		if documents, err = manifest.ParseLenient("f", after); err != nil || !Equal(documents[0].Value, want) {
			t.Fatalf("got %q, %v", after, err)
		}
	})
}

func value(depth int) *rapid.Generator[any] {
	scalars := rapid.SampledFrom([]any{1, 2.5, true, nil, "", "a", "é b", "on", "007", "x: #y", "- z", "'\"", "l1\nl2\n", " p\nq", "a\n\n", "{"})
	if depth == 0 {
		return scalars
	}
	keys := rapid.SampledFrom([]string{"a", "b", "name", "x.y/z", "80"})
	return rapid.OneOf(scalars, rapid.SliceOfN(value(depth-1), 0, 3).AsAny(), rapid.MapOfN(keys, value(depth-1), 0, 3).AsAny())
}

func TestAnyValueCanBecomeAnyOther(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pretty := func(value any) string { return jsonText(value, "", "  ") }
	for _, write := range []func(any) string{Format, Inline, pretty} {
		rapid.Check(t, func(t *rapid.T) {
			before, want := write(fields{"first": 1, "v": value(3).Draw(t, "old"), "z": 1}), value(3).Draw(t, "new")
			after, err := Apply("f", []byte("# head\nother: 1\n---\n"+before), 1, set("v", want))
			if err != nil {
				t.Fatalf("%v in\n%s", err, before)
			}
			documents, _ := manifest.Parse("f", after)
			if !Equal(documents[1].Value, fields{"first": 1, "v": want, "z": 1}) || json.Valid([]byte(before)) && !json.Valid(documents[1].Text) {
				t.Fatalf("got\n%s", after)
			}
		})
	}
}

func TestDiffShowsNoSecret(t *testing.T) {
	for _, before := range []string{"password: hunter2\nsize: 1\n", `{"kind":"Secret","data":{"a":"hunter2"},"size": 1}`} {
		diff := Diff("f", []byte(before), []byte(strings.Replace(before, ": 1", ": 2", 1)), false)
		if strings.Contains(diff, "hunter2") || !strings.Contains(diff, "@@") {
			t.Errorf("got\n%s", diff)
		}
	}
}
