package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
)

// maxTrials bounds the renders spent on one field of a large chart.
const maxTrials = 40

// helm tries the likeliest values until one sets the field. It then finds the file to write that value in.
func (p *planner) helm() (Edits, error) {
	guesses := p.guesses()
	for _, guess := range guesses[:min(len(guesses), maxTrials)] {
		var values any = map[string]any{}
		for _, setting := range guess.settings {
			values, _ = setting.On(values)
		}
		in := p.Input(nil)
		in.Trial.Values, _ = json.Marshal(values) // It came from JSON.
		if p.proves(in) {
			return p.writeValues(guess.settings)
		}
	}
	return nil, cmp.Or(p.ctx.Err(), p.sideEffect, fmt.Errorf("no value of the chart was found to feed it: see %s:%d", p.object.File, p.templateLine()))
}

func (p *planner) templateLine() int {
	_, line, _, _ := render.Locate(p.ctx, p.Input(nil), p.object, p.change.Path)
	return line
}

// writeValues puts settings in the app's last values file, or in the chart's own where the app has no values at all.
func (p *planner) writeValues(settings []edit.Change) (Edits, error) {
	file, above := &render.File{Path: p.layout.Defaults}, p.layout.Layers
	for i, layer := range p.layout.Layers {
		if layer.File != nil && !layer.Sealed {
			file, above = layer.File, p.layout.Layers[i+1:]
		}
	}
	for _, layer := range slices.Backward(above) {
		switch {
		case !slices.ContainsFunc(settings, func(setting edit.Change) bool { return sets(layer, setting) }):
		case layer.Sealed:
			return nil, advice(settings, "with `sops "+layer.Name+"`: that file sets it, and any other edit would break its MAC")
		default:
			return nil, advice(settings, "in "+layer.Name+", which overrides every values file")
		}
	}
	if len(above) == len(p.layout.Layers) && slices.ContainsFunc(above, func(layer helm.Values) bool { return layer.Sealed }) {
		return nil, advice(settings, "with sops, or in a new values file: the app's own are all encrypted")
	}
	if len(above) > 0 && len(above) == len(p.layout.Layers) {
		return nil, advice(settings, "beside "+above[len(above)-1].Name+": the app has no values file of its own")
	}
	_, data, err := p.Open(*file)
	if err != nil {
		return nil, advice(settings, "in the app's values: "+err.Error())
	}
	documents, _ := manifest.ParseLenient(file.Path, data)
	last := max(len(documents)-1, 0)
	// Dropping a key is tidier than a null, but only a null hides a default.
	dropped := slices.Clone(settings)
	for i := range dropped {
		dropped[i].Remove = dropped[i].Value == nil
	}
	return p.firstProven(func(yield func(Edits, error) bool) {
		_ = yield(p.edited(*file, last, dropped...)) && yield(p.edited(*file, last, settings...))
	}, advice(settings, "in the app's values: it has no effect in "+file.Path))
}

func sets(layer helm.Values, setting edit.Change) bool {
	_, found := manifest.Get(layer.Content(), setting.Path)
	return found
}

func advice(settings []edit.Change, where string) error {
	var parts []string
	for _, setting := range settings {
		parts = append(parts, show(setting.Path)+" to "+edit.Inline(setting.Value))
	}
	return fmt.Errorf("set %s %s", strings.Join(parts, " and "), where)
}
