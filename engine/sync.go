package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

const namedInPrompt = 8

func (s Sync) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, s.App)
	if err != nil {
		return nil, err
	}
	in := intent{by: a.site.person(ctx), prune: s.Prune, force: s.ForceConflicts, wait: s.Wait, timeout: s.Timeout}
	if len(s.Objects) > 0 {
		in.only = s.Objects
	}
	for _, key := range s.Objects {
		if _, err := a.verdictOf(key); err != nil {
			return nil, err
		}
	}
	p, err := a.planByHand(in)
	if err != nil {
		return nil, err
	}
	doubts, err := a.refuseOutdated(p)
	if err != nil {
		return nil, err
	}
	preview := a.describe(ctx, p)
	preview.Title, preview.Warnings = "Sync "+a.id.Name, append(preview.Warnings, doubts...)
	if stale := p.desired.rendered.Stale; stale != nil {
		commit := preview.commit
		preview.Failure = cmp.Or(preview.Failure, stale)
		preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
			outcome, err := commit(ctx, confirmed)
			return outcome, cmp.Or(err, error(stale))
		}
	}
	if p.record.LastAttempted == "" {
		a.mu.Lock()
		preview.Warnings = append(preview.Warnings, a.namesakeWarnings()...)
		a.mu.Unlock()
	}
	if slices.ContainsFunc(p.spared, func(v *verdict) bool { return !v.keep }) {
		pruning := s
		pruning.Prune = true
		preview.Offers = append(preview.Offers, Offer{"Sync and prune", pruning})
	}
	if slices.ContainsFunc(p.conflicts, func(v *verdict) bool {
		return slices.ContainsFunc(v.withFate(diff.Conflict), func(field diff.Field) bool { return !field.Autoscaled })
	}) && !s.ForceConflicts {
		forcing := s
		forcing.ForceConflicts = true
		preview.Offers = append(preview.Offers, Offer{"Sync and take the fields in conflict", forcing})
	}
	return preview, nil
}

// planByHand plans a person's sync, which sets every change and revert.
func (a *app) planByHand(in intent) (*plan, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if problem := a.unusable(); problem != nil {
		return nil, problem
	}
	b := a.basis()
	if in.field == "" {
		in.changes, in.reverts, in.prune = true, true, in.prune || b.def.Prune
	}
	p := a.plan(b, in)
	p.due = p.due || len(p.steps) > 0 || (in.whole() && (b.record.LastAttempted != b.desired.revision || b.record.NeedsSync))
	return p, nil
}

// describe turns a plan into a preview that commits it.
func (a *app) describe(ctx context.Context, p *plan) *Preview {
	preview := &Preview{App: a.id, Nothing: !p.due, effect: p.effect(true)}
	for _, s := range p.steps {
		if s.Action == Prune && holdsObjects(s.Object) {
			preview.Warnings = append(preview.Warnings, a.cascadeWarning(ctx, s.verdict))
		}
		if s.hook == nil {
			preview.Resources = append(preview.Resources, s.verdict.resource(p.basis))
		} else if s.Stage != stageSyncFail {
			preview.Notes = append(preview.Notes, fmt.Sprintf("The %s hook %s runs.", s.Stage, s.Object))
		}
	}
	preview.Notes = slices.Insert(preview.Notes, 0, p.summary())
	preview.Confirmations = p.questions()
	if len(p.conflicts) > 0 && p.changes {
		preview.Failure = conflictProblem(p.conflicts[0], p.leftInConflict(p.conflicts[0]))
	}
	preview.Warnings = append(preview.Warnings, p.warnings()...)
	for _, v := range p.conflicts {
		if !slices.ContainsFunc(preview.Resources, func(resource *Resource) bool { return resource.ID == v.key }) {
			preview.Resources = append(preview.Resources, v.resource(p.basis))
		}
	}
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		p.confirmed = confirmed && len(preview.Confirmations) > 0
		return a.runByHand(ctx, p)
	}
	return preview
}

