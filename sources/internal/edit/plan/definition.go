package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
)

// Reacher is a Source whose edits may go beyond its values and its kustomization.
type Reacher interface {
	// Overrides are the parts of the app's definition that have a kustomization's keys, the last applied first.
	Overrides() []render.File
	// RendersDefinitions says that the changed objects define other apps. A chart mostly copies its values into those,
	// or spells them out.
	RendersDefinitions() bool
}

// anywhere tries what overrides the source, and then the source.
func (p *planner) anywhere() (Result, error) {
	reacher, is := p.Source.(Reacher)
	if !is {
		return p.byTool()
	}
	var ways []func() (Result, error)
	for _, file := range reacher.Overrides() {
		ways = append(ways, func() (Result, error) { return p.inOverride(file) })
	}
	if reacher.RendersDefinitions() && p.layout.Tool == render.Helm {
		ways = append(ways, p.inCopiedValue, p.inTemplate)
	}
	var telling error
	for _, way := range ways {
		result, err := way()
		if err == nil {
			return result, nil
		} else if telling == nil && !errors.Is(err, errNotThere) {
			telling = err
		}
	}
	result, err := p.byTool()
	if err != nil && telling != nil {
		return result, telling
	}
	return result, err
}

var errNotThere = errors.New("the field is not set there")

// tried drops the reasons why candidates could not be made, since the source's own edit is still to come.
func tried(candidates proposals) proposals {
	return func(yield func(Edits, error) bool) {
		for edits, err := range candidates {
			if err == nil && !yield(edits, nil) {
				return
			}
		}
	}
}

// inOverride changes an existing entry only. A new one belongs in the source.
func (p *planner) inOverride(file render.File) (Result, error) {
	_, data, err := p.Open(file)
	documents, _ := manifest.Parse(file.Path, data)
	if err != nil || len(documents) == 0 {
		return Result{}, errNotThere
	}
	o := &overlay{planner: p, file: file, content: documents[0].Value}
	return p.bestEdit(tried(chain(o.shorthands(false), o.imageOverrides(), o.inPatches(false))), errNotThere)
}

// imageOverrides proposes changing an entry of Argo CD's kustomize.images, which is [old=]name[:tag][@digest].
func (o *overlay) imageOverrides() proposals {
	return func(yield func(Edits, error) bool) {
		current, _ := manifest.Get(o.old, o.change.Path)
		old, _ := current.(string)
		want, _ := o.change.Value.(string)
		oldName, _, _ := kustomize.SplitImage(old)
		wantName, _, _ := kustomize.SplitImage(want)
		for i, entry := range slices.Backward(o.list("images")) {
			text, _ := entry.(string)
			from, to, renames := strings.Cut(text, "=")
			if !renames {
				to = from
			}
			name, _, _ := kustomize.SplitImage(to)
			if want == "" || name == "" || name != oldName && name != "*" {
				continue
			}
			override := want
			if renames {
				override = from + "=" + want
			} else if wantName != name {
				override = name + "=" + want
			}
			if !yield(o.edited(o.file, 0, edit.Change{Path: item("images", i), Value: override})) {
				return
			}
		}
	}
}

// inCopiedValue looks for the value that a chart copies into the field, also inside lists and texts.
func (p *planner) inCopiedValue() (Result, error) {
	values := any(p.layout.Effective)
	copies := embedded.Guesses(values, p.old, embedded.Edit{Path: p.change.Path, Value: p.change.Value, Remove: p.change.Remove})
	found, _, err := best(p, func(yield func(guess, error) bool) {
		for _, copied := range copies[:min(len(copies), maxTrials)] {
			change, err := edit.Change{Path: copied.Path, Value: copied.Value, Remove: copied.Remove}.Folded(values)
			if err != nil || len(change.Path) == 0 {
				continue
			}
			if changed, err := change.On(values); err == nil && !yield(guess{settings: settingsFor(nil, values, changed)}, nil) {
				return
			}
		}
	}, p.trial, errNotThere)
	if p.nameSettings(err, found.settings); err != nil {
		return Result{}, err
	}
	return p.writeValues(found.settings)
}

// inTemplate edits a chart's template where that spells the field out. It never replaces an action.
func (p *planner) inTemplate() (Result, error) {
	file, data, err := p.Open(render.File{Path: strings.TrimPrefix(p.object.File, "/")})
	if err != nil {
		return Result{}, errNotThere
	}
	masked, unmask := embedded.Mask(string(data))
	documents, _ := manifest.ParseLenient(file.Path, []byte(masked))
	old, _ := manifest.Get(p.old, p.change.Path)
	return p.bestEdit(tried(func(yield func(Edits, error) bool) {
		for index, document := range documents {
			if spelt, _ := embedded.Get(document.Value, p.change.Path); manifest.StringAt(document.Value, "kind") != p.object.Kind || !edit.Equal(spelt, old) {
				continue
			}
			var text []byte
			change, err := p.change.Folded(document.Value)
			if err == nil {
				text, err = edit.Apply(file.Path, []byte(masked), index, change)
			}
			if !yield(Edits{file: []byte(unmask(string(text)))}, err) {
				return
			}
		}
	}), errNotThere)
}

// unfolded gives an object with the content of some texts of YAML in their place. A chart may spell such a text in
// any way, so only its meaning can be asked for.
func unfolded(object *render.Object, texts [][]manifest.Step) *render.Object {
	if texts == nil {
		return object
	}
	content := any(object.Value())
	for _, path := range texts {
		value, _ := manifest.Get(content, path)
		// What is no text of YAML must not pass for the content of one.
		var inner any = fmt.Sprint(value)
		if text, isText := value.(string); isText {
			if parsed, ok := embedded.Parse(text); ok {
				inner = parsed
			}
		}
		if changed, err := (edit.Change{Path: path, Value: inner}).On(content); err == nil {
			content = changed
		}
	}
	copied := *object
	copied.JSON, _ = manifest.MarshalJSON(content) // It came from JSON.
	return &copied
}
