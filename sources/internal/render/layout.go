package render

import (
	"context"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Layout says which of a source's files decide an object, for those who would edit them.
type Layout struct {
	Tool Tool
	// Kustomization is the path of the app's own kustomization.
	Kustomization string

	// Defaults is the path of the chart's values file.
	Defaults string
	// Layers are the app's values, from the lowest precedence to the highest.
	Layers []Values
	// Effective is what the templates see as .Values.
	Effective map[string]any
	// Mentioned are the keys that the templates name, which may have no value yet.
	Mentioned [][]string
}

var valueMention = regexp.MustCompile(`\.Values\.(\w+(?:\.\w+)*)`)

// Describe returns the Layout behind a rendered object.
func Describe(ctx context.Context, in Input, object *Object) (layout Layout, err error) {
	defer survive(&err)
	r, err := begin(ctx, in)
	if err != nil {
		return layout, err
	}
	if dir, ok := r.kustomizationFor(object); ok {
		l, err := (&build{run: r}).readLayer(dir)
		if err != nil {
			return layout, err
		}
		if l.document.Node == nil { // Flux generates the kustomization, so there is none to edit.
			return Layout{Tool: Directory}, nil
		}
		return Layout{Tool: Kustomize, Kustomization: l.file.path}, nil
	}
	if r.tool != Helm {
		return Layout{Tool: Directory}, nil
	}
	rel, err := r.ownRelease()
	if err == nil {
		err = rel.load()
	}
	if err != nil {
		return layout, err
	}
	layout = Layout{Tool: Helm, Defaults: r.dir.child(valuesFile).path, Layers: rel.layers, Mentioned: mentionedValues(rel.chart, nil)}
	layout.Effective, err = rel.effectiveValues()
	return layout, err
}

func mentionedValues(c *chart.Chart, prefix []string) [][]string {
	var keys [][]string
	for _, file := range c.Templates {
		for _, found := range valueMention.FindAllSubmatch(file.Data, -1) {
			keys = append(keys, slices.Concat(prefix, strings.Split(string(found[1]), ".")))
		}
	}
	for _, sub := range c.Dependencies() {
		keys = append(keys, mentionedValues(sub, append(slices.Clip(prefix), sub.Name()))...)
	}
	return keys
}
