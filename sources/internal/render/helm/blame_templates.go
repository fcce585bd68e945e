package helm

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
)

// templateReader picks settings by the text of a trial's templates. It only guesses: each is then tried by rendering.
type templateReader struct {
	*trial
	// lines and texts are those of the object's template.
	lines []templateLine
	texts []string
	// files are the templates that the object may need, and defined has the bodies of all named ones.
	files   []*common.File
	defined map[string]string
	// names are those by which a file, or a template that it defines, is included.
	names map[*common.File][]string
	// used is the text of the object's template, and of all that it includes.
	used   string
	inputs map[*common.File]*blame.Input
	known  map[literal]*blame.Setting
}

// literal is a text on one line of a file.
type literal struct {
	file *common.File
	line int
	text string
}

var (
	definition = regexp.MustCompile(`\{\{-?\s*define\s+"([^"]+)"`)
	quotedName = regexp.MustCompile(`"([^"\s]+)"`)
	variable   = regexp.MustCompile(`\$\w+`)
	namedValue = regexp.MustCompile(`\.Values\.(\w+(?:\.\w+)*)`)
	// choice is a line that starts with a quoted word, as in a table of presets.
	choice = regexp.MustCompile(`(?m)^([ \t]*)"(\w+)" `)
)

func newTemplateReader(t *trial) *templateReader {
	r := &templateReader{
		trial: t, lines: templateLines(t.template.Data), texts: slices.Collect(strings.Lines(string(t.template.Data))),
		defined: map[string]string{}, names: map[*common.File][]string{}, inputs: map[*common.File]*blame.Input{}, known: map[literal]*blame.Setting{},
	}
	eachChart(t.rel.chart, func(c *chart.Chart) {
		for _, file := range c.Templates {
			text := string(file.Data)
			// A template includes another by the end of its path.
			name := strings.TrimPrefix(file.Name, "templates")
			r.files, r.defined[name], r.names[file] = append(r.files, file), r.defined[name]+text, []string{name, path.Base(name)}
			end := len(text)
			for _, found := range slices.Backward(definition.FindAllStringSubmatchIndex(text, -1)) {
				name := text[found[2]:found[3]]
				r.defined[name], r.names[file] = r.defined[name]+text[found[1]:end], append(r.names[file], name)
				end = found[0]
			}
		}
	})
	roots := []string{string(t.template.Data)}
	for _, setting := range t.settings {
		// The chart may pass it through tpl.
		if strings.Contains(setting.Text, "{{") {
			roots = append(roots, setting.Text)
		}
	}
	r.used = r.withIncluded(strings.Join(roots, "\n"))
	r.files = slices.DeleteFunc(r.files, func(file *common.File) bool {
		return file != t.template && !slices.ContainsFunc(r.names[file], func(name string) bool { return strings.Contains(r.used, name+`"`) })
	})
	return r
}

// withIncluded adds to a text the templates that it names, and those that they name.
func (r *templateReader) withIncluded(text string) string {
	parts, seen := []string{text}, map[string]bool{}
	for i := 0; i < len(parts); i++ {
		for _, found := range quotedName.FindAllStringSubmatch(parts[i], -1) {
			if body, defined := r.defined[found[1]]; defined && !seen[found[1]] {
				parts, seen[found[1]] = append(parts, body), true
			}
		}
	}
	return strings.Join(parts, "\n")
}

// write puts the changed lines into the chart.
func (r *templateReader) write() {
	for file, in := range r.inputs {
		file.Data = in.Join()
	}
}

// behind is the part of the template that writes a field, with its variables and all that it includes.
func (r *templateReader) behind(field []manifest.Step) (text string, exact bool) {
	number, steps := findInTemplate(r.lines, r.object.Line, field)
	if number < 1 || number > len(r.lines) {
		return "", false
	}
	var block strings.Builder
	found, inside := r.lines[number-1], false
	for i, line := range r.lines {
		if line.indent >= 0 && line.indent <= found.indent {
			// Each branch of a condition may have the key.
			inside = line.indent == found.indent && line.key == found.key
		}
		if inside {
			block.WriteString(r.texts[i])
		}
	}
	for _, name := range variable.FindAllString(block.String(), -1) {
		for _, line := range r.texts {
			if strings.Contains(line, name+" :=") || strings.Contains(line, name+" =") {
				block.WriteString(line)
			}
		}
	}
	return r.withIncluded(block.String()), steps == len(field)
}

