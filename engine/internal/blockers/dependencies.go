package blockers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// dependencyPatience is how long an app may wait for one that is neither ready nor failing, such as a slow install.
const dependencyPatience = 30 * time.Minute

// addDependents joins each app that waits for another to the finding of the chain's root, or else to one for that root.
func (r *report) addDependents(apps []App, now time.Time) {
	// The longest chain comes first, since a finding shows the path of its first app.
	waiting := slices.DeleteFunc(slices.Clone(apps), func(app App) bool { return app.Delivery.Dependency == nil })
	slices.SortStableFunc(waiting, func(a, b App) int { return len(b.Delivery.Dependency.Chain) - len(a.Delivery.Dependency.Chain) })
	own, chained := len(r.Findings.Findings), map[int]bool{}
	for _, app := range waiting {
		wait := app.Delivery.Dependency
		root := r.byResource[place{app.ID.Context, wait.Root()}]
		if wait.State == api.WaitUnreadable {
			r.leaveUnchecked(fault.New(fault.Observe, fault.RBAC, "", "%s waits for %s, which cannot be read: %s", app.ID, wait.Root(), wait.Message))
			continue
		}
		if root != nil && wait.State != api.WaitSuspended && wait.State != api.WaitCircular {
			if i, has := r.firstOf[root.ID]; has && i < own {
				finding := &r.Findings.Findings[i]
				// One chain shows how the apps hang together, and there may be hundreds.
				if !slices.Contains(finding.Apps, app.ID) && !chained[i] {
					finding.Evidence, chained[i] = append(finding.Evidence, "dependsOn: "+chainOf(wait.Chain)), true
				}
				join(finding, app.ID)
				continue
			}
		}
		if what, finding := dependencyFinding(app, root, now); finding.Harm > 0 || root != nil {
			r.add(app, what, finding)
		}
	}
}

func chainOf(chain []api.ObjectID) string {
	var names []string
	for _, object := range chain {
		names = append(names, object.Name)
	}
	return strings.Join(names, " → ")
}

// dependencyFinding blames the root of an app's chain. root is nil unless that is among the apps.
func dependencyFinding(app App, root *App, now time.Time) (what string, finding api.Finding) {
	wait := app.Delivery.Dependency
	name := wait.Root().String()
	finding = api.Finding{
		Reason: api.ReasonDependency, Harm: api.HarmBlocked, Object: wait.Root(), Context: app.ID.Context, Path: wait.Chain, Since: wait.Since,
		Evidence: append([]string{"dependsOn: " + chainOf(wait.Chain)}, lines(wait.Message)...),
	}
	if root != nil && wait.State != api.WaitCircular {
		finding.Apps = []api.AppID{root.ID}
	}
	switch wait.State {
	case api.WaitAbsent:
		finding.Message, finding.Remedy = "the dependency "+name+" does not exist", "Create it, or correct dependsOn."
	case api.WaitCircular:
		circle := wait.Chain[slices.Index(wait.Chain, wait.Root()) : len(wait.Chain)-1]
		first := slices.Index(circle, slices.MinFunc(circle, api.ObjectID.Compare))
		circle = slices.Concat(circle[first:], circle[:first+1])
		finding.Object, finding.Path = circle[0], circle
		finding.Message, finding.Remedy = "dependsOn goes in a circle: "+chainOf(circle), "Take one of them out of the other's dependsOn."
	case api.WaitSuspended:
		finding.Message, finding.Remedy = "the dependency "+name+" is suspended, so it cannot become ready", "Resume it, once that is safe."
		if root != nil && root.Pause != nil {
			finding.Since = cmp.Or(root.Pause.Since, finding.Since)
			finding.Evidence = append(finding.Evidence, strings.TrimSuffix("paused by "+root.Pause.By+": "+root.Pause.Reason, ": "))
			// The pause may be all that keeps a bad revision out.
			if !root.SafeToResume() {
				finding.Remedy = "Mend the source of " + root.ID.Name + " first, or keep its live changes in Git. It is not known to match its source, and a resume applies that again."
			} else if finding.Remedy = "Resume it. It matches its source, so that reverts nothing."; root.Resumes {
				finding.Offers = []api.Offer{{Label: "Resume " + root.ID.Name, Action: api.Resume{App: root.ID}}}
			}
		}
	case api.WaitFailing:
		finding.Message = sentence("the dependency " + name + " is failing: " + wait.Message)
		finding.Remedy = "`" + text.ShellLine("reconsole", "why", wait.Root().Namespace+"/"+wait.Root().Name) + "` says more."
	default:
		finding.Message, finding.Remedy = "the dependency "+name+" has not become ready", "Look at its Events, and at any readyExpr in dependsOn."
		if wait.Since.IsZero() || now.Sub(wait.Since) <= dependencyPatience {
			finding.Harm = 0
		}
	}
	what = finding.Object.String()
	if root != nil && (wait.State == api.WaitBusy || wait.State == api.WaitFailing) {
		// The fault is that app's as a whole, and a finding about one of its objects may name it.
		finding.Object = api.ObjectID{}
	}
	return what, finding
}
