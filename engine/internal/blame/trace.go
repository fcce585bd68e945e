package blame

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// Placed is a declared.App whose definition has its options elsewhere than an Application does.
type Placed interface {
	// Places reads the objects that define the app. The result is nil for an Application.
	Places(context.Context) (foreign.Places, error)
}

// reading is an app's sources at one revision, with all that has been read of its parents.
type reading struct {
	render  *desired.Render
	at      time.Time
	store   *sources.Store
	fetched *sources.Fetched
	chain   *declared.Chain
	places  map[string]answer[foreign.Places]
	found   map[cluster.Key]answer[declared.Declaration]
	decided map[decision]line
}

// decision is the question for a field's deciding line. The answer depends on which part of the live value differs.
type decision struct {
	object cluster.Key
	field  fields.ID
	live   string
}

type answer[T any] struct {
	value T
	err   error
}

func newReading(of subject, fetched *sources.Fetched) *reading {
	return &reading{
		render: of.state.Render, at: time.Now(), store: of.app.Loop().Sources, fetched: fetched, chain: declared.NewChain(of.app),
		places: map[string]answer[foreign.Places]{}, found: map[cluster.Key]answer[declared.Declaration]{}, decided: map[decision]line{},
	}
}

func once[K comparable, T any](known map[K]answer[T], key K, ask func() (T, error)) (T, error) {
	if _, asked := known[key]; !asked {
		value, err := ask()
		known[key] = answer[T]{value, err}
	}
	return known[key].value, known[key].err
}

// inChart finds an object of a stored release in the render of its chart, which names its template as a file of the source.
func (r *reading) inChart(ctx context.Context, stored *sources.Object) *sources.Object {
	if rendered, err := r.store.Render(ctx, r.fetched); err == nil {
		for _, object := range rendered.Objects {
			if object.Kind == stored.Kind && object.Name == stored.Name && (object.Namespace == stored.Namespace || object.Namespace == "") {
				return object
			}
		}
	}
	return stored
}

// level is an object in the source of an app, or of one of its parents.
type level struct {
	app     declared.App
	fetched *sources.Fetched
	object  *sources.Object
	// unfilled says that the app may fill variables into the object.
	unfilled bool
	depth    int
}

// maxDepth ends a circle of apps that declare each other.
const maxDepth = 8

// traced is sources.Blamed with its options and variables followed.
type traced struct {
	Lines, Overrides []line
	Notes            []string
}

type line struct {
	sources.BlameLine
	// defined is set if the line gives a field of an object that defines an app.
	defined *definedField
}

type definedField struct {
	declared.Declaration
	path []manifest.Step
}

func (t *traced) add(other traced, overridden bool) {
	if !overridden {
		t.Lines, other.Lines = with(t.Lines, other.Lines), nil
		for _, note := range other.Notes {
			if !slices.Contains(t.Notes, note) {
				t.Notes = append(t.Notes, note)
			}
		}
	}
	// Two options may stand for one line, and two lines may use one variable. Only --set has several values in one place.
	t.Overrides = slices.DeleteFunc(with(with(t.Overrides, other.Lines), other.Overrides), func(l line) bool {
		return slices.ContainsFunc(t.Lines, func(used line) bool { return l.same(used) && (l.defined != nil || l.Value == used.Value) })
	})
}

func (l line) same(other line) bool {
	return l.File == other.File && l.Line == other.Line && l.Key == other.Key && l.Repository == other.Repository
}

func with(list, more []line) []line {
	for _, l := range more {
		if !slices.ContainsFunc(list, l.same) {
			list = append(list, l)
		}
	}
	return list
}

// tracer answers one question.
type tracer struct {
	*reading
	whole bool
	// followed has the options so far. Many fields share one, such as the release's name.
	followed map[string]*traced
}

func (t tracer) trace(ctx context.Context, at level, asked []sources.BlameField) ([]traced, error) {
	blamed, err := sources.Blame(ctx, t.store, at.fetched, sources.BlameQuery{Object: at.object, Fields: asked, Whole: t.whole, Commits: true})
	all := make([]traced, len(blamed))
	for i, field := range blamed {
		if field.Note != "" {
			all[i].Notes = []string{field.Note}
		}
		for _, own := range field.Lines {
			all[i].add(t.follow(ctx, at, own), false)
		}
		for _, own := range field.Overrides {
			all[i].add(t.follow(ctx, at, own), true)
		}
	}
	return all, err
}

var variable = regexp.MustCompile(`\$?\$\{#?(\w+)`)

