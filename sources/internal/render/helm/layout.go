package helm

import (
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Layout describes where a chart gets its values.
type Layout struct {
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

// Describe loads the source's chart and its values, and renders nothing.
func Describe(r *toolkit.Run) (Layout, error) {
	rel, err := releaseOf(r)
	if err == nil {
		err = rel.load()
	}
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Defaults: r.Dir.Child(ValuesFile).Name, Layers: rel.layers, Mentioned: mentionedValues(rel.chart, nil)}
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
