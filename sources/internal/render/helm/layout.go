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
	Mentioned []Mention
}

// Mention is one place where a template names a key of the values.
type Mention struct {
	Key []string
	// File is the template's path, as in the objects that it renders.
	File string
	// Field is the YAML key on that line, or else the next one. For a condition, that is the field that it guards.
	Field string
}

var (
	valueMention = regexp.MustCompile(`\.Values\.(\w+(?:\.\w+)*)`)
	lineKey      = regexp.MustCompile(`^[\s-]*([\w./-]+):(\s|$)`)
)

// Describe loads the source's chart and its values, and renders nothing.
func Describe(r *toolkit.Run) (Layout, error) {
	rel, err := releaseOf(r)
	if err == nil {
		err = rel.load()
	}
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Defaults: r.Dir.Child(ValuesFile).Name, Layers: rel.layers, Mentioned: rel.valueMentions(rel.chart, nil)}
	layout.Effective, err = rel.effectiveValues()
	return layout, err
}

func (rel *release) valueMentions(c *chart.Chart, prefix []string) (all []Mention) {
	for _, file := range c.Templates {
		field := ""
		for _, line := range slices.Backward(strings.Split(string(file.Data), "\n")) {
			if found := lineKey.FindStringSubmatch(line); found != nil {
				field = found[1]
			}
			for _, found := range valueMention.FindAllStringSubmatch(line, -1) {
				all = append(all, Mention{slices.Concat(prefix, strings.Split(found[1], ".")), rel.names[file], field})
			}
		}
	}
	for _, sub := range c.Dependencies() {
		all = append(all, rel.valueMentions(sub, append(slices.Clip(prefix), sub.Name()))...)
	}
	return all
}
