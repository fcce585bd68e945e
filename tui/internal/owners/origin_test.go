package owners

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
)

func TestOnlyOneOriginLoadsWhileTheCursorMoves(t *testing.T) {
	m, app := New(), &engine.App{}
	m.Show("", true, &engine.Resource{ID: engine.ObjectID{Kind: "ConfigMap", Name: "a"}, UID: "1"}, nil)
	request, _ := m.Next()
	m.Loaded(request, &engine.Ownership{Fields: []engine.OwnedField{{Path: ".a", Segments: []string{"a"}}, {Path: ".b", Segments: []string{"b"}}, {Path: ".c", Segments: []string{"c"}}}}, nil)

	first, _ := m.NextOrigin(app)
	for range 2 {
		m.Do(keymap.Down)
		if next, wanted := m.NextOrigin(app); wanted {
			t.Errorf("%s is asked for while %s loads", next.Path, first.Path)
		}
	}
	m.LoadedOrigin(first, engine.Origin{File: "a.yaml"})
	last, _ := m.NextOrigin(app)
	m.LoadedOrigin(last, engine.Origin{File: "c.yaml"})
	if _, again := m.NextOrigin(app); first.Path != ".a" || last.Path != ".c" || again {
		t.Errorf("it asked for %s and %s, and again: %t", first.Path, last.Path, again)
	}
}
