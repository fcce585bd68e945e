package unmanaged

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/memo"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// findings are the workloads of no app in one namespace. They are never changed.
type findings struct {
	workloads []cluster.Key
	// forbidden has the plurals of the kinds that the user may not list.
	forbidden []string
}

func (f findings) equal(other findings) bool {
	return slices.Equal(f.workloads, other.workloads) && slices.Equal(f.forbidden, other.forbidden)
}

// surveyor finds the workloads of no app in one cluster. After its first survey, watches keep all that it reads current.
type surveyor struct {
	home *reconcile.Cluster
	// narrowed has the workloads. The apps follow theirs there too, so that one bare Pod does not start a watch of all Pods.
	narrowed *reconcile.Cluster
	// releases has the metadata of Helm's Secrets, and owners that of the custom resources whose operators make workloads.
	releases, owners *cluster.Observer

	// mu is held through a survey. It guards what has been parsed, which is kept for as long as the object stays the same.
	mu          sync.Mutex
	marks       memo.Memo[marks]
	inventories memo.Memo[map[cluster.Key]bool]
}

func newSurveyor(loop *reconcile.Loop, c *reconcile.Cluster, changed func()) *surveyor {
	observe := func(only cluster.ListOptions) *cluster.Observer {
		return c.Observe(loop.Context(), cluster.ObserverOptions{
			Only: only, Keep: func(*cluster.Object) bool { return true }, Changed: func(cluster.Key) { changed() }, StateChanged: changed,
		})
	}
	s := &surveyor{
		home: c, narrowed: c.Through(c.Narrowed(loop.Context(), selection, isCandidate, changed)),
		releases: observe(helmstore.Selection), owners: observe(cluster.ListOptions{MetadataOnly: true}),
	}
	s.narrowed.Listen(func(cluster.Key) { changed() })
	return s
}

// survey gives the findings by namespace. The namespace "" stands for the whole cluster, or for the context's namespace
// if the user may not list everywhere.
func (s *surveyor) survey(ctx context.Context, namespaces []string) (map[string]findings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marks.Begin()
	s.inventories.Begin()
	found := map[string]findings{}
	for _, namespace := range namespaces {
		candidates, forbidden, err := s.candidates(ctx, namespace)
		if namespace != "" && err != nil && fault.From(err, fault.Observe).Cause == fault.RBAC {
			// One name that the user may not look up must not cost the others.
			continue
		}
		if namespace == "" && len(forbidden) > 0 && len(candidates) == 0 {
			namespace = s.home.Namespace()
			candidates, forbidden, err = s.candidates(ctx, namespace)
		}
		if err != nil {
			return nil, err
		}
		apps := appsIn{surveyor: s, namespace: namespace, installed: map[string]map[helmstore.Name]helmstore.History{}}
		for _, object := range candidates {
			if !apps.have(ctx, object) {
				in := object.Key.Namespace
				found[in] = findings{append(found[in].workloads, object.Key), forbidden}
			}
		}
	}
	for namespace, f := range found {
		slices.SortFunc(f.workloads, cluster.Key.Compare)
		found[namespace] = findings{slices.Compact(f.workloads), f.forbidden}
	}
	return found, ctx.Err()
}

// candidates lists the kinds side by side. It fails if it may read none of them.
func (s *surveyor) candidates(ctx context.Context, namespace string) (all []*cluster.Object, forbidden []string, err error) {
	type listing struct {
		served  cluster.Type
		objects []*cluster.Object
		err     error
	}
	listings := make([]listing, len(workloadKinds))
	list := func(i int) {
		l := &listings[i]
		if l.served, l.err = s.home.Client.TypeSince(ctx, workloadKinds[i].WithVersion(""), time.Time{}); l.err == nil {
			l.objects, l.err = s.narrowed.Observer.Kept(ctx, l.served, namespace)
		}
	}
	// A refused list is asked for again and again. So one kind finds out whether the whole cluster may be read.
	if list(0); namespace == "" && apierrors.IsForbidden(listings[0].err) {
		return nil, []string{listings[0].served.Plural}, nil
	}
	var others sync.WaitGroup
	for i := 1; i < len(listings); i++ {
		others.Go(func() { list(i) })
	}
	others.Wait()
	for _, l := range listings {
		if apierrors.IsForbidden(l.err) {
			forbidden = append(forbidden, l.served.Plural)
		}
		if l.err != nil && (!apierrors.IsForbidden(l.err) || len(forbidden) == len(listings)) {
			return nil, nil, diagnose.API(l.err, fault.Observe, l.served.Key(namespace, ""), l.served.Plural)
		}
		all = append(all, l.objects...)
	}
	return all, forbidden, nil
}

// appsIn says, during one survey, whether an app has an object. What cannot be read counts as no app's, so that nothing is hidden.
type appsIn struct {
	*surveyor
	namespace string
	// installed has Helm's releases by the namespace that was listed, and recorded the objects of reconsole's apps. Both are read on first use.
	installed map[string]map[helmstore.Name]helmstore.History
	recorded  map[cluster.Key]bool
}

// have also holds for a workload that is in the tree of an app's custom resource.
func (a *appsIn) have(ctx context.Context, workload *cluster.Object) bool {
	m := a.marks.Of(workload, marksOf)
	if m.ruledOut() || a.own(ctx, workload.Key, m) {
		return true
	}
	if !m.byOperator() {
		return false
	}
	served, err := a.home.Client.TypeSince(ctx, m.owner.GroupKind().WithVersion(""), time.Time{})
	if err != nil || !served.Namespaced {
		return false
	}
	owner, _ := a.owners.Get(ctx, served, m.owner)
	return owner != nil && a.own(ctx, owner.Key, a.marks.Of(owner, marksOf))
}

func (a *appsIn) own(ctx context.Context, key cluster.Key, m marks) bool {
	if m.tracked || m.release.Name != "" && a.isInstalled(ctx, m.release) || a.isRecorded(ctx, key) {
		return true
	}
	_, listed := a.home.Controllers.OwnerOf(ctx, key, nil)
	return listed
}

func (a *appsIn) isInstalled(ctx context.Context, release helmstore.Name) bool {
	if a.installed[release.Namespace] == nil {
		secrets, _ := a.releases.Kept(ctx, helmstore.Secrets, release.Namespace)
		a.installed[release.Namespace] = helmstore.Histories(secrets)
	}
	return a.installed[release.Namespace][release].Installed()
}

func (a *appsIn) isRecorded(ctx context.Context, key cluster.Key) bool {
	if a.recorded == nil {
		a.recorded = map[cluster.Key]bool{}
		records, _ := store.List(ctx, a.home.Cache, []string{a.namespace})
		for _, object := range records {
			for listed := range a.inventories.Of(object, workloadsRecordedIn) {
				a.recorded[listed] = true
			}
		}
	}
	return a.recorded[key]
}

// workloadsRecordedIn lists a record's workloads. One that cannot be read has none.
func workloadsRecordedIn(object *cluster.Object) map[cluster.Key]bool {
	keys := map[cluster.Key]bool{}
	if stored, err := record.Decode(object.JSON); err == nil {
		for key, item := range stored.Inventory {
			if !item.Retired && slices.Contains(workloadKinds, key.GroupKind()) {
				keys[key] = true
			}
		}
	}
	return keys
}
