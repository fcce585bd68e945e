package helm

import (
	"slices"
	"strings"
	"sync"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
)

// ValuesIn takes values that are a part of another file.
func ValuesIn(file string, document manifest.Document) Values {
	return Values{Name: file, documents: []manifest.Document{document}}
}

// valuesDocument is one document of a values file, or one option.
type valuesDocument struct {
	manifest.Document
	layer Values
	// depth is the number of subcharts above the one whose defaults it has.
	depth int
	rank  int
}

// valueSettings are the values that the object's chart can read.
func (t *trial) valueSettings() (settings []*blame.Setting) {
	for _, o := range t.owners {
		scope, documents := manifest.Fields(o.key...), t.rel.valuesDocuments()
		own, _ := manifest.Get(t.values.Value, scope)
		for key, text := range blame.Leaves(own, scope...) {
			setting := &blame.Setting{In: t.values, Path: key, Text: text, Name: blame.NameOf(key), Rank: rankChart}
			// The defaults share a rank, so they are parsed only for a value that proves to matter.
			for _, document := range documents.given {
				if slices.ContainsFunc(spellings(key), document.has) {
					setting.Rank = max(setting.Rank, document.rank)
				}
			}
			value, _ := manifest.Get(t.values.Value, key)
			setting.Place = sync.OnceValue(func() blame.Place { return documents.place(key, value) })
			settings = append(settings, setting)
		}
	}
	return settings
}

// valuesDocuments are all that may set a value.
type valuesDocuments struct {
	rel *release
	// given are the app's, from the highest precedence to the lowest.
	given    []valuesDocument
	defaults map[*chart.Chart][]valuesDocument
}

func (rel *release) valuesDocuments() *valuesDocuments {
	all := &valuesDocuments{rel: rel, defaults: map[*chart.Chart][]valuesDocument{}}
	for i, layer := range slices.Backward(rel.layers) {
		all.given = append(all.given, documentsOf(layer, 0, rankValues+i)...)
	}
	return all
}

func documentsOf(layer Values, depth, rank int) (documents []valuesDocument) {
	if layer.set != nil {
		return []valuesDocument{{manifest.Document{Value: layer.Content()}, layer, depth, rank}}
	}
	for _, document := range slices.Backward(layer.documents) {
		documents = append(documents, valuesDocument{document, layer, depth, rank})
	}
	return documents
}

func (d valuesDocument) has(key []manifest.Step) bool {
	value, _ := manifest.Get(d.Value, key)
	return value != nil
}

// defaultsOf reads a chart's own values.
func (all *valuesDocuments) defaultsOf(c *chart.Chart, depth int) []valuesDocument {
	if documents, known := all.defaults[c]; known {
		return documents
	}
	layers := all.rel.defaults
	if depth > 0 {
		layers = []Values{all.rel.rawFile(c, ValuesFile)}
	} else if layers == nil {
		// The loaded chart has other lines than a sealed file. A chart need not have this file.
		own, _ := ReadValues(all.rel.Run, all.rel.home.Child(ValuesFile))
		layers = []Values{own}
	}
	for _, layer := range slices.Backward(layers) {
		all.defaults[c] = append(all.defaults[c], documentsOf(layer, depth, rankChart)...)
	}
	return all.defaults[c]
}

// spellings are the keys that set a value, the strongest first. A parent's global beats that of its subchart.
func spellings(key []manifest.Step) (keys [][]manifest.Step) {
	at := slices.IndexFunc(key, func(step manifest.Step) bool { return step.Field == "global" })
	for depth := range max(at, 0) {
		keys = append(keys, slices.Concat(key[:depth], key[at:]))
	}
	return append(keys, key)
}

