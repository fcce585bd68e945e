package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Each commit that is compared takes two renders. These bound how many of the newest are, in all and of one app.
const mostCompared, mostComparedOfOne = 40, 8

// addApp makes an app's subject from what the loop has. It asks no server.
func (p *pass) addApp(app *reconcile.App) {
	state, view, context := app.State(), app.View(), app.Destination().Name
	secrets := sync.OnceValue(func() mask.Texts { return reconcile.AllSecretsOf(app) })
	s := &changes.Subject{
		App: app.ID(), Context: context, Means: meansOf(app),
		Mask: func(key cluster.Key) changes.Mask {
			return changes.Mask{Stencil: app.Result(key).Stencil(), Texts: secrets()}
		},
	}
	s.Means.Syncing = view.Operation != nil && view.Operation.Finished.IsZero()
	s.Means.Now = func(key cluster.Key) (now changes.Present) {
		if r := app.Result(key); r != nil {
			return changes.Present{App: app.ID(), Live: r.Live, InSource: r.Manifest != nil, Differing: r.Diff.Fields}
		}
		return changes.Present{App: app.ID(), Live: p.lives[context][key]}
	}
	p.subjects[app.ID()] = s
	p.lookIn(app.Home().Name, app.ID().Namespace)
	moments := slices.Concat(app.Timeline().Journal.Entries())
	for _, hold := range []*api.Hold{view.Pause, view.SelfHealOff} {
		if hold != nil {
			moments = append(moments, record.Moment{Time: hold.Since, Kind: record.Pause, By: hold.By})
		}
	}
	p.addMoments(s, moments)
	if view.Unfollowed != nil {
		p.gaps.add("Some apps have their objects in a cluster that is not open", app.ID().Name)
		return
	}
	for _, r := range app.Results() {
		if at := (located{context, r.Key}); p.owners[at] == nil || r.Manifest != nil {
			p.own(s, at, r.Live)
		}
		if wasDeleted(r, state.Record, view) {
			s.Missing = append(s.Missing, r.Key)
		}
	}
}

// addMoments gives a subject the heals and the people's actions among some entries of its timeline.
func (p *pass) addMoments(s *changes.Subject, moments []record.Moment) {
	of := func(kinds ...record.Kind) []record.Moment {
		return slices.DeleteFunc(slices.Clone(moments), func(m record.Moment) bool { return !slices.Contains(kinds, m.Kind) || m.Time.Before(p.horizon) })
	}
	s.Heals, s.Acts = record.Merge(s.Heals, of(record.Heal)...), record.Merge(s.Acts, of(record.Pause, record.Action)...)
}

// wasDeleted reports whether an object is absent although its revision has been applied. A Job may expire.
func wasDeleted(r *compare.Result, stored *record.Record, view *api.App) bool {
	applied := view.Revision != "" && view.Revision == view.LastAppliedRevision && r.Key.GroupKind() != kinds.Job
	_, listed := stored.Inventory[r.Key]
	return r.DeletedByHand(stored) || applied && listed && r.Action == api.Create && r.Live == nil
}

func meansOf(app *reconcile.App) (means changes.Means) {
	controls := app.Controls()
	_, means.Syncs = controls.(actions.Syncer)
	_, means.Settles = controls.(actions.OwnershipEditor)
	means.RollsBack, means.RevertsDefinition = actions.RollsBack(app), declared.HasParent(app)
	return means
}

