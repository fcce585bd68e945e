package plan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

const generators = "configMapGenerator"

// isGenerated reports whether a kustomization declares the object, and not a manifest.
func (o *overlay) isGenerated() bool {
	return strings.HasPrefix(strings.ToLower(path.Base(o.object.File)), "kustomization")
}

// inGenerators proposes changing a ConfigMap's key where the overlay's generator has it, or else adding it to one.
func (o *overlay) inGenerators(add bool) proposals {
	return func(yield func(Edits, error) bool) {
		if o.object.Kind != "ConfigMap" || len(o.change.Path) != 2 || o.change.Path[0].Field != "data" {
			return
		}
		key := o.change.Path[1].Field
		text, _ := o.change.Value.(string)
		if add && (o.change.Remove || strings.Contains(text, "\n")) {
			return
		}
		index := slices.IndexFunc(o.list(generators), func(generator any) bool { return manifest.StringAt(generator, "name") == o.name() })
		switch {
		case index >= 0 && add:
			yield(o.addedKey(index, key+"="+text))
		case index >= 0:
			o.changedKey(index, key, text)(yield)
		case add && o.isGenerated():
			merging := map[string]any{"name": o.name(), "behavior": "merge", "literals": []any{key + "=" + text}}
			yield(o.edited(o.file, 0, edit.Change{Path: item(generators, len(o.list(generators))), Value: merging}))
		}
	}
}

// inputs lists a generator's literals, files or envs.
func (o *overlay) inputs(generator int, field string) (inputs []string) {
	for _, input := range listAt(o.content, item(generators, generator, field)...) {
		text, _ := input.(string)
		inputs = append(inputs, text)
	}
	return inputs
}

func (o *overlay) changedKey(generator int, key, text string) proposals {
	inEntry := func(field string, n int) (Edits, error) {
		at := append(item(generators, generator, field), manifest.Step{Index: n})
		return o.edited(o.file, 0, edit.Change{Path: at, Value: key + "=" + text, Remove: o.change.Remove})
	}
	return func(yield func(Edits, error) bool) {
		for n, literal := range o.inputs(generator, "literals") {
			if strings.HasPrefix(literal, key+"=") && !yield(inEntry("literals", n)) {
				return
			}
		}
		for n, entry := range o.inputs(generator, "files") {
			given, name, isNamed := strings.Cut(entry, "=")
			if !isNamed {
				given, name = path.Base(entry), entry
			}
			file, data, isOwn := o.own(name)
			switch {
			case given != key:
			case o.change.Remove && !yield(inEntry("files", n)):
				return
			case !o.change.Remove && isOwn && !yield(Edits{file: []byte(text)}, checkPlain(file, data)):
				return
			}
		}
		line := regexp.MustCompile(`(?m)^([ \t]*` + regexp.QuoteMeta(key) + `=)[^\r\n]*(\r?\n?)`)
		replacement := "${1}" + strings.ReplaceAll(text, "$", "$$") + "${2}"
		if o.change.Remove {
			replacement = ""
		}
		for _, name := range o.inputs(generator, "envs") {
			if file, data, isOwn := o.own(name); isOwn && line.Match(data) && !yield(Edits{file: line.ReplaceAll(data, []byte(replacement))}, checkPlain(file, data)) {
				return
			}
		}
	}
}

// addedKey puts KEY=value with the generator's literals, or in its last env file if it has only those.
func (o *overlay) addedKey(generator int, pair string) (Edits, error) {
	literals, envs := o.inputs(generator, "literals"), o.inputs(generator, "envs")
	if len(literals) == 0 && len(envs) > 0 {
		if file, data, isOwn := o.own(envs[len(envs)-1]); isOwn && checkPlain(file, data) == nil {
			text, ending := string(data), "\n"
			if strings.Contains(text, "\r\n") {
				ending = "\r\n"
			}
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += ending
			}
			return Edits{file: []byte(text + pair + ending)}, nil
		}
	}
	return o.edited(o.file, 0, edit.Change{Path: append(item(generators, generator, "literals"), manifest.Step{Index: len(literals)}), Value: pair})
}