// follow gives the lines behind one: those of its option, and before it those of its variables.
func (t tracer) follow(ctx context.Context, at level, own sources.BlameLine) (found traced) {
	for _, use := range variable.FindAllStringSubmatch(own.Value, -1) {
		if at.unfilled && !strings.HasPrefix(use[0], "$$") {
			found.add(t.option(ctx, at, sources.BlameLine{Key: use[1], Option: foreign.Variable(use[1])}), false)
		}
	}
	var resolved traced
	if own.Option != nil {
		resolved = t.option(ctx, at, own)
	}
	if resolved.Lines == nil {
		resolved.Lines = []line{{BlameLine: own}}
	} else if own.PartlyOverridden && len(resolved.Lines) == 1 {
		// Other fields share the option's lines.
		resolved.Lines = slices.Clone(resolved.Lines)
		resolved.Lines[0].PartlyOverridden = true
	}
	found.add(resolved, false)
	return found
}

// option has no lines if the app's definition does not have the option.
func (t tracer) option(ctx context.Context, at level, own sources.BlameLine) traced {
	id := fmt.Sprint(at.app.Name(), at.object.Source, own.Option, own.Unproved, own.Value)
	if t.followed[id] != nil {
		return *t.followed[id]
	}
	found := &traced{}
	t.followed[id] = found
	places, err := t.placesOf(ctx, at, own.Option)
	if err != nil && own.File != "" {
		// It may be from a Secret.
		own.Value = ""
		*found = traced{Lines: []line{{BlameLine: own}}, Notes: []string{sentence("The definition of "+at.app.Name()+" cannot be read", err)}}
	}
	for i, place := range places {
		said := own
		said.PartlyOverridden = false // follow says that, for each field.
		if place.Object.Kind == "Secret" {
			said.Value = ""
		} else if i > 0 && own.Value != "" || own.File == "" {
			said.Value = place.Value
		}
		behind := t.inDefinition(ctx, at, place, said)
		switch {
		case behind.defined() || !place.IfDeclared:
			found.add(behind, found.Lines != nil)
		case i == len(places)-1 && found.Lines == nil:
			*found = behind
		}
		if found.Lines != nil && (!t.whole || place.IfDeclared) {
			break
		}
	}
	return *found
}

func (t traced) defined() bool { return len(t.Lines) > 0 && t.Lines[0].defined != nil }

func (t tracer) placesOf(ctx context.Context, at level, option []manifest.Step) ([]foreign.Place, error) {
	if placed, is := at.app.(Placed); is {
		places, err := once(t.places, at.app.Name(), func() (foreign.Places, error) { return placed.Places(ctx) })
		if err != nil {
			return nil, err
		} else if places != nil {
			return places(option), nil
		}
	}
	key := at.app.Key()
	if key == (cluster.Key{}) || option[0].Field != "helm" && option[0].Field != "kustomize" {
		return nil, nil
	}
	own := foreign.Place{Object: key, Path: slices.Concat(manifest.Fields("spec", "sources"), []manifest.Step{{Index: at.object.Source}}, option)}
	fallback := map[string][]string{"releaseName": {"metadata", "name"}, "namespace": {"spec", "destination", "namespace"}}[option[1].Field]
	if own.IfDeclared = option[0].Field == "helm" && fallback != nil; own.IfDeclared {
		return []foreign.Place{own, {Object: key, Path: manifest.Fields(fallback...), IfDeclared: true}}, nil
	}
	return []foreign.Place{own}, nil
}