// mentioned are the values that the templates name on the way to a field.
func (r *templateReader) mentioned(field []manifest.Step) (settings []*blame.Setting) {
	text, exact := r.behind(field)
	keys := map[string]bool{}
	for _, found := range namedValue.FindAllStringSubmatch(text, -1) {
		for _, o := range r.owners {
			keys[strings.Join(append(slices.Clip(o.key), found[1]), ".")] = true
		}
	}
	choices := choice.FindAllStringSubmatch(text, -1)
	for _, setting := range r.settings {
		// The switches of a whole section decide which fields there are, and seldom their values.
		if setting.In != r.values || !exact && (setting.Text == "true" || setting.Text == "false") {
			continue
		}
		for depth := range setting.Path {
			if !keys[blame.SpellPath(setting.Path[:depth+1])] {
				continue
			}
			setting.Other = cmp.Or(setting.Other, otherChoice(choices, setting.Text))
			settings = append(settings, setting)
			break
		}
	}
	return settings
}

// otherChoice is the word that follows one in its table, or "". Each of choices is a match of the pattern choice.
func otherChoice(choices [][]string, word string) string {
	at := slices.IndexFunc(choices, func(found []string) bool { return found[2] == word })
	for i := 1; at >= 0 && i < len(choices); i++ {
		if other := choices[(at+i)%len(choices)]; other[1] == choices[at][1] && other[2] != word {
			return other[2]
		}
	}
	return ""
}

// inPlace is the field's own line in the object's template, if that has just this value.
func (r *templateReader) inPlace(field []manifest.Step, text string) []*blame.Setting {
	number, steps := findInTemplate(r.lines, r.object.Line, field)
	if steps < len(field) || number < 1 || number > len(r.lines) || r.lines[number-1].value != text {
		return nil
	}
	return []*blame.Setting{r.setting(literal{r.template, number - 1, text}, blame.NameOf(field))}
}

// literals are the lines of templates and other files that spell out a field's value.
func (r *templateReader) literals(field []manifest.Step, text string) (settings []*blame.Setting) {
	files := r.files
	if strings.Contains(r.used, ".Files") {
		files = slices.Concat(files, r.owners[0].Files)
	}
	name, inList := blame.NameOf(field), len(field) > 0 && field[len(field)-1].Field == ""
	for _, file := range files {
		if r.inputs[file] == nil && !bytes.Contains(file.Data, []byte(text)) {
			continue
		}
		for at, line := range blame.Leaves(r.input(file).Value) {
			// A short value such as 1 is on many lines.
			const telling = 8
			likely := inList || line == text || len(text) >= telling || strings.Contains(line, name)
			if likely && blame.Holds(line, text) && (!strings.HasPrefix(file.Name, "templates/") || strings.Contains(r.used, line)) {
				settings = append(settings, r.setting(literal{file, at[0].Index, text}, name))
			}
		}
	}
	return settings
}

func (r *templateReader) input(file *common.File) *blame.Input {
	if r.inputs[file] == nil {
		r.inputs[file] = &blame.Input{Value: blame.Lines(file.Data)}
	}
	return r.inputs[file]
}

func (r *templateReader) setting(at literal, name string) *blame.Setting {
	if r.known[at] == nil {
		r.known[at] = &blame.Setting{In: r.input(at.file), Path: []manifest.Step{{Index: at.line}}, Text: at.text, Copied: true, Rank: rankTemplate, Place: func() blame.Place {
			return blame.Place{Line: blame.Line{File: r.rel.names[at.file], Number: at.line + 1, Key: name, Value: at.text}}
		}}
	}
	return r.known[at]
}
