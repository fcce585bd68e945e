//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// collect lists the settings in the order in which Kustomize applies them. That order is their rank.
func (t *trial) collect() {
	copies := slices.ContainsFunc(t.layers, func(l *layer) bool { return len(l.Replacements)+len(l.Vars) > 0 })
	t.addDeclarations(copies)
	for _, l := range t.layers {
		own := t.inputOf(l)
		t.addEntries(l, own, "generatorOptions", "configMapGenerator", "secretGenerator")
		t.addGeneratorFiles(l)
		t.addPlugins(l, "generators", l.Generators)
		t.addPatches(l, "patchesStrategicMerge", l.mergePatches(), copies, func(i int, patch string) {
			l.PatchesStrategicMerge = slices.Clone(l.PatchesStrategicMerge)
			l.PatchesStrategicMerge[i] = types.PatchStrategicMerge(patch)
		})
		inline := func(list *[]types.Patch) func(int, string) {
			return func(i int, patch string) {
				*list = slices.Clone(*list)
				(*list)[i].Patch = patch
			}
		}
		t.addPatches(l, "patches", l.Patches, copies, inline(&l.Patches))
		t.addEntries(l, own, "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations")
		t.addPatches(l, "patchesJson6902", l.PatchesJson6902, copies, inline(&l.PatchesJson6902))
		t.addEntries(l, own, "replicas", "images", "replacements")
		t.addPlugins(l, "transformers", l.Transformers)
	}
}

// add takes a setting that has its Text. Settings of one entry share a rank.
func (t *trial) add(setting blame.Setting, rank int, place func() blame.Place) {
	setting.Copied, setting.Rank, setting.Place = true, rank, place
	parts := []string{setting.Text}
	if name, tag, digest := SplitImage(setting.Text); setting.Name == "image" && setting.Path[0].Field != "images" && tag+digest != "" {
		// An entry of images may replace one part and leave the others.
		parts = slices.DeleteFunc([]string{name, tag, digest}, func(part string) bool { return part == "" })
	}
	for _, part := range parts {
		setting.Text = part
		t.settings = append(t.settings, new(setting))
	}
}

// input makes an input, which write puts into the build while it is changed.
func (t *trial) input(value any, write func(*blame.Input)) *blame.Input {
	in := &blame.Input{Value: value}
	t.writers = append(t.writers, func() {
		if in.Changed {
			write(in)
		}
	})
	return in
}

// documentsInput is a file or an inline patch, as a list of its documents.
func (t *trial) documentsInput(documents []manifest.Document, write func([]byte)) *blame.Input {
	values := make([]any, len(documents))
	for i, document := range documents {
		values[i] = document.Value
	}
	return t.input(values, func(in *blame.Input) {
		values, _ := in.Value.([]any)
		write(joined(values, func(value any) []byte { return []byte(blame.Spell(value)) }))
	})
}

func (t *trial) inputOf(l *layer) *blame.Input {
	var value any
	// A kustomization is plain data.
	encoded, _ := json.Marshal(l.Kustomization)
	_ = kjson.Unmarshal(encoded, &value)
	return t.input(value, func(in *blame.Input) {
		l.Kustomization = types.Kustomization{}
		_ = json.Unmarshal([]byte(blame.Spell(in.Value)), &l.Kustomization)
	})
}

// addDeclarations takes the target's own manifest. If copies is set, any other may give it a value too.
func (t *trial) addDeclarations(copies bool) {
	files := map[string]bool{}
	for _, declared := range t.declared {
		file, _ := t.mounted(declared.served)
		if files[declared.served] || file.String() != declared.File || IsKustomization(path.Base(file.Name)) || !copies && declared.Object != t.target.from {
			continue
		}
		files[declared.served] = true
		documents, _ := t.prepare(file) // The build has read it.
		in := t.documentsInput(documents, func(data []byte) { t.prepared[declared.served] = data })
		for i, document := range documents {
			items := toolkit.Flatten(document)
			for _, item := range items {
				isTarget := t.target.from != nil && declared.File == t.target.File && item.Line == t.target.Line && scalar(item, "kind") == t.target.from.Kind
				if isTarget {
					t.texts = append(t.texts, text{item, func(at []manifest.Step) blame.Line { return blame.LineIn(declared.File, item, at) }, true})
				}
			}
			if copies || len(t.texts) > 0 && slices.ContainsFunc(items, func(item manifest.Document) bool { return item.Node == t.texts[0].Node }) {
				for at, value := range blame.Leaves(document.Value) {
					setting := blame.Setting{In: in, Path: within(i, at), Text: value, Name: blame.NameOf(at), OnlyNamed: !copies}
					t.add(setting, 0, func() blame.Place { return blame.Place{Line: blame.LineIn(declared.File, document, at)} })
				}
			}
		}
	}
}

func within(document int, at []manifest.Step) []manifest.Step {
	return slices.Concat([]manifest.Step{{Index: document}}, at)
}

