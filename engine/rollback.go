package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// rollbackHeadStart is how long auto-sync leaves a rollback to the person's own sync, or both would run its hooks.
const rollbackHeadStart = time.Minute

// History lists an app's syncs, newest first.
func (e *Engine) History(ctx context.Context, id AppID) ([]HistoryEntry, error) {
	a, err := e.app(id)
	if err != nil {
		return nil, err
	}
	if t := e.attachment(id); t != nil && t.inferred {
		return nil, unreadableApp(t.key)
	}
	return a.history(ctx)
}

func (a *app) history(ctx context.Context) ([]HistoryEntry, error) {
	a.loadRecord(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stored.problem != nil {
		return nil, a.stored.problem
	}
	var history []HistoryEntry
	for _, entry := range slices.Backward(a.basis().record.History) {
		history = append(history, HistoryEntry(entry))
	}
	return history, nil
}

// desiredAt renders an earlier revision of the tracked history.
func (a *app) desiredAt(ctx context.Context, b basis, revision string) (*desired, error) {
	if slices.ContainsFunc(b.def.Sources, sources.IsLocal) {
		return nil, refusal("Restore the files with your version control, and sync.", "%s is read from a folder, which has no earlier revisions", a.id)
	}
	a.mu.Lock()
	request := a.request()
	a.mu.Unlock()
	questions := noteQuestions(&request)
	fetched, err := a.fetchEarlier(ctx, request, revision)
	if err != nil {
		return nil, err
	}
	rendered, err := a.render(ctx, b.def, fetched, b.desired.head, questions)
	if err == nil {
		err = a.driver.finish(rendered)
	}
	if err != nil {
		return nil, err
	}
	return a.place(ctx, rendered, b)
}

func (r Rollback) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, r.App)
	if err != nil {
		return nil, err
	}
	b, head, err := a.basisForRollback(ctx)
	if err != nil {
		return nil, err
	}
	if b.desired, err = a.desiredAt(ctx, b, r.Revision); err != nil {
		return nil, err
	}
	rollback := &record.Rollback{From: head, To: b.desired.revision, By: a.site.person(ctx)}
	b.record, b.creating = b.record.Clone(), false
	b.record.Rollback = rollback
	p := a.planFor(ctx, b, intent{by: rollback.By, changes: true, reverts: true, prune: b.def.Prune})
	preview := a.describe(ctx, p)
	preview.Title, preview.Nothing = "Roll "+a.id.Name+" back to "+text.Revision(rollback.To), false
	if preview.effect += head; rollback.To == head {
		rollback = nil
		preview.Notes = append(preview.Notes, "This is the source's own revision, so the app follows its source again.")
	} else {
		preview.Notes = append(preview.Notes, "It stays there, and "+text.Revision(head)+" is skipped, until the source has a newer revision.")
	}
	questions, hotfixes := p.questions(), p.heldHotfixes()
	if len(hotfixes) > 0 {
		preview.Confirmations = append(preview.Confirmations, "Revert the changes by hand that are held: "+strings.Join(hotfixes, "; "))
	}
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(hotfixes) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was rolled back, since that would revert %s", strings.Join(hotfixes, "; "))
		}
		err := a.instruct(ctx, func(r *record.Record) error {
			if r.Rollback = rollback; len(p.desired.hooks) > 0 {
				r.YieldUntil = time.Now().UTC().Add(rollbackHeadStart).Truncate(time.Second)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		a.requestRead()
		if err := a.current(ctx); err != nil {
			return nil, err
		}
		now, err := a.planByHand(intent{by: p.by})
		if err != nil {
			return nil, err
		}
		now.confirmed = confirmed && slices.Equal(now.questions(), questions) && len(questions) > 0
		outcome, err := a.runByHand(ctx, now)
		if outcome != nil {
			outcome.Summary = a.id.Name + " is at " + text.Revision(p.desired.revision) + ": " + outcome.Summary
		}
		return outcome, err
	}
	return preview, nil
}

// heldHotfixes names the changes by hand that a pause or self-heal off protects, and that the plan would undo.
func (p *plan) heldHotfixes() []string {
	var names []string
	for _, s := range p.steps {
		if s.hook != nil || p.record.Pause == nil && p.record.SelfHealOff == nil && p.record.ObjectPause(s.Object) == nil {
			continue
		}
		undone := slices.DeleteFunc(p.applied(s.verdict), func(field diff.Field) bool { return field.Fate != diff.Revert && !setByPerson(field) })
		if len(undone) > 0 {
			names = append(names, kindAndName(s.Object)+" "+listPaths(undone))
		} else if s.verdict.deletedByHand(p.record) {
			names = append(names, "the deletion of "+kindAndName(s.Object))
		}
	}
	return names
}

// basisForRollback works even where the newest revision does not render, which is a good reason to roll back.
func (a *app) basisForRollback(ctx context.Context) (b basis, head string, err error) {
	a.mu.Lock()
	b, request := a.basis(), a.request()
	a.mu.Unlock()
	// The holder may have applied a revision that this process's poll has not seen, and that is the one to skip.
	a.engine.store.Refresh(request)
	fetched, err := a.engine.store.Fetch(ctx, request)
	if err != nil {
		return b, "", err
	}
	head = strings.Join(fetched.Revisions, revisionJoiner)
	b.desired = &desired{rendering: &rendering{head: head}}
	return b, head, nil
}

// planFor plans a sync to a desired state that the app has not taken in.
func (a *app) planFor(ctx context.Context, b basis, in intent) *plan {
	keys := map[ObjectID]bool{}
	for key := range b.record.Inventory {
		keys[key] = true
	}
	for key := range b.desired.byKey {
		keys[key] = true
	}
	var verdicts []*verdict
	for key := range keys {
		previous, _ := a.verdictOf(key)
		verdicts = append(verdicts, a.judgeLatest(ctx, b, key, previous))
	}
	p := newPlan(b, in, verdicts)
	p.addHooks()
	p.sort()
	return p
}
