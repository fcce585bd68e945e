package plan

import (
	"cmp"
	"context"
	"fmt"
	"iter"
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
	numbered := map[string]int{}
	for _, object := range out.Objects {
		id := object.ID()
		// A generated or random name identifies nothing, and a hook may have another object's name.
		if isHook := toolkit.IsHelmHook(object); object.Name == "" || isHook && (object.Unstable || named[id] > 1) {
			numbered[object.Kind]++
			id = fmt.Sprintf("%s #%d", object.Kind, numbered[object.Kind])
		}
		r.objects[id] = unfolded(object, in.Trial.Texts[id])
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
	return err != nil || len(old.effects(changed, nil)) > 0, nil
}

// proof is what a render says of an edit.
type proof struct {
	// sets says that the field comes out as wanted.
	sets    bool
	effects []Effect
	renamed map[string]string
	// harm says why no yes makes these effects acceptable.
	harm string
}

func (p proof) exact() bool { return p.sets && len(p.effects) == 0 }

// betterThan prefers an edit that can be accepted, and then the one that changes less.
func (p proof) betterThan(other proof) bool {
	switch {
	case !p.sets || !other.sets:
		return p.sets
	case (p.harm == "") != (other.harm == ""):
		return p.harm == ""
	}
	return len(p.effects) < len(other.effects)
}

// furtherTrials bounds the search for an exact edit, once there is one whose side effects may be accepted.
const furtherTrials = 8

// best returns the first candidate that sets the field and changes nothing else. If side effects are allowed, it
// settles for the one with the fewest. A SideEffectError comes with the candidate that it is about.
func best[T any](p *planner, candidates iter.Seq2[T, error], input func(T) render.Input, otherwise error) (chosen T, proved proof, _ error) {
	var unusable error
	further := 0
	for candidate, err := range candidates {
		if err != nil {
			unusable = cmp.Or(unusable, err)
			continue
		}
		if next := p.prove(input(candidate)); next.betterThan(proved) {
			chosen, proved = candidate, next
		}
		if !proved.sets || proved.harm != "" {
			continue
		}
		// A checksum follows the field whichever edit sets it, so no later candidate can do better.
		unavoidable := !slices.ContainsFunc(proved.effects, func(e Effect) bool { return !e.derived })
		if further++; unavoidable || p.SideEffects && further > furtherTrials {
			break
		}
	}
	var none T
	switch {
	case p.ctx.Err() != nil:
		return none, proof{}, p.ctx.Err()
	case !proved.sets:
		return none, proof{}, cmp.Or(unusable, otherwise)
	case proved.exact(), p.SideEffects && proved.harm == "":
		return chosen, proved, nil
	}
	refusal := &SideEffectError{"the edit that sets it", proved.effects, proved.harm}
	if p.change.Remove {
		refusal.edit = "the edit that removes it"
	}
	return chosen, proof{}, refusal
}

// prove renders an edited source, and checks whether the field matches and what else has changed.
func (p *planner) prove(in render.Input) proof {
	after, err := renderAll(p.ctx, in)
	if err != nil {
		return proof{}
	}
	proved := proof{renamed: after.followRenames(p.before)}
	relaid := after.hasRelaid(p.change) && !p.before.hasRelaid(p.change)
	if !after.has(p.change) && !relaid || p.Omit && after.spells(p.change) {
		return proof{}
	}
	wanted := []Change{p.change}
	for _, other := range p.others {
		switch had, has := p.before.has(other), after.has(other); {
		// A change to a Secret is never accepted along with another. The edited value would be that Secret's
		// value.
		case has && !had && !byIndex(other) && !after.objects[other.ID].IsSecret():
			wanted = append(wanted, other)
		case had && !has:
			proved.harm = "that would undo another change that is kept"
		}
	}
	proved.sets, proved.effects = true, p.before.effects(after, wanted)
	for _, effect := range proved.effects {
		proved.harm = cmp.Or(proved.harm, effect.harm)
	}
	return proved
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

// hasRelaid reports whether a field has the wanted text of YAML, but for its layout and comments.
func (r *renderResult) hasRelaid(change Change) bool {
	object := r.objects[change.ID]
	if object == nil {
		return false
	}
	got, _ := manifest.Get(object.Value(), change.Path)
	return sameYAML(got, change.Value)
}

// spells reports whether a field is there, if only as null.
func (r *renderResult) spells(change Change) bool {
	_, found := manifest.Get(r.objects[change.ID].Value(), change.Path)
	return found && !byIndex(change)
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
