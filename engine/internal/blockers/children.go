package blockers

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
)

// vainWait is the finding of an app whose sync has waited in vain, and which applies the resources of other apps.
type vainWait struct {
	app     App
	what    string
	finding api.Finding
	// children are those that it may have waited for.
	children []App
}

// childrenAwaited lists the apps for which a finding's sync may have waited: the one that it names, or all if it names no object.
func (r *report) childrenAwaited(app App, finding api.Finding) (children []App) {
	if !waitedInVain.MatchString(finding.Message) {
		return nil
	}
	for _, resource := range app.Resources {
		child := r.byResource[place{objectsContext(app), resource.ID}]
		if child != nil && child.ID != app.ID && (finding.Object == api.ObjectID{} || finding.Object == resource.ID) {
			children = append(children, *child)
		}
	}
	return children
}

// addParents joins each app that has waited in vain for a child to the child's finding. Grandparents follow their children.
func (r *report) addParents() {
	for len(r.waits) > 0 {
		// Apps that apply each other leave none that could go first.
		next := max(0, slices.IndexFunc(r.waits, func(w vainWait) bool {
			return !slices.ContainsFunc(r.waits, func(other vainWait) bool {
				return slices.ContainsFunc(w.children, func(child App) bool { return child.ID == other.app.ID })
			})
		}))
		r.addParent(r.waits[next])
		r.waits = slices.Delete(r.waits, next, next+1)
	}
}

func (r *report) addParent(w vainWait) {
	for _, child := range w.children {
		if i, has := r.firstOf[child.ID]; has {
			join(&r.Findings.Findings[i], w.app.ID)
			if _, has := r.firstOf[w.app.ID]; !has {
				r.firstOf[w.app.ID] = i
			}
			return
		}
	}
	// The child's own wait has not ended yet. The fault is still that app's, and a finding about one of its objects may name it.
	if child := w.children[0]; w.finding.Object == child.Resource && child.Health != api.Healthy {
		w.finding.Apps, w.finding.Object = []api.AppID{child.ID}, api.ObjectID{}
	}
	r.add(w.app, w.what, w.finding)
}
