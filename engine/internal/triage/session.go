package triage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/findings"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// longestLine is where a line of evidence is cut, in characters.
const longestLine = 500

// session is what one Once or Watch keeps from round to round. It is for one goroutine.
type session struct {
	ctx       context.Context
	loop      *reconcile.Loop
	changes   await.Signal
	examiners map[string]*examiner
	wholeApps Finder
	accuse    Accuser
}

func (s Service) begin(ctx context.Context, live bool) *session {
	begun := &session{ctx: ctx, loop: s.Loop, examiners: map[string]*examiner{}}
	var changed func()
	if live {
		changed = begun.changes.Notify
	}
	if s.WholeApps != nil {
		begun.wholeApps = s.WholeApps(ctx, changed)
	}
	if s.Suspects != nil {
		begun.accuse = s.Suspects(ctx, changed)
	}
	return begun
}

// examine applies the rules on objects, to all clusters side by side.
func (s *session) examine(apps []*reconcile.App) (result findings.Result) {
	byCluster := map[string][]*reconcile.App{}
	for _, app := range apps {
		switch view := app.View(); {
		case view.Unfollowed != nil:
			result.Unchecked = append(result.Unchecked, fault.New(fault.Observe, fault.Withheld, "Open its context with --contexts, or with the console's list of clusters.",
				"the cluster %s is not open, so the objects there were not checked", view.Cluster()))
		case len(view.Resources) == 0 && view.NotCompared != nil && view.Managed() && view.Phases.Read.Problem == nil:
			result.Unchecked = append(result.Unchecked, view.NotCompared)
		default:
			byCluster[app.Destination().Name] = append(byCluster[app.Destination().Name], app)
		}
	}
	clusters := s.loop.Clusters.All()
	results := make([]findings.Result, len(clusters))
	var exams sync.WaitGroup
	for i, c := range clusters {
		view, x := c.View(), s.examiners[c.Name]
		switch {
		case byCluster[c.Name] == nil && x != nil:
			x.stop()
			delete(s.examiners, c.Name)
		case byCluster[c.Name] == nil:
		case view.Problem != nil:
			// Each question would wait for its timeout, and hold up the other clusters.
			results[i].Unchecked = []*fault.Error{view.Problem}
		default:
			if x == nil {
				x = newExaminer(s.ctx, c.Cache, s.changes.Notify)
				s.examiners[c.Name] = x
			}
			exams.Go(func() {
				defer crash.Guard()
				results[i] = x.examine(byCluster[c.Name])
			})
		}
	}
	exams.Wait()
	for _, each := range results {
		result.Findings.Findings = append(result.Findings.Findings, each.Findings.Findings...)
		result.Unchecked = append(result.Unchecked, each.Unchecked...)
		if result.Again.IsZero() || !each.Again.IsZero() && each.Again.Before(result.Again) {
			result.Again = each.Again
		}
	}
	return result
}

// examineFully also waits for the logs, and for the few seconds that a fresh fault needs to count.
func (s *session) examineFully(apps []*reconcile.App) findings.Result {
	result := s.examine(apps)
	if wait := time.Until(result.Again); !result.Again.IsZero() && wait <= findings.Settling {
		await.Sleep(s.ctx, findings.Settling)
		s.examine(apps)
	}
	for _, x := range s.examiners {
		x.reading.Wait()
	}
	return s.examine(apps)
}

// complete adds the findings of whole apps and the suspects to those of objects, and hides the apps' secrets.
func (s *session) complete(apps []*reconcile.App, ofObjects api.Findings) *api.Findings {
	var ofApps api.Findings
	if s.wholeApps != nil {
		ofApps = s.wholeApps(s.ctx, apps)
	}
	found := &api.Findings{Findings: findings.Join(ofObjects.Findings, ofApps.Findings)}
	seen := map[string]bool{}
	for _, problem := range slices.Concat(ofObjects.Unchecked, ofApps.Unchecked) {
		if !seen[problem.Message] {
			seen[problem.Message], found.Unchecked = true, append(found.Unchecked, problem)
		}
	}
	secrets := map[api.AppID]mask.Texts{}
	for i := range found.Findings {
		f := &found.Findings[i]
		var texts mask.Texts
		for _, id := range f.Apps {
			if _, known := secrets[id]; !known {
				if app := s.loop.Apps.Get(id); app != nil {
					secrets[id] = reconcile.AllSecretsOf(app)
				}
			}
			texts = append(texts, secrets[id]...)
		}
		hide(f, texts)
	}
	if s.accuse != nil {
		s.accuse(s.ctx, found.Findings)
	}
	return found
}

// hide masks secrets in a finding, and only then cuts its long lines, so that no part of a secret is left.
func hide(f *api.Finding, secrets mask.Texts) {
	// The longest first, so that one which contains another goes whole.
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	f.Message, f.Remedy, f.Evidence = secrets.Scrub(f.Message), secrets.Scrub(f.Remedy), slices.Clone(f.Evidence)
	for i, line := range f.Evidence {
		f.Evidence[i] = secrets.Scrub(line)
		if runes := []rune(f.Evidence[i]); len(runes) > longestLine {
			f.Evidence[i] = string(runes[:longestLine]) + "…"
		}
	}
}
