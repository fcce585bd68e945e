package manifest

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestALongDocumentIsRefusedBeforeItIsParsed(t *testing.T) {
	// Each ends in a syntax error, which only the parser would find.
	for _, item := range []string{"1,", "- a\n", "-\n", "a: 1\n", "? a\n", "[", "#\n\n"} {
		_, err := Parse("f", []byte("a: 1\n---\n"+strings.Repeat(item, MaxNodes+1)+"]]\t@"))
		if err == nil || err.Error() != "f:3: the document has too many items for the limit of 1000000 nodes" {
			t.Errorf("%q: got %v", item, err)
		}
	}
	if _, err := Parse("f", []byte("a: "+strings.Repeat("some-text ", MaxNodes/8))); err != nil {
		t.Errorf("long text: %v", err)
	}
}

func TestNodesAreCountedOverAllDocumentsAndAliases(t *testing.T) {
	for text, nodes := range map[string]int{
		"a: [1, 2]":              5,
		"a: 1\n---\nb: 2":        6,
		"{} [1] 2":               4,
		"a: &x [1, 2]\nb: *x":    10,
		"a: &x {p: 1}\n<<: *x\n": 9,
	} {
		for room, fits := range map[int]bool{nodes: true, nodes - 1: false} {
			_, err := parse("f", []byte(text), &converter{name: "f", nodes: MaxNodes - room})
			if fits != (err == nil) || !fits && !strings.Contains(err.Error(), "the file is over the limit of 1000000 nodes") {
				t.Errorf("%q with room for %d: got %v", text, room, err)
			}
		}
	}
}

func countNodes(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += countNodes(child)
	}
	return count
}

func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += countValues(item)
		}
	case map[string]any:
		for _, item := range value {
			count += 1 + countValues(item)
		}
	}
	return count
}

// The marks must bound the tree that the parser builds, and the limit must bound what aliases make of it.
func FuzzNodeLimits(f *testing.F) {
	for _, seed := range []string{"a: [1, {b, c}]", "- - ? a\n-\n", "-\u2028-\u0085- a", "[a: b, ? c]", `{"a":1,"b":[]}`, "a: &a [1, 1]\nb: &b [*a, *a]\nc: [*b, *b]", "a: |\n  - b\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _, err := Decode("f", data)
		if err != nil {
			return
		}
		if node, _ := parseYAML(text); node != nil && countNodes(node) > 3*marks(text)+1 {
			t.Errorf("%d marks gave %d nodes", marks(text), countNodes(node))
		}
		const room = 20
		documents, _ := parse("f", data, &converter{name: "f", nodes: MaxNodes - room})
		total := 0
		for _, document := range documents {
			total += countValues(document.Value)
		}
		if total > room {
			t.Errorf("got %d values with room for %d", total, room)
		}
	})
}
