package kustomize

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// trial repeats a loaded build with other inputs. It implements blame.Stage.
type trial struct {
	*build
	target builtObject
	// options is where the entries are that the app adds to the top kustomization.
	options []manifest.Step

	settings []*blame.Setting
	// writers put the changed inputs into the build.
	writers []func()
	// texts are the documents that may spell out a field of the target, from the lowest precedence to the highest.
	texts []text
}

// text is a manifest or a patch.
type text struct {
	manifest.Document
	// place gives the line of a path in it.
	place      func([]manifest.Step) blame.Line
	isDeclared bool
}

// Subject prepares the kustomization in dir for package blame. It is nil if that does not build the object.
func Subject(r *toolkit.Run, dir toolkit.Path, object *toolkit.Object) (*blame.Subject, error) {
	b, err := newBuild(r, dir)
	if err != nil {
		return nil, err
	}
	built, err := b.objects()
	i := slices.IndexFunc(built, func(other builtObject) bool { return other.ID() == object.ID() })
	if i < 0 {
		// A variable or a sealed value may have changed its name.
		i = slices.IndexFunc(built, func(other builtObject) bool { return other.File == object.File && other.Line == object.Line })
	}
	if i < 0 {
		return nil, err
	}
	t := &trial{build: b, target: built[i], options: manifest.Fields("kustomize")}
	t.collect()
	subject := &blame.Subject{Render: t.render, Stages: []blame.Stage{t}}
	for _, declared := range b.declared {
		request, inChart := b.charts[declared.served]
		if !inChart || declared.Object != t.target.from {
			continue
		}
		chart, err := request.Subject(r, declared.Object)
		if chart == nil || err != nil {
			return subject, err
		}
		subject.Stages, subject.Varies = append(chart.Stages, t), chart.Varies
		subject.Render = func() ([]*toolkit.Object, error) {
			objects, err := chart.Render()
			if err != nil {
				return nil, err
			}
			b.prepared[declared.served] = joined(objects, markGenerated)
			return t.render()
		}
	}
	return subject, nil
}

// PostRenderStage is Subject for the post-renderer of the given index. render is PostRender.
func PostRenderStage(r *toolkit.Run, index int, renderer spec.PostRenderer, object *toolkit.Object) (_ blame.Stage, render func([]*toolkit.Object) ([]*toolkit.Object, error), _ error) {
	b, err := newPostRender(r, renderer)
	if err != nil {
		return nil, nil, err
	}
	t := &trial{build: b, target: builtObject{Object: object}, options: append(entry("postRenderers", index), manifest.Step{Field: "kustomize"})}
	t.collect()
	return t, func(objects []*toolkit.Object) ([]*toolkit.Object, error) {
		b.feed(objects)
		return t.render()
	}, nil
}

// render builds the inputs as they are now.
func (t *trial) render() ([]*toolkit.Object, error) {
	prepared, kustomizations := t.prepared, make([]types.Kustomization, len(t.layers))
	for i, l := range t.layers {
		kustomizations[i] = l.Kustomization
	}
	defer func() {
		t.prepared = prepared
		for i, l := range t.layers {
			l.Kustomization = kustomizations[i]
		}
	}()
	t.prepared = maps.Clone(prepared)
	for _, write := range t.writers {
		write()
	}
	resources, err := t.execute(false)
	if err != nil {
		return nil, t.explain(err)
	}
	built, err := t.trace(resources, false)
	return objectsOf(built), err
}

// Settings implements blame.Stage.
func (t *trial) Settings() []*blame.Setting { return t.settings }

// Guess implements blame.Stage. A kustomization is no program.
func (*trial) Guess(blame.Guess, []manifest.Step, string) []*blame.Setting { return nil }

// Nearest implements blame.Stage.
func (t *trial) Nearest(path []manifest.Step) (line blame.Line, most int) {
	if t.target.from != nil && t.charts == nil {
		line = blame.Line{File: t.target.File, Number: t.target.Line}
	}
	for _, text := range t.texts {
		// Every patch has a name and a kind, and sets neither.
		if spelt, steps := t.findIn(text, path); steps >= most && steps > 0 && (text.isDeclared || !identifies(path[:steps])) {
			line, most = text.place(spelt), steps
		}
	}
	return line, most
}

func identifies(path []manifest.Step) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, blame.SpellPath(path))
}

// findIn returns a field's path in a manifest, a merge patch or a list of JSON operations, and how many of its steps are there.
func (t *trial) findIn(text text, path []manifest.Step) (spelt []manifest.Step, steps int) {
	operations, isList := text.Value.([]any)
	if !isList {
		if _, steps = text.Find(path); !text.isDeclared && !t.isFor(text.Document) {
			return nil, 0
		}
		return path, steps
	}
	wanted := manifest.Pointer(t.target.Value(), path)
	for i, operation := range operations {
		if at := strings.Split(manifest.StringAt(operation, "path"), "/")[1:]; manifest.Encloses(at, wanted) {
			spelt = slices.Concat([]manifest.Step{{Index: i}, {Field: "value"}}, path[len(at):])
			_, steps = text.Find(spelt)
			steps += len(at) - 2
		}
	}
	return spelt, steps
}

func (t *trial) isFor(patch manifest.Document) bool {
	name := scalar(patch, "metadata", "name")
	return scalar(patch, "kind") == t.target.Kind && (name == t.target.Name || t.target.from != nil && name == t.target.from.Name)
}
