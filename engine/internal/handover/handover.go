// Package handover gathers the facts from which the package departure says what differs from plain GitOps.
//
// It must not write, or judge: the rules are departure's. It asks a cluster or a repository each question once for all apps.
package handover

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	// settlePatience is how long a handover waits for apps that are being compared, as just after a resume.
	settlePatience = 3 * time.Second
	// askPatience bounds all the questions to clusters and repositories. One that hangs costs the handover only its own answers.
	askPatience = 20 * time.Second
	atOnce      = 8
)

// Gather looks at all the apps of a loop.
func Gather(ctx context.Context, loop *reconcile.Loop) (*api.Handover, error) {
	settling, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	// The apps that have not settled by then are named.
	_ = loop.AwaitSettled(settling)

	asking, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	snapshot := loop.Snapshot()
	var facts []departure.Facts
	var apps []*reconcile.App
	var trails []*sources.Trail
	for _, view := range snapshot.Apps {
		if app := loop.Apps.Get(view.ID); app != nil {
			facts, apps, trails = append(facts, departure.Facts{App: view}), append(apps, app), append(trails, reconcile.TrailOf(app))
		}
	}
	var work errgroup.Group
	var branches [][]sources.KeptBranch
	var gaps []string
	work.SetLimit(atOnce)
	work.Go(func() error {
		branches, gaps = sources.AwaitingMerge(asking, trails)
		return nil
	})
	lists := &lists{known: map[question]func() ([]*cluster.Object, error){}}
	for i, app := range apps {
		work.Go(func() error {
			if steered, is := app.Controls().(actions.Steered); is {
				facts[i].Steering = steered.Steering(asking, lists.list)
			}
			facts[i].Resource, facts[i].Deletions = app.Subject().Resource, deletionsOf(app)
			if departure.HasRemovals(facts[i].App) {
				// Without the Events, the author of a removal may stay unknown.
				events, _ := timeline.ListEvents(asking, app.Home().Client, api.RecordKey(app.ID()))
				facts[i].Acts = record.Merge(timeline.FromEvents(app.ID(), events), slices.Concat(app.Timeline().Journal.Entries())...)
			}
			facts[i].UpToDate = missesObjects(facts[i].App) && isUpToDate(ctx, app, facts[i].App)
			return ctx.Err()
		})
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	for i := range facts {
		facts[i].Branches = branches[i]
	}
	h := departure.Of(facts, time.Now())
	h.Gaps = slices.Concat(gapsOf(snapshot), h.Gaps, gaps)
	hideSecrets(h, loop)
	return h, nil
}

// hideSecrets masks each app's secrets in its items. A path or a person's reason may have one.
func hideSecrets(h *api.Handover, loop *reconcile.Loop) {
	secrets := map[api.AppID]mask.Texts{}
	for i := range h.Items {
		item := &h.Items[i]
		id := item.Apps[0]
		if _, known := secrets[id]; !known {
			if app := loop.Apps.Get(id); app != nil {
				secrets[id] = reconcile.AllSecretsOf(app)
			}
		}
		item.Detail, item.Reason = secrets[id].Scrub(item.Detail), secrets[id].Scrub(item.Reason)
	}
}

func deletionsOf(app *reconcile.App) map[api.ObjectID]time.Time {
	deletions := map[api.ObjectID]time.Time{}
	for _, r := range app.Results() {
		if r.Manifest != nil && r.Terminating() && !r.Manifest.Expires() {
			deletions[r.Key] = changes.DeletedAt(r.Live)
		}
	}
	return deletions
}

func missesObjects(view *api.App) bool {
	return slices.ContainsFunc(view.Resources, func(r *api.Resource) bool { return r.Action == api.Create })
}

func isUpToDate(ctx context.Context, app *reconcile.App, view *api.App) bool {
	applied := view.LastAppliedRevision
	if applied == "" || view.Phases.Apply.Running || view.Phases.Apply.Problem != nil || view.LastAttemptedRevision != applied && view.LastAttemptedRevision != "" {
		return false
	}
	return applied == view.Revision || view.LastChange != nil && commits.Applied(ctx, app, view.LastChange.Hash)
}

func gapsOf(snapshot *api.Snapshot) (gaps []string) {
	if snapshot.Loading {
		gaps = append(gaps, "Apps are still being found.")
	}
	for _, problem := range snapshot.Problems {
		gaps = append(gaps, "Apps may be missing: "+problem.Error()+".")
	}
	for _, c := range snapshot.Clusters {
		if c.Problem != nil {
			gaps = append(gaps, "What is known of "+c.Context+" may be old: "+c.Problem.Error()+".")
		}
	}
	return gaps
}

// lists implements actions.Lister.
type lists struct {
	mu    sync.Mutex
	known map[question]func() ([]*cluster.Object, error)
}

type question struct {
	in        *reconcile.Cluster
	kind      schema.GroupKind
	namespace string
}

func (l *lists) list(ctx context.Context, in *reconcile.Cluster, kind schema.GroupKind, namespace string) ([]*cluster.Object, error) {
	asked := question{in, kind, namespace}
	l.mu.Lock()
	if l.known[asked] == nil {
		l.known[asked] = sync.OnceValues(func() (objects []*cluster.Object, _ error) {
			served, err := in.Client.Type(ctx, kind.WithVersion(""))
			if err == nil {
				objects, err = in.Client.List(ctx, served, namespace, cluster.ListOptions{})
			}
			if err != nil && !diagnose.UnknownKind(err) {
				return nil, diagnose.API(err, fault.Observe, cluster.Key{Namespace: namespace}, served.Plural)
			}
			return objects, nil
		})
	}
	answer := l.known[asked]
	l.mu.Unlock()
	return answer()
}
