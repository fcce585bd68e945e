package external

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// holdPlan is the edits that pause an app, or switch its self-heal off. It replaces an earlier hold of its kind.
type holdPlan struct{ *editPlan }

func (h holds) plan(ctx context.Context, selfHealOnly bool) (*holdPlan, error) {
	p, live, err := h.beginPlan(ctx, annotationOf(selfHealOnly))
	if err != nil {
		return nil, err
	}
	stop, err := h.chooseStopEdit(ctx, live, selfHealOnly)
	if err != nil {
		return nil, err
	}
	// If somebody else has made that edit, a resume must not undo it.
	if content := live.Content(); !stop.InEffect(content) && !slices.ContainsFunc(p.own, stop.Same) {
		p.own = append(p.own, stop.Against(content))
	}
	p.edits = append(slices.Clone(p.own), stop)
	p.protect(ctx, live, p.edits)
	return &holdPlan{p}, nil
}

// chooseStopEdit picks the edit that stops the controller. The field for that depends on the CRD's version, so each candidate gets a dry run.
func (h holds) chooseStopEdit(ctx context.Context, live *cluster.Object, selfHealOnly bool) (stop foreign.Edit, err error) {
	candidates := h.controller.Pause(live.Content())
	if selfHealOnly {
		_, unheld := foreign.Begin(live)
		if candidates, err = h.controller.SelfHeal(unheld, false); err != nil {
			return stop, err
		}
	}
	for _, stop = range candidates {
		if err = h.editor.apply(ctx, h.key, true, stop); err == nil {
			break
		}
	}
	return stop, err
}

func (p *holdPlan) describe(proposal *actions.Proposal) {
	p.show(proposal, p.own, "Resuming takes that back.")
	if names := flux.Dependents(p.key, p.app.Home().Controllers.List().Resources); names != nil && p.annotation == foreign.PauseAnnotation {
		proposal.Warnings = append(proposal.Warnings, "Until it is resumed, the pause can block the apps that depend on it: "+text.Abridge(strings.Join(names, ", "))+".")
	}
	if p.earlier != nil {
		proposal.Warnings = append(proposal.Warnings, fmt.Sprintf("This replaces what %s set: %s", p.earlier.By, p.earlier.Reason))
		proposal.Hash = p.earlier.Since.String()
	}
}

// commit makes the hold. For a pause, it returns only once no sync is running.
func (p *holdPlan) commit(ctx context.Context, reason string, lasting time.Duration) error {
	if err := p.write(ctx, record.NewHold(p.app.Home().Person(ctx), reason, time.Now(), lasting)); err != nil {
		return err
	}
	if p.Load(ctx); p.annotation != foreign.PauseAnnotation {
		// A comparison that began a moment before still follows the old policy, and would heal a hotfix that came at once.
		await.Sleep(ctx, statusDelay)
		return nil
	}
	return holds{p.link}.awaitSyncEnd(ctx)
}
