// Package plan finds the smallest edit of a source that gives a field its live value. It proposes edits, best
// first, and takes the first one that a render confirms. Failing that, and only if asked, it takes the one with
// the fewest side effects.
//
// It must not write a file, or put a Secret's value into a source.
package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// Edits holds the new content of files.
type Edits map[render.File][]byte

// and returns the edits with later ones on top.
func (e Edits) and(later Edits) Edits {
	all := maps.Clone(e)
	maps.Copy(all, later)
	return all
}

// Source is one source of an app, with the edits accepted so far.
type Source interface {
	// Input renders the source with further edits.
	Input(Edits) render.Input
	// Open returns a file's name after symlinks are followed, and its content. The error says why it cannot be
	// edited.
	Open(render.File) (render.File, []byte, error)
}

// editedSource is a Source with some edits already made.
type editedSource struct {
	Source
	edits Edits
}

func (s editedSource) Input(more Edits) render.Input { return s.Source.Input(s.edits.and(more)) }

func (s editedSource) Open(file render.File) (render.File, []byte, error) {
	file, data, err := s.Source.Open(file)
	if edited, found := s.edits[file]; found {
		data = edited
	}
	return file, data, err
}

// Change is a change to the rendered object with the given ID.
type Change struct {
	ID string
	edit.Change
}

// Options widen or narrow what counts as an edit that makes a change.
type Options struct {
	// SideEffects allows an edit that changes other fields too, if there is no other.
	SideEffects bool
	// Omit asks that a removed field is not rendered even as null. An applier that sends a null still writes the field.
	Omit bool
	// LiveOrder prefers an edit that gives a new list item of a Pod template its live place. An applier that writes
	// another order restarts the Pods.
	LiveOrder bool
	// BesideSiblings puts a new key of a chart's values into the app's inline values, if its siblings are there.
	BesideSiblings bool
}

// Result is an edit that a render has confirmed.
type Result struct {
	Edits Edits
	// Renamed has the new ID of each ConfigMap whose name depends on its content.
	Renamed map[string]string
	// Misplaced says that no edit was found that Options.LiveOrder prefers.
	Misplaced bool
}

// planner looks for the edit that makes one change.
type planner struct {
	Source
	Options
	ctx    context.Context
	change Change
	// others are the user's further changes. An edit that also makes one of them has no side effect.
	others []Change
	object *render.Object
	before *renderResult
	layout render.Layout
	// old and want are the object as it is and as it should become.
	old, want any
}

// Keep returns the edits that make a change, which are none if the source has
// it already. The error says why there is no such edit.
func Keep(ctx context.Context, source Source, change Change, others []Change, options Options) (Result, error) {
	p := &planner{Source: source, Options: options, ctx: ctx, change: change, others: others}
	var err error
	if p.before, err = baseline(ctx, source.Input(nil)); err != nil {
		return Result{}, err
	}
	if p.object = p.before.objects[change.ID]; p.object == nil {
		return Result{}, errors.New("the source does not render this object")
	}
	if err := p.permitted(); err != nil {
		return Result{}, err
	}
	p.old = p.object.Value()
	if p.want, err = change.On(p.old); err != nil || edit.Equal(p.old, p.want) {
		return Result{}, err
	}
	if p.layout, err = render.Describe(ctx, source.Input(nil), p.object); err != nil {
		return Result{}, err
	}
	found, err := p.anywhere()
	if err == nil && p.LiveOrder {
		found = p.inLiveOrder(found)
	}
	return found, err
}

// byTool finds the edit that the source's tool calls for.
func (p *planner) byTool() (Result, error) {
	switch p.layout.Tool {
	case render.Helm:
		return p.helm()
	case render.Kustomize:
		return p.kustomize()
	}
	return p.bestEdit(p.inDeclaration(), fmt.Errorf("%s is a program, or does not spell this object out: change it by hand", p.object.File))
}

func (p *planner) permitted() error {
	path := p.change.Path
	if len(path) == 0 {
		return errors.New("only fields can be kept, not whole objects")
	}
	if err := p.checkNotSealed(); err != nil {
		return err
	}
	if !p.object.IsSecret() {
		return nil
	}
	// An annotation may hold a copy of the Secret, as kubectl's does.
	isLabel := len(path) > 1 && path[0].Field == "metadata" && path[1].Field == "labels"
	isAnnotation := len(path) == 3 && path[1].Field == "annotations" && path[2].Field != "kubectl.kubernetes.io/last-applied-configuration"
	if isLabel || isAnnotation || path[0].Field == "type" || path[0].Field == "immutable" {
		return nil
	}
	return errors.New("a Secret's values are never written to a source")
}

// proposals yields edits to try, or why one could not be made.
type proposals = iter.Seq2[Edits, error]

func (p *planner) bestEdit(candidates proposals, otherwise error) (Result, error) {
	edits, proved, err := best(p, candidates, p.Input, otherwise)
	return Result{Edits: edits, Renamed: proved.renamed}, err
}

// edited makes changes in one document of a file. The aliases of a changed value follow it, if that gives only
// what the user has asked for. Otherwise they keep the old value.
func (p *planner) edited(file render.File, document int, changes ...edit.Change) (Edits, error) {
	file, data, err := p.Open(file)
	if err != nil {
		return nil, err
	}
	if err := p.checkMAC(file, data, document, changes); err != nil {
		return nil, err
	}
	made := func(apply func(string, []byte, int, edit.Change) ([]byte, error)) (text []byte, err error) {
		text = data
		for _, change := range changes {
			if err == nil {
				text, err = apply(file.Path, text, document, change)
			}
		}
		return text, err
	}
	exact, err := made(edit.Apply)
	if shared, err := made(edit.ApplyShared); err == nil && !bytes.Equal(shared, exact) {
		if p.prove(p.Input(Edits{file: shared})).exact() {
			return Edits{file: shared}, nil
		}
	}
	return Edits{file: exact}, err
}

// inDeclaration edits the object where it is declared, alone or as an item of a list.
func (p *planner) inDeclaration() proposals {
	return func(yield func(Edits, error) bool) {
		file, data, err := p.Open(render.File{Path: strings.TrimPrefix(p.object.File, "/")})
		if err != nil {
			yield(nil, err)
			return
		}
		documents, _ := manifest.Parse(file.Path, data)
		for index, document := range documents {
			for _, prefix := range objectPaths(document.Value) {
				kind, _ := manifest.Get(document.Value, append(slices.Clip(prefix), manifest.Step{Field: "kind"}))
				if document.LineOf(prefix...) != p.object.Line || kind != nil && kind != p.object.Kind {
					continue
				}
				if !yield(p.edited(file, index, p.change.Under(prefix...))) {
					return
				}
			}
		}
	}
}

// objectPaths lists the places in a document where an object may be.
func objectPaths(value any) [][]manifest.Step {
	paths := [][]manifest.Step{nil}
	for _, prefix := range [][]manifest.Step{nil, manifest.Fields("items")} {
		for i := range listAt(value, prefix...) {
			paths = append(paths, append(slices.Clip(prefix), manifest.Step{Index: i}))
		}
	}
	return paths
}

func listAt(value any, path ...manifest.Step) []any {
	found, _ := manifest.Get(value, path)
	items, _ := found.([]any)
	return items
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
