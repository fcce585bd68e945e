package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
)

// Layer is one document of an app's values. It can be edited if it has a File, which the Source then opens.
// Sealed also marks values that come from a Secret.
type Layer struct {
	helm.Values
	// Inline marks a document that is part of the app's definition, and no values file.
	Inline bool
}

// Definition is a Source that can also edit the values in the app's definition.
type Definition interface {
	// Layers turns the layers that the render has read into those to edit, from the lowest precedence to the highest.
	Layers(own []helm.Values) []Layer
}

func (p *planner) layers() (layers []Layer) {
	if definition, is := p.Source.(Definition); is {
		return definition.Layers(p.layout.Layers)
	}
	for _, values := range p.layout.Layers {
		layers = append(layers, Layer{Values: values})
	}
	return layers
}

// maxTrials bounds the renders spent on one field of a large chart.
const maxTrials = 40

// helm tries the likeliest values until one sets the field. It then finds the document to write them in.
func (p *planner) helm() (Result, error) {
	guesses := p.guesses()
	guesses = guesses[:min(len(guesses), maxTrials)]
	candidates := func(yield func(guess, error) bool) {
		for _, guess := range guesses {
			if !yield(guess, nil) {
				return
			}
		}
	}
	found, _, err := best(p, candidates, p.trial, errNoValue)
	if errors.Is(err, errNoValue) {
		err = p.explainNoValue(guesses)
	}
	p.nameSettings(err, found.settings)
	if err != nil {
		return Result{}, err
	}
	return p.writeValues(found.settings)
}

// nameSettings has a refusal for side effects say which values the edit would set. It leaves out a value that is long, or may be secret.
func (p *planner) nameSettings(err error, settings []edit.Change) {
	const longest = 60
	var refusal *SideEffectError
	if !errors.As(err, &refusal) || len(settings) == 0 {
		return
	}
	hidden := refusal.harm != "" || p.copiesSecret(settings, p.layers(), nil)
	var parts []string
	for _, setting := range settings {
		part := show(setting.Path)
		if value := edit.Inline(setting.Value); !hidden && len(value) <= longest {
			part += " to " + value
		}
		parts = append(parts, part)
	}
	refusal.edit = "setting " + strings.Join(parts, " and ")
}

var errNoValue = errors.New("no value of the chart was found")

func (p *planner) trial(g guess) render.Input {
	in := p.Input(nil)
	in.Trial.Values = g.values()
	return in
}

// explainNoValue points at the template, or gives the chart's own reason for rejecting the obvious value.
func (p *planner) explainNoValue(guesses []guess) error {
	if len(guesses) > 0 && guesses[0].score >= sameValue+sameName && !p.change.Remove && !p.copiesSecret(guesses[0].settings, p.layers(), nil) {
		if _, err := render.Render(p.ctx, p.trial(guesses[0])); err != nil {
			return fmt.Errorf("the chart does not render if you %w", advice(guesses[0].settings, "alone: "+fault.From(err, fault.Diff).Message))
		}
	}
	purpose := "to feed it"
	if p.Omit {
		purpose = "that makes the template leave it out"
	}
	file, line, _, _ := render.Locate(p.ctx, p.Input(nil), p.object, p.change.Path)
	if file == "" || p.Omit {
		// Where a value comes from says nothing of why the field is always written.
		file, line = p.object.File, p.object.Line
	}
	return fmt.Errorf("%w %s: see %s:%d", errNoValue, purpose, file, line)
}

// writeValues puts settings in the layer where a person would look for them.
func (p *planner) writeValues(settings []edit.Change) (Result, error) {
	layers := p.layers()
	file, where := destination(layers, settings, render.File{Path: p.layout.Defaults})
	if beside := withSiblings(layers, settings, file); p.BesideSiblings && where == "" && beside != file {
		if result, err := p.writeValuesIn(beside, "", layers, settings); err == nil {
			return result, nil
		}
	}
	return p.writeValuesIn(file, where, layers, settings)
}