// place finds the lines that set a key, in Helm's order of precedence.
func (all *valuesDocuments) place(key []manifest.Step, value any) blame.Place {
	var found blame.Place
	var lines []blame.Line
	for _, spelt := range spellings(key) {
		// A list replaces another as a whole.
		list := spelt
		if at := slices.IndexFunc(spelt, func(step manifest.Step) bool { return step.Field == "" }); at >= 0 {
			list = spelt[:at]
		}
		for _, document := range all.along(spelt) {
			own, has := manifest.Get(document.Value, spelt[document.depth:])
			if lines != nil {
				lines = append(lines, document.below(list, lines[0])...)
			} else if has && own != nil {
				lines, found.Guessed = []blame.Line{document.lineOf(spelt)}, !edit.Equal(own, value)
				if document.rank >= rankValues && len(list) == len(spelt) {
					// The template may fall back on another value.
					found.Entry = key
				}
			}
		}
	}
	if lines == nil {
		return blame.Place{Line: all.imported(key, value), Guessed: true}
	}
	found.Line, found.Below = lines[0], lines[1:]
	return found
}

// below gives the document's line for a key that a stronger line has set, if it has one.
func (d valuesDocument) below(key []manifest.Step, stronger blame.Line) []blame.Line {
	value, has := manifest.Get(d.Value, key[d.depth:])
	line := d.lineOf(key)
	// The chart's own file may be named among the app's.
	if !has || line.File != "" && line.File == stronger.File && line.Number == stronger.Number {
		return nil
	}
	if items, _ := value.([]any); len(items) > 0 {
		// Its other items may be secrets.
		line.Value = ""
	}
	return []blame.Line{line}
}

// along lists the documents that may have a key: the app's, and the defaults of each chart on the way to it.
func (all *valuesDocuments) along(key []manifest.Step) []valuesDocument {
	documents, c := slices.Clone(all.given), all.rel.chart
	for depth := 0; c != nil && depth < len(key); depth++ {
		documents = append(documents, all.defaultsOf(c, depth)...)
		subcharts := c.Dependencies()
		if c = nil; key[depth].Field != "" {
			if i := slices.IndexFunc(subcharts, func(sub *chart.Chart) bool { return sub.Name() == key[depth].Field }); i >= 0 {
				c = subcharts[i]
			}
		}
	}
	return documents
}

// imported guesses the line of a value that import-values has copied from a subchart under another key.
func (all *valuesDocuments) imported(key []manifest.Step, value any) blame.Line {
	for _, sub := range all.rel.chart.Dependencies() {
		for _, document := range all.defaultsOf(sub, 1) {
			for own, text := range blame.Leaves(document.Value) {
				if text == blame.Spell(value) && blame.NameOf(own) == blame.NameOf(key) {
					return document.lineOf(slices.Concat(manifest.Fields(sub.Name()), own))
				}
			}
		}
	}
	return blame.Line{File: all.rel.home.Child(ChartFile).String(), Key: blame.SpellPath(key)}
}

// lineOf takes a key as the top chart sees it.
func (d valuesDocument) lineOf(key []manifest.Step) blame.Line {
	own := key[d.depth:]
	line := blame.LineIn(d.layer.Name, d.Document, own)
	line.Key = blame.SpellPath(own)
	option, parameter, _ := strings.Cut(strings.TrimSuffix(d.layer.Name, "]"), "[")
	switch {
	case d.layer.File != nil:
		return line
	case d.layer.set != nil:
		value, _ := manifest.Get(d.Value, own)
		line.Value, line.Option = blame.Spell(value), manifest.Fields(strings.Split(option, ".")...)
		if parameter != "" {
			line.Option = append(line.Option, manifest.Step{Keys: map[string]string{"name": parameter}}, manifest.Step{Field: "value"})
		}
		if option == "helm.fileParameters" {
			// The file may be a sealed one.
			line.Value, line.Option[len(line.Option)-1].Field = "", "path"
		}
	case option == "helm.valuesObject":
		line.Number, line.TextStart, line.Option = 0, 0, slices.Concat(manifest.Fields("helm", "valuesObject"), own)
	case option == "helm.values":
		line.Option = slices.Concat(manifest.Fields("helm", "values"), own)
	default:
		return line
	}
	line.File = ""
	return line
}