// inDefinition finds the lines that give a field of an object that defines an app. said is what is known of that field.
func (t tracer) inDefinition(ctx context.Context, at level, place foreign.Place, said sources.BlameLine) traced {
	change := declaration.Change{Object: place.Object, Path: place.Path}
	inCluster := func(note string) traced {
		said.Origin = sources.Origin{File: api.KindAndName(place.Object) + " " + change.Field(), Unproved: said.Unproved}
		return traced{Lines: []line{{BlameLine: said}}, Notes: []string{note}}
	}
	source, err := once(t.found, place.Object, func() (declared.Declaration, error) { return t.chain.Find(ctx, at.app, place.Object) })
	if err != nil {
		return inCluster(sentence("The value is in no file that is known", err))
	} else if at.depth >= maxDepth {
		return inCluster("The apps that declare this one nest too deep to follow.")
	}
	field, note := t.fieldOf(ctx, at, source, change)
	content := field.Object.Value()
	value, has := embedded.Get(content, field.path)
	asked := sources.BlameField{Path: field.path}
	if text, steps := embedded.TextOn(content, field.path); steps >= 0 {
		if asked = (sources.BlameField{Path: field.path[:steps], Live: without(text, field.path[steps:])}); !has {
			// It is one value with parts, such as an image.
			value, has = text, !strings.Contains(text, "\n")
		}
	}
	// A Secret's data is in base64, or sealed.
	if !has && place.Object.Kind != "Secret" {
		return inCluster(fmt.Sprintf("The source of %s does not set %s, so it was set in the cluster.", source.Parent.Name(), change.Field()))
	}
	parent := level{app: source.Parent, fetched: field.Fetched, object: field.Object, unfilled: true, depth: at.depth + 1}
	above, err := t.trace(ctx, parent, []sources.BlameField{asked})
	if err != nil {
		return inCluster(sentence("The source of "+source.Parent.Name()+" cannot be traced", err))
	}
	found, written := above[0], spell(value)
	if note == "" && said.Value != "" && !strings.Contains(written, said.Value) && !strings.ContainsAny(written, "${") && !sources.IsSealed(written) {
		note = fmt.Sprintf("%s has another value in the cluster than in the source of %s.", api.KindAndName(place.Object), source.Parent.Name())
		said.Value = ""
	}
	if asked.Live != nil {
		// The parent's other lines give other parts of the text. Of its variables, only those in this value count.
		found = inText(found, written)
	}
	for i := range found.Lines {
		l := &found.Lines[i]
		if l.Unproved, l.Unset = l.Unproved || said.Unproved || note != "", false; l.defined == nil {
			l.defined = &field
		}
		if asked.Live != nil && l.Value != written && strings.Contains(l.Value, written) {
			// The rest of the text is not this value's, and may be secret.
			l.Key, l.Value = said.Key, written
		}
	}
	// The parent's lines are as secret as the value that they give.
	for _, lines := range [][]line{found.Lines, found.Overrides} {
		for i := range lines {
			if said.Value == "" || field.Object.Secrecy != nil && !strings.Contains(lines[i].Value, said.Value) || strings.Contains(lines[i].Value, "\n") && asked.Live != nil {
				lines[i].Value = ""
			}
		}
	}
	if note != "" {
		found.Notes = append(found.Notes, note)
	}
	return found
}

// inText keeps those of a text's lines that give one value in it: its variables, and the first line that is none.
func inText(found traced, value string) (own traced) {
	own.Notes = found.Notes
	for _, l := range found.Lines {
		isVariable := l.defined != nil && slices.ContainsFunc(found.Lines, func(user line) bool { return strings.Contains(user.Value, "${"+l.Key) })
		if !isVariable || strings.Contains(value, "${"+l.Key) {
			own.Lines = append(own.Lines, l)
		}
		if !isVariable {
			break
		}
	}
	if own.Lines == nil {
		own.Lines = found.Lines
	}
	return own
}

// fieldOf finds a field where it is declared. The note says why that is only a guess.
func (t tracer) fieldOf(ctx context.Context, at level, source declared.Declaration, change declaration.Change) (_ definedField, note string) {
	content := source.Object.Value()
	if source.Object.Kind == change.Object.Kind {
		path := change.In(content).Path
		if plain := slices.Concat(manifest.Fields("stringData"), path[1:]); source.Object.IsSecret() {
			if _, has := manifest.Get(content, plain[:min(2, len(plain))]); has {
				path = plain
			}
		}
		return definedField{source, path}, ""
	}
	parameter, path, err := t.chain.Parameter(ctx, at.app, change)
	if err == nil {
		return definedField{parameter, path}, ""
	}
	template := manifest.Fields("spec", "template")
	inner, _ := manifest.Get(content, template)
	field := definedField{source, slices.Concat(template, change.In(inner).Path)}
	if value, _ := embedded.Get(content, field.path); embedded.IsTemplate(value) {
		note = sentence("The parameter in this line is not known", err)
	}
	return field, note
}

// without is a text of YAML whose line at a path is blank. Against that, the text differs in just this line.
func without(text string, path []manifest.Step) string {
	masked, _ := embedded.Mask(text)
	documents, _ := manifest.ParseLenient("", []byte(masked))
	lines, blank := strings.Split(text, "\n"), 0
	for _, document := range documents {
		if number, steps := document.Find(path); steps == len(path) || blank == 0 {
			blank = number
		}
	}
	if blank < 1 || blank > len(lines) {
		return ""
	}
	lines[blank-1] = ""
	return strings.Join(lines, "\n")
}