// addCommits gives each app its syncs and its commits, and has the newest commits compared.
func (p *pass) addCommits() {
	type job struct {
		app   *reconcile.App
		cause *changes.Cause
	}
	var jobs []job
	for _, app := range p.apps {
		s := p.subjects[app.ID()]
		p.addHistory(app, s)
		for i := len(s.Causes) - 1; i >= max(0, len(s.Causes)-mostComparedOfOne); i-- {
			jobs = append(jobs, job{app, &s.Causes[i]})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int {
		return cmp.Or(cmp.Compare(b.cause.Progress, a.cause.Progress), b.cause.Time.Compare(a.cause.Time))
	})
	each(min(len(jobs), mostCompared), func(i int) {
		app, c := jobs[i].app, jobs[i].cause
		objects, err := remembered(p.session, fmt.Sprint(app.ID().Context, app.ID(), c.Commit), func() ([]api.ChangedObject, error) { return p.Objects(p.ctx, app, c.Commit) })
		if err == nil {
			c.Objects, c.Compared = objects, true
		} else {
			problem := fault.From(err, fault.Diff)
			c.Notes, c.Unrenderable = []string{"It cannot be compared: " + text.Unwrap(text.Abridge(problem.Error()))}, problem.Cause == fault.Render
		}
	})
	for _, app := range p.apps {
		for _, c := range p.subjects[app.ID()].Causes {
			if !c.Compared && c.Notes == nil && !c.Time.Before(p.since) {
				p.gaps.add(fmt.Sprintf("Only the newest commits are compared: %d in all, and %d of one app", mostCompared, mostComparedOfOne), app.ID().Name)
			}
		}
	}
}

func (p *pass) addHistory(app *reconcile.App, s *changes.Subject) {
	entries, gaps := commits.Entries(p.ctx, app, p.horizon)
	for _, gap := range gaps {
		p.gaps.add(gap, app.ID().Name)
	}
	progress := map[string]changes.Progress{}
	if p.outstanding {
		entries, progress = p.withOutstanding(app, entries)
	}
	view, history := app.View(), app.State().Record.History
	s.Traced = view.Commit != nil && len(gaps) == 0 && !slices.ContainsFunc(app.State().Definition.Sources, sources.IsLocal)
	if len(entries) > 0 || len(history) > 0 && !history[len(history)-1].Time.Before(p.horizon) {
		for _, past := range timeline.Syncs(p.ctx, reconcile.TrailOf(app), history) {
			sync := changes.Sync{
				Revision: p.revisionOf(app, past.Entry), By: past.By, Automatic: isAutomatic(past.By), Finished: past.Time,
				Failed: past.Failed(), Retrying: past.Result == record.Retrying, RolledBack: past.Result == "RolledBack", Detail: past.Detail,
			}
			if sync.Detail != "" {
				sync.Detail = reconcile.AllSecretsOf(app).Scrub(sync.Detail)
			}
			for _, commit := range past.Brought {
				sync.Commits = append(sync.Commits, commit.Hash)
				// A commit from before the window has its effect in it, if it is synced then.
				if !past.Time.Before(p.since) && !slices.ContainsFunc(entries, func(e api.ChangeEntry) bool { return e.Commit == commit.Hash }) {
					entries = append(entries, api.ChangeEntry{Time: commit.Time, By: commit.Author, Via: api.ViaCommit, Commit: commit.Hash, Summary: commit.Subject})
				}
			}
			s.Syncs = append(s.Syncs, sync)
		}
	}
	s.Syncs = withOperation(s.Syncs, view.Operation)
	slices.Reverse(entries)
	// A commit's own date may be older than that of its parent.
	slices.SortStableFunc(entries, func(a, b api.ChangeEntry) int {
		return cmp.Or(cmp.Compare(progress[a.Commit], progress[b.Commit]), a.Time.Compare(b.Time))
	})
	for _, entry := range entries {
		s.Causes = append(s.Causes, changes.Cause{
			ChangeEntry: entry, Progress: progress[entry.Commit], Pending: !commits.Applied(p.ctx, app, entry.Commit),
			Attempted:  commits.OnlyAttempted(p.ctx, app, entry.Commit),
			Revertible: reconcile.TrailOf(app).CanRevertBefore(p.ctx, entry.Commit),
		})
	}
}

// revisionOf is the revision that a sync had at its time, or "" if that is not known. Flux gives an entry each later revision with
// the same objects, so the app's last commit before the entry stands for it.
func (p *pass) revisionOf(app *reconcile.App, entry record.Entry) string {
	if !entry.Repeated {
		return entry.Revision
	}
	own, _ := reconcile.TrailOf(app).At(p.ctx, desired.Revisions(entry.Revision))
	if i := slices.IndexFunc(own, func(c sources.OwnCommit) bool { return !c.Time.After(entry.Time) }); i >= 0 {
		return own[i].Landing
	}
	return ""
}

// withOutstanding adds to an app's commits the older ones that it has yet to apply, and says of each how far it has come.
func (p *pass) withOutstanding(app *reconcile.App, recent []api.ChangeEntry) ([]api.ChangeEntry, map[string]changes.Progress) {
	applied := app.State().Record.LastApplied
	done, known := reconcile.TrailOf(app).At(p.ctx, desired.Revisions(applied))
	if applied == "" || !known {
		return recent, nil
	}
	progress := map[string]changes.Progress{}
	for _, commit := range done {
		progress[commit.Hash] = changes.Done
	}
	all, _ := commits.Entries(p.ctx, app, time.Time{})
	for _, entry := range all {
		progress[entry.Commit] = cmp.Or(progress[entry.Commit], changes.Outstanding)
	}
	return slices.DeleteFunc(all, func(entry api.ChangeEntry) bool {
		return entry.Time.Before(p.horizon) && progress[entry.Commit] == changes.Done
	}), progress
}

// isAutomatic reports whether a history names a loop, and not a person. Argo CD spells its own as reconsole does.
func isAutomatic(by string) bool {
	return by == policy.ByAutoSync || by == policy.BySelfHeal || managers.Identify(api.Owner{Manager: by}, managers.Autoscaler{}).Kind == api.WriterFlux
}

// withOperation gives the last sync its start. A person's sync that is running, or is of chosen objects, is in no history.
func withOperation(syncs []changes.Sync, op *api.Operation) []changes.Sync {
	if op == nil {
		return syncs
	}
	if last := len(syncs) - 1; last >= 0 && syncs[last].Revision == op.Revision && syncs[last].By == op.By && !syncs[last].Finished.Before(op.Started.Truncate(time.Second)) {
		if syncs[last].Started = op.Started; op.Finished.After(syncs[last].Finished) {
			syncs[last].Finished = op.Finished
		}
		return syncs
	}
	if isAutomatic(op.By) {
		return syncs
	}
	return append(syncs, changes.Sync{Revision: op.Revision, By: op.By, Started: op.Started, Finished: op.Finished, Failed: op.Problem != nil})
}