func (p *plan) summary() string {
	counts := map[Change]int{}
	for _, s := range p.steps {
		if s.hook == nil {
			counts[s.Action]++
		}
	}
	var parts []string
	for _, kind := range []struct {
		action Change
		words  string
	}{{Create, "to create"}, {Update, "to update"}, {Prune, "to prune"}, {None, "with an ownership-only change"}, {ChangeUnknown, "that could not be compared"}} {
		if counts[kind.action] > 0 {
			parts = append(parts, text.Count(counts[kind.action], "object")+" "+kind.words)
		}
	}
	if parts == nil {
		parts = []string{"no object to write"}
	}
	return fmt.Sprintf("Revision %s: %s.", text.Revision(p.desired.revision), strings.Join(parts, ", "))
}

func (p *plan) warnings() []string {
	var warnings []string
	if stale := p.desired.rendered.Stale; stale != nil {
		warnings = append(warnings, "The source is down, so this is its last good revision: "+stale.Message)
	}
	if hold := p.record.Pause; hold != nil && p.due {
		warnings = append(warnings, fmt.Sprintf("%s has paused this app (%s). It stays paused.", hold.By, hold.Reason))
	}
	for _, s := range p.steps {
		if hold := p.record.ObjectPause(s.Object); hold != nil {
			warnings = append(warnings, fmt.Sprintf("%s has paused %s (%s); this sync writes it all the same.", hold.By, s.Object, hold.Reason))
		}
		if s.verdict != nil && s.Action == Update && s.verdict.manifest.options.Replace && len(s.verdict.replaceable()) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has Replace=true, so the fields added by hand go too.", s.Object))
		}
	}
	warnings = append(warnings, p.coOwnerWarnings()...)
	if p.changes {
		for _, v := range p.conflicts {
			warnings = append(warnings, conflictProblem(v, p.leftInConflict(v)).Error()+", and is left as it is.")
		}
	}
	for _, v := range p.spared {
		fate := "stays unless you prune"
		if v.keep {
			fate = v.note
		}
		warnings = append(warnings, fmt.Sprintf("%s is no longer in the source, and %s.", v.key, fate))
	}
	return warnings
}

// coOwnerWarnings say what follows from adopting objects that a deployment tool has applied server-side.
func (p *plan) coOwnerWarnings() []string {
	shared := map[string]int{}
	for _, s := range p.steps {
		if v := s.verdict; v != nil && v.live != nil && v.live.Record == "" && !v.manifest.options.ForceConflicts && !v.manifest.options.Replace {
			claims, _ := fields.ParseClaims(v.live.JSON)
			for _, claim := range claims.Where(isDeployer) {
				shared[claim.Manager]++
			}
		}
	}
	var warnings []string
	for _, tool := range slices.Sorted(maps.Keys(shared)) {
		warnings = append(warnings, fmt.Sprintf("%s keeps its claim on the fields of %s. One that the source changes later is a conflict until you force it, "+
			"as the sync option ForceConflicts=true does, and one that the source drops stays until you remove it.", tool, text.Count(shared[tool], "object")))
	}
	return warnings
}

// cascadeWarning lists what deleting a Namespace or a CRD would take with it.
func (a *app) cascadeWarning(ctx context.Context, doomed *verdict) string {
	var names []string
	list := func(served cluster.Type, namespace string) {
		found, _ := a.site.client.List(ctx, served, namespace, cluster.ListOptions{})
		for _, object := range found {
			if object.Key.Name != "kube-root-ca.crt" {
				names = append(names, object.Key.String())
			}
		}
	}
	kinds, namespace := []string{doomed.key.Name}, ""
	if doomed.key.Is("", "Namespace") {
		kinds, namespace = []string{"persistentvolumeclaims", "statefulsets", "deployments", "daemonsets", "cronjobs", "services", "secrets", "configmaps"}, doomed.key.Name
	}
	for _, kind := range kinds {
		if served, err := a.site.client.TypeNamed(ctx, kind); err == nil {
			list(served, namespace)
		}
	}
	for _, v := range a.verdicts() {
		if namespace != "" && v.key.Namespace == namespace && v.live != nil && !slices.Contains(names, v.key.String()) {
			names = append(names, v.key.String())
		}
	}
	if len(names) > namedInPrompt {
		names = append(names[:namedInPrompt], fmt.Sprintf("%d more", len(names)-namedInPrompt))
	}
	if names == nil {
		return fmt.Sprintf("Deleting %s deletes all that it holds; nothing was found there that you may list.", doomed.key)
	}
	return fmt.Sprintf("Deleting %s deletes all that it holds, such as %s.", doomed.key, strings.Join(names, ", "))
}

