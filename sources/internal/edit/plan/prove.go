package plan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// renderResult holds a render's objects by ID.
type renderResult struct {
	objects map[string]*render.Object
	// unstable holds the fields that differ between two renders anyway, as ID and path.
	unstable map[string]bool
	// sealed are the files that SOPS has encrypted.
	sealed []string
}

func renderAll(ctx context.Context, in render.Input) (*renderResult, error) {
	out, err := render.Render(ctx, in)
	if err != nil {
		return nil, err
	}
	r := &renderResult{objects: map[string]*render.Object{}, unstable: map[string]bool{}, sealed: out.Sealed}
	named := map[string]int{}
	for _, object := range out.Objects {
		named[object.ID()]++
	}
	for i, object := range out.Objects {
		id := object.ID()
		// A generated or random name identifies nothing, and a hook may have another object's name.
		if isHook := toolkit.IsHelmHook(object); object.Name == "" || isHook && (object.Unstable || named[id] > 1) {
			id = fmt.Sprintf("%s #%d", object.Kind, i+1)
		}
		r.objects[id] = object
	}
	return r, nil
}

func baseline(ctx context.Context, in render.Input) (*renderResult, error) {
	first, err := renderAll(ctx, in)
	if err != nil {
		return nil, err
	}
	var second *renderResult
	for id, object := range first.objects {
		if !object.Unstable {
			continue
		}
		if second == nil {
			in.Trial.Later = true
			if second, err = renderAll(ctx, in); err != nil {
				return nil, err
			}
		}
		if other := second.objects[id]; other != nil {
			for _, difference := range edit.Differences(object.Value(), other.Value()) {
				first.unstable[id+" "+show(difference.Path)] = true
			}
		}
	}
	return first, nil
}

// Differs reports whether two inputs render different objects, leaving aside what is random.
func Differs(ctx context.Context, before, after render.Input) (bool, error) {
	old, err := baseline(ctx, before)
	if err != nil {
		return false, err
	}
	changed, err := renderAll(ctx, after)
	if ctx.Err() != nil {
		return false, err
	}
	// An edit that makes the render fail counts as a difference.
	return err != nil || len(old.unexpected(changed, nil)) > 0, nil
}

// proves renders an edited source, and checks that the field matches and nothing else changed.
func (p *planner) proves(in render.Input) bool {
	after, err := renderAll(p.ctx, in)
	if err != nil {
		return false
	}
	if !after.has(p.change) && !p.setUnderNewName(after) {
		return false
	}
	wanted := []Change{p.change}
	for _, other := range p.others {
		// A change to a Secret is never accepted along with another. The edited value would be that Secret's
		// value.
		if after.has(other) && !p.before.has(other) && !byIndex(other) && !after.objects[other.ID].IsSecret() {
			wanted = append(wanted, other)
		}
	}
	extra := p.before.unexpected(after, wanted)
	if len(extra) > 0 {
		const most = 3
		if len(extra) > most {
			extra = append(extra[:most], fmt.Sprintf("%d more", len(extra)-most))
		}
		p.sideEffect = cmp.Or(p.sideEffect, fmt.Errorf("the edit that sets it would also change %s", strings.Join(extra, ", ")))
	}
	return len(extra) == 0
}

// setUnderNewName reports whether an edit set the field but also renamed its object. The refusal can then name
// that side effect.
func (p *planner) setUnderNewName(after *renderResult) bool {
	for id, object := range after.objects {
		if p.before.objects[id] == nil && object.Kind == p.object.Kind && after.has(Change{id, p.change.Change}) {
			return after.objects[p.change.ID] == nil
		}
	}
	return false
}

// byIndex reports whether a change removes an item by position, so that another may take its place.
func byIndex(change Change) bool {
	if len(change.Path) == 0 {
		return false
	}
	last := change.Path[len(change.Path)-1]
	return change.Remove && last.Field == "" && len(last.Keys) == 0
}

func (r *renderResult) has(change Change) bool {
	object := r.objects[change.ID]
	if object == nil {
		return false
	}
	got, found := manifest.Get(object.Value(), change.Path)
	if change.Remove {
		return got == nil || byIndex(change)
	}
	return found && edit.Equal(got, change.Value)
}

// unexpected names what differs in another rendering, beyond the wanted changes.
func (r *renderResult) unexpected(after *renderResult, wanted []Change) []string {
	var names []string
	for _, id := range sortedKeys(r.objects) {
		old, changed := r.objects[id], after.objects[id]
		own := slices.DeleteFunc(slices.Clone(wanted), func(change Change) bool { return change.ID != id })
		if changed == nil {
			names = append(names, fmt.Sprintf("%s/%s, which would go or be renamed", old.Kind, old.Name))
			continue
		}
		if len(own) == 0 && bytes.Equal(old.JSON, changed.JSON) {
			continue
		}
		var want, got any = old.Value(), changed.Value()
		for _, change := range own {
			want, _ = change.On(want)
		}
		for _, change := range own {
			want, got = normalized(want, old, change), normalized(got, old, change)
		}
		for _, difference := range edit.Differences(want, got) {
			if field := show(difference.Path); !r.unstable[id+" "+field] {
				names = append(names, fmt.Sprintf("%s of %s/%s", field, old.Kind, old.Name))
			}
		}
	}
	for _, id := range sortedKeys(after.objects) {
		if added := after.objects[id]; r.objects[id] == nil {
			names = append(names, fmt.Sprintf("%s/%s, which would be new", added.Kind, added.Name))
		}
	}
	return names
}

// normalized removes two differences that have no effect. One is the position of a new item in a list whose
// order does not matter. The other is the empty maps and lists that a removal leaves.
func normalized(value any, old *render.Object, change Change) any {
	original := old.Value()
	for length := len(change.Path); length > 0; length-- {
		path := change.Path[:length]
		found, _ := manifest.Get(value, path)
		_, existed := manifest.Get(original, path)
		isNewItem := !existed && found != nil && len(path[length-1].Keys) > 0 && !path[length-1].Placed
		if isNewItem || change.Remove && isEmpty(found) && path[length-1].Field != "" {
			value, _ = edit.Change{Path: path, Remove: true}.On(value)
		}
		if isNewItem {
			value, _ = edit.Change{Path: path, Value: found}.On(value)
		}
	}
	return value
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// show writes a path as Helm's --set does.
func show(path []manifest.Step) string {
	var text strings.Builder
	for _, step := range path {
		if step.Field == "" {
			fmt.Fprintf(&text, "[%d]", step.Index)
		} else {
			text.WriteString("." + strings.ReplaceAll(step.Field, ".", `\.`))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
