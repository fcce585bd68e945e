package plan

import (
	"reflect"
	"slices"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// inLiveOrder returns an edit in place of found if that adds an item to a list of a Pod template elsewhere than the
// cluster has it. A merge patch does so, since Kustomize puts its items first.
func (p *planner) inLiveOrder(found Result) Result {
	at := p.newItem()
	if at < 0 || !effectOn(p.object, p.change.Path).Restarts || p.placesItem(found.Edits, at) {
		return found
	}
	// A chart's template decides the order, whichever value gives the item.
	if p.layout.Tool != render.Helm {
		placed := *p
		placed.SideEffects, placed.change.Path = false, slices.Clone(p.change.Path)
		placed.change.Path[at].Placed = true
		// The others include this change, and would allow its item any place.
		placed.others = slices.DeleteFunc(slices.Clone(p.others), func(other Change) bool { return reflect.DeepEqual(other, p.change) })
		if better, err := placed.anywhere(); err == nil && p.placesItem(better.Edits, at) {
			return better
		}
	}
	found.Misplaced = true
	return found
}

// newItem is the index of the change's step that adds an item to a keyed list, or -1.
func (p *planner) newItem() int {
	for i, step := range p.change.Path {
		if _, exists := manifest.Get(p.old, p.change.Path[:i+1]); !exists && len(step.Keys) > 0 && !p.change.Remove {
			return i
		}
	}
	return -1
}

// placesItem counts from both ends of the list, since the same edit may add the items of other changes on one side.
func (p *planner) placesItem(edits Edits, at int) bool {
	after, err := renderAll(p.ctx, p.Input(edits))
	if err != nil || after.objects[p.change.ID] == nil {
		return false
	}
	step, list := p.change.Path[at], p.change.Path[:at]
	got, want := listAt(after.objects[p.change.ID].Value(), list...), listAt(p.want, list...)
	is, should := step.IndexIn(got), step.IndexIn(want)
	return is == should || len(got)-is == len(want)-should
}