// runByHand carries out a person's plan here, or has the app's holder do so.
func (a *app) runByHand(ctx context.Context, p *plan) (*Outcome, error) {
	if !p.due {
		return a.awaitIdle(ctx, p)
	}
	a.checkHolder(ctx)
	a.mu.Lock()
	elsewhere := a.holderAlive
	a.mu.Unlock()
	if ordinary := p.changes && !p.force && !p.confirmed && p.prune == p.def.Prune; elsewhere && ordinary {
		report, err := a.askHolder(ctx, p)
		if err != nil {
			return nil, err
		}
		if report != nil {
			if report.Problem == nil && p.wait {
				p.steps, p.conflicts = nil, nil
				if err := a.refreshAndSettle(ctx); err != nil {
					return nil, err
				}
				return a.awaitIdle(ctx, p)
			}
			return outcomeOf(report)
		}
	}
	for {
		report, err := a.runHere(ctx, p)
		switch {
		case errors.Is(err, errHeldElsewhere):
			if err := a.borrow(ctx); err != nil {
				return nil, err
			}
		case errors.Is(err, errHeldBack) || report == nil:
			return nil, err
		default:
			return outcomeOf(report)
		}
	}
}

func (a *app) refreshAndSettle(ctx context.Context) error {
	a.refresh()
	return a.current(ctx)
}

// exclusively runs fn as the app's only operation. An automatic one gives way.
func (a *app) exclusively(ctx context.Context, p *plan, fn func(*operation, context.Context) (*Operation, error)) (*Operation, error) {
	var op *operation
	running := ctx
	if err := a.changes.until(ctx, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.running == nil {
			op, running = a.begin(ctx, p)
		} else if a.running.automatic {
			a.running.halt(errHeldBack)
		}
		return op != nil
	}); err != nil {
		return nil, err
	}
	report, err := fn(op, running)
	op.end(report)
	return report, err
}

func (a *app) runHere(ctx context.Context, p *plan) (*Operation, error) {
	return a.exclusively(ctx, p, (*operation).run)
}

// awaitIdle ends a sync that has nothing to write: it takes no Lease and leaves the record alone.
func (a *app) awaitIdle(ctx context.Context, p *plan) (*Outcome, error) {
	idle := &operation{plan: p, app: a}
	err := idle.leftUndone()
	if p.wait && err == nil {
		waiting, cancel := context.WithTimeoutCause(ctx, p.timeout, errTimedOut)
		defer cancel()
		err = idle.awaitHealth(waiting, func(*manifest) bool { return true })
	}
	return &Outcome{Summary: "nothing to write"}, err
}

func outcomeOf(report *Operation) (*Outcome, error) {
	counts := map[string]int{}
	var messages []string
	for _, s := range report.Steps {
		if counts[s.Message]++; counts[s.Message] == 1 {
			messages = append(messages, s.Message)
		}
	}
	for i, message := range messages {
		messages[i] = fmt.Sprintf("%d %s", counts[message], message)
	}
	outcome := &Outcome{Summary: cmp.Or(strings.Join(messages, ", "), "nothing to write"), Operation: report}
	if report.Problem != nil {
		return outcome, report.Problem
	}
	return outcome, nil
}

func (c Cancel) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.instructable(ctx, c.App)
	if err != nil {
		return nil, err
	}
	a.checkHolder(ctx)
	a.mu.Lock()
	op, elsewhere := a.running, a.holderAlive
	a.mu.Unlock()
	if op == nil && !elsewhere {
		return nil, refusal("There is nothing to cancel.", "no sync of %s is running", a.id)
	}
	preview := &Preview{App: a.id, Title: "Cancel the sync of " + a.id.Name, Notes: []string{"What has been written stays; nothing more is."}}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		if op == nil {
			return &Outcome{Summary: "cancelled, if one was running"}, a.instruct(ctx, func(r *record.Record) error { r.Cancelled = r.Serial; return nil })
		}
		a.mu.Lock()
		op.cancel()
		a.mu.Unlock()
		return &Outcome{Summary: "cancelled"}, a.changes.until(ctx, func() bool {
			a.mu.Lock()
			defer a.mu.Unlock()
			return a.running != op
		})
	}
	return preview, nil
}

// cancel halts an operation for good. The caller holds mu.
func (op *operation) cancel() {
	op.cancelled = true
	op.halt(errCancelled)
}