// withSiblings is the inline layer above usual that has more of the way to the settings' keys than it, or else usual.
// An earlier values file does not count, since other apps often share it.
func withSiblings(layers []Layer, settings []edit.Change, usual render.File) render.File {
	depth := func(layer Layer) (steps int) {
		for _, setting := range settings {
			for length := range setting.Path {
				if _, found := manifest.Get(layer.Content(), setting.Path[:length+1]); found {
					steps++
				}
			}
		}
		return steps
	}
	at := slices.IndexFunc(layers, func(layer Layer) bool { return layer.File != nil && *layer.File == usual })
	if at < 0 {
		return usual
	}
	nearest := layers[at]
	for _, layer := range layers[at+1:] {
		if layer.Inline && layer.File != nil && !layer.Sealed && depth(layer) > depth(nearest) {
			nearest = layer
		}
	}
	return *nearest.File
}

// writeValuesIn edits one layer. where is destination's byHand.
func (p *planner) writeValuesIn(file render.File, where string, layers []Layer, settings []edit.Change) (Result, error) {
	var data []byte
	if where == "" {
		var err error
		if _, data, err = p.Open(file); err != nil {
			where = "in the app's values: " + err.Error()
		}
	}
	documents, _ := manifest.ParseLenient(file.Path, data)
	var content []any
	for _, document := range documents {
		content = append(content, document.Value)
	}
	switch {
	case p.copiesSecret(settings, layers, content):
		// Advice would show the secret too.
		return Result{}, fmt.Errorf("change %s by hand, where it is set: it also holds a secret value, which is never copied", show(settings[0].Path))
	case where != "":
		return Result{}, advice(settings, where)
	}
	last := max(len(documents)-1, 0)
	// Dropping a key is tidier than a null, but only a null hides a default.
	dropped := slices.Clone(settings)
	for i := range dropped {
		dropped[i].Remove = dropped[i].Value == nil
	}
	return p.bestEdit(func(yield func(Edits, error) bool) {
		_ = yield(p.edited(file, last, dropped...)) && yield(p.edited(file, last, settings...))
	}, advice(settings, "in the app's values: it has no effect in "+file.Path))
}

// destination is the app's last values file, unless a layer above that sets one of the keys. Without such a file it
// is the first inline document, or the chart's defaults if the app has no values at all. If there is no such place,
// byHand says where to make the settings.
func destination(layers []Layer, settings []edit.Change, defaults render.File) (_ render.File, byHand string) {
	var inline *render.File
	for _, layer := range slices.Backward(layers) {
		editable := layer.File != nil && !layer.Sealed
		sets := slices.ContainsFunc(settings, func(setting edit.Change) bool {
			_, found := manifest.Get(layer.Content(), setting.Path)
			return found
		})
		switch {
		case editable && (sets || !layer.Inline):
			return *layer.File, ""
		case sets && inline != nil:
			return *inline, ""
		case sets && layer.Sealed && !layer.Inline:
			return render.File{}, "with `sops " + layer.Name + "`: that file sets it, and any other edit would break its MAC"
		case sets:
			return render.File{}, "in " + layer.Name + ", which overrides every values file"
		case editable:
			inline = layer.File
		}
	}
	switch {
	case inline != nil:
		return *inline, ""
	case slices.ContainsFunc(layers, func(layer Layer) bool { return layer.Sealed && !layer.Inline }):
		return render.File{}, "with sops, or in a new values file: the app's own are all encrypted"
	case len(layers) > 0:
		return render.File{}, "beside " + layers[len(layers)-1].Name + ": the app has no values file of its own"
	}
	return defaults, ""
}

func advice(settings []edit.Change, where string) error {
	var parts []string
	for _, setting := range settings {
		parts = append(parts, show(setting.Path)+" to "+edit.Inline(setting.Value))
	}
	return fmt.Errorf("set %s %s", strings.Join(parts, " and "), where)
}
