package owners

import (
	"errors"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

var (
	web       = fixture.Object("Deployment", "web")
	ours, hpa = engine.Owner{Manager: "reconsole", Operation: "Apply"}, engine.Owner{Manager: "hpa", Operation: "Update"}
	ownership = &engine.Ownership{
		Managers: []engine.Owner{ours, hpa}, References: []engine.Reference{{Kind: "Shop", Name: "main", Controller: true}},
		Fields: []engine.OwnedField{owned("metadata name", "web"), owned("spec replicas", 3, ours, hpa), owned("spec template image", "web:1", ours)},
	}
)

func owned(path string, value any, owners ...engine.Owner) engine.OwnedField {
	field := fixture.Field(path, nil, nil, "")
	return engine.OwnedField{Path: field.Path, Segments: field.Segments, Value: value, Owners: owners}
}

func (m *Model) load(ownership *engine.Ownership, err error) {
	request, _ := m.Next()
	m.Loaded(request, ownership, err)
}

func loaded() *Model {
	m := New()
	m.Show("prod", true, web, nil)
	m.load(ownership, nil)
	return m
}

func changed(change func(*engine.Resource)) *engine.Resource {
	object := *web
	change(&object)
	return &object
}

func TestWhatIsShown(t *testing.T) {
	newer, other := changed(func(r *engine.Resource) { r.ResourceVersion = "2" }), changed(func(r *engine.Resource) { r.UID = "another" })
	replicas := fixture.Field("spec replicas", 3, 2, engine.FateRevert)
	for name, c := range map[string]struct {
		do func(*Model)
		// want are texts with "|" between them.
		want string
	}{
		"managers and references":    {func(*Model) {}, "manager of 2 fields reconsole (Apply)|manager of 1 field hpa (Update)|controlled by Shop/main"},
		"chains become one row":      {func(*Model) {}, "metadata.name: web unowned|▾ spec|replicas: 3 shared reconsole · hpa|template.image: web:1 reconsole"},
		"a fold names its managers":  {func(m *Model) { m.Do(keymap.FoldAll) }, "▸ spec reconsole · hpa|!replicas"},
		"a manager's row filters":    {func(m *Model) { m.Do(keymap.Down); m.Do(keymap.Open) }, "only hpa|spec.replicas|!image"},
		"and back undoes that":       {func(m *Model) { m.OnlyManager("hpa"); m.Do(keymap.Back) }, "image|!only"},
		"a search finds values":      {func(m *Model) { m.SetQuery("WEB:1") }, "spec.template.image|!replicas|!manager of"},
		"a search finds nothing":     {func(m *Model) { m.SetQuery("absent") }, "No field matches"},
		"Diff's field is unfolded":   {func(m *Model) { m.Do(keymap.FoldAll); m.Show("prod", true, web, &replicas) }, "▌ replicas: 3"},
		"no object":                  {func(m *Model) { m.Show("", false, nil, nil) }, "No object is selected"},
		"an object that is not live": {func(m *Model) { m.Show("prod", true, changed(func(r *engine.Resource) { r.UID = "" }), nil) }, "No live object has been seen"},
		"a failed reload is stale":   {func(m *Model) { m.Show("prod", true, newer, nil); m.load(nil, errors.New("timed out")) }, "replicas|stale: timed out"},
		"a failed first load":        {func(m *Model) { m.Show("prod", true, other, nil); m.load(nil, errors.New("forbidden")) }, "forbidden|!replicas"},
		"a late answer is dropped": {func(m *Model) {
			m.Show("prod", true, newer, nil)
			request, _ := m.Next()
			m.Show("prod", true, other, nil)
			m.Loaded(request, ownership, nil)
		}, "Reading the owners|!replicas"},
	} {
		t.Run(name, func(t *testing.T) {
			m := loaded()
			c.do(m)
			fixture.WantText(t, fixture.BoxText(m.View(fixture.Frame(100, 20))), strings.Split(c.want, "|")...)
		})
	}
}

func TestWhenTheObjectIsReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		context   string
		reachable bool
		object    *engine.Resource
		want      bool
	}{
		"nothing has changed":    {"prod", true, web, false},
		"a new version":          {"prod", true, changed(func(r *engine.Resource) { r.ResourceVersion = "2" }), true},
		"another cluster":        {"test", true, web, true},
		"the connection changed": {"prod", false, web, true},
		"the object was deleted": {"prod", true, changed(func(r *engine.Resource) { r.UID = "" }), false},
	} {
		m := loaded()
		m.Show(c.context, c.reachable, c.object, nil)
		_, first := m.Next()
		if _, second := m.Next(); first != c.want || second {
			t.Errorf("%s: it loads: %t, and a second time meanwhile: %t", name, first, second)
		}
	}
}