// addPatches calls setInline to put a changed inline patch into the kustomization.
func (t *trial) addPatches(l *layer, field string, patches []types.Patch, copies bool, setInline func(int, string)) {
	for i, patch := range patches {
		documents, _ := manifest.Parse("", []byte(patch.Patch)) // The build has read each patch.
		write := func(data []byte) { setInline(i, string(data)) }
		place := func(document manifest.Document, at []manifest.Step) blame.Line {
			return t.inInlinePatch(l, entry(field, i), document, at)
		}
		if served := path.Join(t.served(l.dir), patch.Path); patch.Path != "" {
			file, _ := t.mounted(served)
			documents, _ = t.prepare(file)
			write = func(data []byte) { t.prepared[served] = data }
			place = func(document manifest.Document, at []manifest.Step) blame.Line {
				return blame.LineIn(file.String(), document, at)
			}
		}
		in, rank := t.documentsInput(documents, write), len(t.settings)+1
		for n, document := range documents {
			operations, isJSONPatch := document.Value.([]any)
			if patch.Target == nil && !copies && scalar(document, "kind") != t.target.Kind {
				continue
			}
			if patch.Target == nil || patch.Target.Kind == "" || patch.Target.Kind == t.target.Kind {
				t.texts = append(t.texts, text{Document: document, place: func(at []manifest.Step) blame.Line { return place(document, at) }})
			}
			for at, value := range blame.Leaves(document.Value) {
				setting := blame.Setting{In: in, Path: within(n, at), Text: value, Name: blame.NameOf(at), OnlyNamed: !copies}
				removed := wholeList(at)
				if isJSONPatch {
					if len(at) < 2 || at[1].Field != "value" {
						continue
					}
					if removed = at[:1]; blame.NameOf(at[2:]) == "" {
						pointer := manifest.StringAt(operations[at[0].Index], "path")
						setting.Name, setting.OnlyNamed = path.Base(pointer), false
					}
				}
				t.add(setting, rank, func() blame.Place { return blame.Place{Line: place(document, at), Entry: within(n, removed)} })
			}
		}
	}
}

// wholeList is the path of a scalar's list, if it is in one. Such a list replaces another as a whole.
func wholeList(at []manifest.Step) []manifest.Step {
	if last := len(at) - 1; last > 0 && at[last].Field == "" {
		return at[:last]
	}
	return at
}

// inInlinePatch moves a line of an inline patch to its kustomization, or to the option that has it.
func (t *trial) inInlinePatch(l *layer, field []manifest.Step, patch manifest.Document, at []manifest.Step) blame.Line {
	line := blame.LineIn("", patch, at)
	if line.Option = t.optionAt(l, field); line.Option != nil {
		line.Option = slices.Concat(line.Option, manifest.Fields("patch"), at)
		return line
	}
	offset := l.inlineLine(field)
	line.File, line.Number, line.TextStart = l.file.String(), offset+line.Number, 0
	if written := blame.LineIn("", l.document, append(slices.Clip(field), manifest.Step{Field: "patch"})); written.Value != "" && written.TextStart == 0 {
		// A quoted or folded text has other lines than the file.
		line.Number = written.Number
	}
	return line
}

// selectors are the keys of a kustomization that say what an entry is for, and give no value.
var selectors = []string{"fields", "targets", "source", "path", "files", "envs", "behavior", "includeSelectors", "includeTemplates"}

// addEntries takes the values that a kustomization itself has in some of its fields.
func (t *trial) addEntries(l *layer, in *blame.Input, fields ...string) {
	for _, field := range fields {
		entries, _ := manifest.Get(in.Value, manifest.Fields(field))
		rank := len(t.settings) + 1
		for at, value := range blame.Leaves(entries, manifest.Step{Field: field}) {
			name, removed := blame.NameOf(at), at
			switch {
			case len(at) > 2 && slices.Contains(selectors, at[2].Field), name == "name" && (field == "images" || field == "replicas"):
				continue
			case field == "replicas":
				name, removed = "replicas", at[:2]
			case name == "literals":
				name, value = splitPair(value)
			case field == "images":
				name = "image"
			}
			setting := blame.Setting{In: in, Path: at, Text: value, Name: name, OnlyNamed: field == "replicas"}
			t.add(setting, rank, func() blame.Place {
				line := blame.LineIn(l.file.String(), l.document, at)
				if option := t.optionAt(l, at); option != nil {
					line = blame.Line{Option: option, Key: line.Key, Value: value}
				} else if blame.NameOf(at) == "literals" && line.Value != "" {
					line.Key, line.Value = name, value
				}
				place := blame.Place{Line: line, Entry: removed}
				// An option replaces the kustomization's own entry.
				if own := blame.LineIn(l.file.String(), l.document, at); line.Option != nil && own.Value != "" {
					place.Below = []blame.Line{own}
				}
				return place
			})
		}
	}
}

// splitPair reads KEY=value.
func splitPair(pair string) (key, value string) {
	key, value, _ = strings.Cut(pair, "=")
	return key, strings.Trim(value, `"'`)
}

