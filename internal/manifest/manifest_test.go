package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	kubectl "sigs.k8s.io/yaml"
)

func summary(t *testing.T, data []byte) string {
	t.Helper()
	documents, err := Parse("f", data)
	if err != nil {
		t.Fatal(err)
	}
	var parts []string
	for _, document := range documents {
		parts = append(parts, fmt.Sprintf("%d:%s", document.Line, document.JSON))
	}
	return strings.Join(parts, " ")
}

func TestEveryWayOfSavingGivesTheSameDocuments(t *testing.T) {
	const text = "%YAML 1.1\n--- # one\na: é😀\n...\n---\n# nothing\n---#two\n{\"b\":\t\"\\/\\ud83d\\ude00\"}{\"c\": 1.0}\n--- {d: 1}\n---\ne: |\n  ---\n"
	const want = `3:{"a":"é😀"} 8:{"b":"/😀"} 8:{"c":1} 9:{"d":1} 11:{"e":"---\n"}`
	for _, saved := range append([]Encoding{{}, {wide: utf16LE}, {wide: utf16BE}}, marked...) {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			data := saved.Encode([]byte(strings.ReplaceAll(text, "\n", ending)))
			if got := summary(t, data); got != want {
				t.Errorf("%v with %q: got %s", saved, ending, got)
			}
			if decoded, found, _ := Decode("f", data); !bytes.Equal(found.Encode(decoded), data) {
				t.Errorf("%v does not survive decoding and encoding", saved)
			}
		}
	}
	if got := summary(t, []byte("\ufeffa: 1\n\ufeff---\nb: 2")); got != `1:{"a":1} 3:{"b":2}` {
		t.Errorf("concatenated files gave %s", got)
	}
}

func TestYAMLMeansWhatItMeansToKubectl(t *testing.T) {
	documents := []string{"a: &x {p: 1, q: 1}\nb: {p: 2, <<: *x, q: 3}", "a: &x {p: 1}\nb: &y {p: 2, q: 2}\nc: {<<: [*x, *y]}", "a: 1\na: 1", "a: >-\n  x\n  y"}
	for _, scalar := range strings.Split(`y n yes No ON off True "yes" 'on' tRue 0644 0o644 089 0x1F 0b11 1_000 1e3 1.10 .5 -0 +1 12:30 2001-01-01 2001-01-01T10:00:00Z 9007199254740993 18446744073709551615 1e400 = 1.2.3`, " ") {
		documents = append(documents, "a: "+scalar, "a: !!str "+scalar)
		if !strings.HasPrefix(scalar, "1844") {
			documents = append(documents, scalar+": a")
		}
	}
	for _, document := range append(documents, "a: ~", "a:", "a: NULL", "a: !!binary aGk=", "a: !!float 1", "a: !Ref b") {
		want, err := kubectl.YAMLToJSON([]byte(document))
		if got := summary(t, []byte(document)); err != nil || got != "1:"+string(want) {
			t.Errorf("%q: got %s, want %s (%v)", document, got, want, err)
		}
	}
}

func TestErrorsGiveTheLineAndNoValue(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for name, test := range map[string]struct{ text, want string }{
		"indentation":      {"a:\n  b: 1\n  c: 2\n d: hunter2\ne: 1\n", "f:6: invalid YAML"},
		"tab":              {"a:\n\tb: hunter2\n", "f:4: invalid YAML: the line is indented with a tab"},
		"no-break space":   {"a:\u00a01\nb: 2\n", "f:4: invalid YAML: a no-break space"},
		"Markdown":         {"```yaml\na: 1\n", "f:3: invalid YAML: the line is a Markdown fence"},
		"open quote":       {"a: 1\nb: \"hunter2\nc: 1\nd: 1\n", "f:4: invalid YAML"},
		"star":             {"a: 1\nb: *hunter2\nc: 1\n", "f:4: an alias names no anchor"},
		"bang":             {"b: !hunter2\n", "f:3: a value that starts with !"},
		"wrong tag":        {"b: !!int hunter2\n", "f:3: the value is not a valid !!int"},
		"duplicate key":    {"a: hunter2\na: 2\n", `f:4: duplicate key "a": line 3`},
		"duplicate JSON":   {"{\"a\": 1,\n\"a\": 2}", "f:4: duplicate key"},
		"template":         {"a: {{ hunter2 }}\n", "f:3: a key must be text"},
		"missing comma":    {"{\"a\": 1}\n{\"a\": \"x\"\n\"b\": \"hunter2\"}", "f:5: invalid JSON"},
		"JSON cut short":   {"{\"a\": [\n\"hunter2\"", "f:4: invalid JSON: it ends too early"},
		"text after a map": {"{a: 1}\nb: hunter2\n", "f:4: invalid YAML"},
		"Latin-1":          {"a: 1\nb: caf\xe9\n", "f:4: the text is neither"},
		"control code":     {"a: 1\nb: \x00\n", "f:4: invalid YAML"},
		"infinity":         {"a: .inf\n", "f:3: a number here has no JSON form"},
		"alias bomb":       {bomb, "f:8: aliases expand"},
		"alias loop":       {"a: &a [*a]\n", "f:3: an alias refers"},
		"deep nesting":     {strings.Repeat("[", 300) + strings.Repeat("]", 300), "f:3: nesting is over the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("f", []byte("first: 1\n---\n"+test.text))
			if err == nil || !strings.HasPrefix(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %s", err, test.want)
			}
		})
	}
}

func TestLineOfFollowsKeysIndexesAndMerges(t *testing.T) {
	documents, err := Parse("f", []byte("---\nbase: &base\n  size: 1\nports:\n- {port: 53, protocol: UDP}\n- port: 53\n  <<: *base\n"))
	if err != nil {
		t.Fatal(err)
	}
	ports, tcp := Step{Field: "ports"}, Step{Keys: map[string]string{"port": "53", "protocol": "TCP"}}
	for want, path := range map[int][]Step{2: {{Field: "absent"}}, 3: {ports, tcp, {Field: "size"}}, 4: {ports, {Index: 2}}, 5: {ports, {Index: 0}}, 6: {ports, tcp}} {
		if got := documents[0].LineOf(path...); got != want {
			t.Errorf("%v is on line %d, want %d", path, got, want)
		}
	}
}
