package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// withHooks adds the hooks to an app's objects. One that has failed comes first, since the objects may fill many screens.
func (in *Inspector) withHooks(ctx context.Context, view *api.App, objects []*api.Node) []*api.Node {
	var first, last []*api.Node
	for _, run := range view.Delivery.Hooks {
		switch node := in.hookNode(ctx, view, run); {
		case node == nil:
		case node.Health == api.Degraded:
			first = append(first, node)
		default:
			last = append(last, node)
		}
	}
	// A hook whose manifest has changed is among the objects too, without its Pods.
	hooks := slices.Concat(first, last)
	objects = slices.DeleteFunc(objects, func(object *api.Node) bool {
		return slices.ContainsFunc(hooks, func(hook *api.Node) bool { return hook.ID == object.ID })
	})
	return slices.Concat(first, objects, last)
}

// hookOf is the tree of one of the app's hooks. It is nil for any other object.
func (in *Inspector) hookOf(ctx context.Context, view *api.App, key cluster.Key) *api.Node {
	if i := slices.IndexFunc(view.Delivery.Hooks, func(run api.HookRun) bool { return run.Object == key }); i >= 0 {
		return in.hookNode(ctx, view, view.Delivery.Hooks[i])
	}
	return nil
}

// hookNode is nil for a hook that is not in the cluster, and is not known to have run.
func (in *Inspector) hookNode(ctx context.Context, view *api.App, run api.HookRun) *api.Node {
	label := strings.TrimSpace(run.Stage + " hook")
	live, unknown := in.liveHook(ctx, view, run)
	if live != nil {
		node := in.subtree(ctx, live, 0)
		node.Hook, node.Reason = true, strings.TrimSuffix(label+": "+node.Reason, ": ")
		return node
	}
	node, where := &api.Node{ID: run.Object, Hook: true, Gone: unknown == ""}, cmp.Or(unknown, "has been deleted")
	switch run.State {
	case api.StepFailed:
		node.Health, node.Reason = api.Degraded, label+": failed, and "+where+": "+text.Unwrap(run.Message)
	case api.StepDone:
		node.Health, node.Reason = api.Healthy, label+": succeeded, and "+where
	default:
		return nil
	}
	return node
}

// liveHook finds a hook's object, or the newest that its generateName has made. unknown says why it cannot be looked for.
func (in *Inspector) liveHook(ctx context.Context, view *api.App, run api.HookRun) (live *treeNode, unknown string) {
	if view.Unfollowed != nil {
		return nil, "ran in the cluster " + view.Cluster() + ", which is not open"
	}
	if !kinds.RunsToEnd(run.Object) {
		return nil, "runs no Pod"
	}
	found := in.list(ctx, listingKey{run.Object.GroupKind(), run.Object.Namespace})
	if found.problem != nil {
		return nil, "cannot be read"
	}
	for _, object := range found.objects {
		switch {
		case !run.Generated && object.Key == run.Object:
			return in.parse(object), ""
		case !run.Generated || !strings.HasPrefix(object.Key.Name, run.Object.Name):
		case object.Record != "" && object.Record != api.TrackingID(view.ID):
		default:
			if parsed := in.parse(object); parsed.generateName == run.Object.Name && (live == nil || parsed.Created.After(live.Created)) {
				live = parsed
			}
		}
	}
	return live, ""
}

// lostLog explains why a hook has no log, if that is because its object is not there.
func lostLog(root *api.Node) error {
	if !root.Hook || root.UID != "" {
		return nil
	}
	problem := fault.New(fault.Observe, fault.NotFound, "", "%s has no log to read: %s", api.KindAndName(root.ID), root.Reason)
	if root.Gone {
		problem.Remedy = "Its Events may be left. A delete policy or ttlSecondsAfterFinished removes a hook with its log."
	}
	return problem
}

// HookWithEvents gives the tree of one of the app's hooks, and its Events unless a Pod has started and can say more.
// The tree is nil if the hook has not been started.
func HookWithEvents(key cluster.Key) Look[HookRemains] {
	return func(ctx context.Context, in *Inspector) (HookRemains, error) {
		remains := HookRemains{Tree: in.hookOf(ctx, in.subject.Objects.View(), key)}
		started := func(pod *api.Node) bool { return len(pod.Containers) > 0 && pod.Containers[0].Started }
		if remains.Tree != nil && !slices.ContainsFunc(remains.Tree.Pods(), started) && in.subject.Objects.View().Unfollowed == nil {
			// The hook's failure is worth telling without them.
			remains.Events, _ = in.events(ctx, key)
		}
		return remains, nil
	}
}

// HookRemains is what the cluster has of a hook's last run.
type HookRemains struct {
	Tree   *api.Node
	Events []api.Event
}

// LastLines reads the end of the log of a Pod's default container. There are none if that has not started.
func LastLines(ctx context.Context, subject Subject, pod *api.Node) (lines []string, _ error) {
	const count, patience = 5, 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	itself := func(context.Context, *Inspector) (*api.Node, error) { return pod, nil }
	err := Logs(ctx, subject, itself, api.LogOptions{Tail: count}, func(line api.LogLine) {
		if !line.Notice {
			lines = append(lines, line.Text)
		}
	})
	return lines, err
}
