package reconcile

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

// The limits on the apps that stem from one app. Without them, an app that renders copies of itself would multiply
// until the memory is full.
const (
	maxGenerations = 10
	maxDescendants = 10_000
)

// family counts the descendants of an app that has no parent. That app's lock guards it.
type family struct {
	broods map[brood]int
	total  int
}

// brood is the children that one app lists, or those that its ApplicationSets generate.
type brood struct {
	parent    api.AppID
	generated bool
}

// admit sets the size of a brood, or refuses it whole. generation is 1 for the children of the family's first app.
func (f *family) admit(first api.AppID, b brood, generation, size int) error {
	const remedy = "Look for an app that renders copies of itself. Otherwise name some of the children as targets of their own."
	total := f.total - f.broods[b] + size
	switch {
	case size > 0 && generation > maxGenerations:
		return fault.New(fault.Diff, fault.Render, remedy, "child apps nest over the limit of %d levels under %s", maxGenerations, first)
	case total > maxDescendants:
		return fault.New(fault.Diff, fault.Render, remedy, "the apps under %s would be over the limit of %d", first, maxDescendants)
	}
	if f.broods == nil {
		f.broods = map[brood]int{}
	}
	f.broods[b], f.total = size, total
	return nil
}

// AdmitGenerated checks the apps that an origin's ApplicationSets generate against the limits on child apps.
func (r *Registry) AdmitGenerated(from Origin, count int) error {
	if from.Parent == nil {
		return nil
	}
	return r.admit(brood{parent: *from.Parent, generated: true}, count)
}

func (r *Registry) admit(b brood, size int) error {
	var line []*App
	// An orphan may be defined again by its own child, so the line can be a circle.
	for a := r.Get(b.parent); a != nil && !slices.Contains(line, a); a = a.parent() {
		line = append(line, a)
	}
	if len(line) == 0 {
		return nil
	}
	first := line[len(line)-1]
	first.mu.Lock()
	defer first.mu.Unlock()
	return first.reader.family.admit(first.id, b, len(line), size)
}

func (a *App) parent() *App {
	a.mu.Lock()
	id := a.defined.origin.Parent
	a.mu.Unlock()
	if id == nil {
		return nil
	}
	return a.loop.Apps.Get(*id)
}