// optionAt returns the option of the app that has put a value into a kustomization, or nil.
func (t *trial) optionAt(l *layer, at []manifest.Step) []manifest.Step {
	if l != t.top || l.dir != t.Dir {
		return nil
	}
	option := func(steps ...manifest.Step) []manifest.Step { return slices.Concat(t.options, steps) }
	if t.Release() != nil {
		return option(at...)
	}
	options, last := toolkit.OrZero(t.Source.Kustomize), at[len(at)-1].Field
	written, _ := manifest.Get(l.document.Value, at[:1])
	own, _ := written.([]any)
	_, label := options.CommonLabels[last]
	_, annotation := options.CommonAnnotations[last]
	switch field := at[0].Field; {
	case field == "namespace" && options.Namespace != "", field == "namePrefix" && options.NamePrefix != "", field == "nameSuffix" && options.NameSuffix != "",
		field == "commonLabels" && label && !options.LabelWithoutSelector, field == "commonAnnotations" && annotation:
		return option(at...)
	case field == "labels" && at[1].Index >= len(own):
		return option(manifest.Fields("commonLabels", last)...)
	case (field == "patches" || field == "replicas") && at[1].Index >= len(own):
		return option(slices.Concat(entry(field, at[1].Index-len(own)), at[2:])...)
	case field == "images":
		for i, override := range slices.Backward(options.Images) {
			given := &layer{}
			given.setImage(t.Expand(override))
			image := given.Images[0]
			if part := map[string]string{"newName": image.NewName, "newTag": image.NewTag, "digest": image.Digest}[last]; part != "" && image.Name == l.Images[at[1].Index].Name {
				return option(slices.Concat(entry(field, i), at[2:])...)
			}
		}
	}
	return nil
}

// addGeneratorFiles takes the files and the env files of the generators.
func (t *trial) addGeneratorFiles(l *layer) {
	var all []types.KvPairSources
	for _, generator := range l.ConfigMapGenerator {
		all = append(all, generator.KvPairSources)
	}
	for _, generator := range l.SecretGenerator {
		all = append(all, generator.KvPairSources)
	}
	for _, pairs := range all {
		for _, name := range pairs.EnvSources {
			t.addEnvFile(path.Join(t.served(l.dir), name))
		}
		for _, source := range pairs.FileSources {
			key, name, _ := strings.Cut(source, "=")
			served := path.Join(t.served(l.dir), name)
			content := string(t.prepared[served])
			in := t.input([]any{content}, func(in *blame.Input) { t.prepared[served] = in.Join() })
			t.add(blame.Setting{In: in, Path: within(0, nil), Text: strings.TrimSpace(content), Name: key, OnlyNamed: true}, len(t.settings)+1, func() blame.Place {
				line := t.inFile(served, blame.Line{Number: 1, TextStart: 1, Key: key, Value: content})
				return blame.Place{Line: line}
			})
		}
	}
}

func (t *trial) addEnvFile(served string) {
	in := t.input(blame.Lines(t.prepared[served]), func(in *blame.Input) { t.prepared[served] = in.Join() })
	rank := len(t.settings) + 1
	for at, pair := range blame.Leaves(in.Value) {
		if key, value, _ := strings.Cut(pair, "="); value != "" && !strings.HasPrefix(key, "#") {
			t.add(blame.Setting{In: in, Path: at, Text: value, Name: key}, rank, func() blame.Place {
				return blame.Place{Line: t.inFile(served, blame.Line{Number: at[0].Index + 1, Key: key, Value: value}), Entry: at}
			})
		}
	}
}

// inFile completes a line of a generator's file. What the build has of a sealed file is made up, and may have other lines.
func (t *trial) inFile(served string, line blame.Line) blame.Line {
	file, _ := t.mounted(served)
	line.File = file.String()
	if stored, err := t.Read(file); err != nil || sealed.In(stored) {
		line.Value, line.TextStart = "", 0
		line.Number = 1 + max(0, slices.IndexFunc(strings.Split(string(stored), "\n"), func(text string) bool { return strings.HasPrefix(text, line.Key+"=") }))
	}
	return line
}

// addPlugins takes the files that configure built-in generators and transformers. names are those under which the build has them.
func (t *trial) addPlugins(l *layer, field string, names []string) {
	for i, name := range names {
		written, _ := manifest.Get(l.document.Value, entry(field, i))
		file, err := l.dir.Resolve(blame.Spell(written))
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err != nil || info.IsDir() {
			continue
		}
		documents, _ := t.prepare(file) // The build has read it.
		if slices.ContainsFunc(documents, func(document manifest.Document) bool { return isKsops(document.Value) }) {
			continue
		}
		in := t.documentsInput(documents, func(data []byte) { t.prepared[path.Join(t.served(l.dir), name)] = data })
		rank := len(t.settings) + 1
		for n, document := range documents {
			for at, value := range blame.Leaves(document.Value) {
				if !identifies(at) && !slices.Contains([]string{"fieldSpecs", "target"}, at[0].Field) && (len(at) != 2 || at[1].Field != "name") {
					t.add(blame.Setting{In: in, Path: within(n, at), Text: value}, rank, func() blame.Place {
						return blame.Place{Line: blame.LineIn(file.String(), document, at), Entry: within(n, at)}
					})
				}
			}
		}
	}
}
