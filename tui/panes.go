package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/diff"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/inspect"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/owners"
	"github.com/reconsole/reconsole/tui/internal/phases"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// pane is one of the four panes. It does no I/O and knows of no other pane.
type pane interface {
	Do(keymap.Action) (handled bool)
	Click(row int) (open bool)
	View(ui.Frame) ui.Box
}

// searchable is a pane that takes a filter or a search.
type searchable interface {
	Query() string
	SetQuery(string)
}

// panes holds the four panes and the focus, and keeps Diff, Owners and Phases on what Applications has selected.
type panes struct {
	apps   *apps.Model
	diff   *diff.Model
	owners *owners.Model
	phases *phases.Model
	pods   inspect.PodWatch

	focus  layout.Pane
	zoomed bool
	// query is set while the user types a filter for the focused pane.
	query *ui.Input
}

// reset empties the panes. The zoom stays.
func (p *panes) reset(sideBySide bool, findingKeys diff.FindingKeys) {
	*p = panes{apps: apps.New(), diff: diff.New(findingKeys), owners: owners.New(), phases: &phases.Model{}, zoomed: p.zoomed}
	p.diff.SetSideBySide(sideBySide)
}

func (p *panes) get(id layout.Pane) pane { return [...]pane{p.apps, p.diff, p.owners, p.phases}[id] }

func (p *panes) focused() pane { return p.get(p.focus) }

func (p *panes) selection() flows.Selection {
	row := p.apps.Selected()
	at := flows.Selection{App: row.App, OnAppRow: p.focus == layout.Apps && row.Resource == nil, Finding: p.diff.Finding()}
	at.Object, at.Field = p.shownObject()
	if at.Field != nil {
		at.Path, at.Value = at.Field.Path, at.Field.Live
	}
	if p.focus == layout.Owners && at.Object != nil {
		owned, manager := p.owners.Selected()
		at = flows.Selection{App: at.App, Object: at.Object, Manager: manager}
		if owned != nil {
			at.Path, at.Value = owned.Path, owned.Value
			if i := slices.IndexFunc(at.Object.Fields, func(f engine.Field) bool { return f.Path == at.Path }); i >= 0 {
				at.Field = &at.Object.Fields[i]
			}
		}
	}
	return at
}

var workloads = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"}

// shownObject is the object under Diff's cursor. Without one it is the app's first workload, or else its first object.
func (p *panes) shownObject() (*engine.Resource, *engine.Field) {
	if part := p.diff.SelectedPart(); part != nil && p.focus != layout.Apps {
		return part, nil
	}
	return p.appsObject()
}

// appsObject is shownObject, but gives the workload for one of its Pods.
func (p *panes) appsObject() (*engine.Resource, *engine.Field) {
	app := p.apps.Selected().App
	if object, field := p.diff.Selected(); object != nil || app == nil || len(app.Resources) == 0 {
		return object, field
	}
	i := slices.IndexFunc(app.Resources, func(r *engine.Resource) bool { return slices.Contains(workloads, r.ID.Kind) })
	return app.Resources[max(i, 0)], nil
}

// follow points the other panes at the selected row, and loads what they lack. It runs after every message.
func (p *panes) follow(c flows.Console, diffWidth int) tea.Cmd {
	state, row := c.State(), p.apps.Selected()
	subject := diff.Subject{
		App: row.App, Resource: row.Resource, Findings: state.Diagnosis.Of(row.App),
		Tree: p.pods.Tree(row.App), Problems: problemsAround(state.Snapshot, row.App),
	}
	p.diff.Show(subject, diffWidth-2, state.Now)
	p.phases.Show(row.App)
	object, field := p.shownObject()
	if object != nil {
		context := state.DestinationOf(row.App)
		p.owners.Show(context, state.Cluster(context).Problem == nil, object, field)
	} else {
		p.owners.Show("", false, nil, nil)
	}
	workload, _ := p.appsObject()
	if workload != nil && len(subject.Findings.Through(workload.ID)) > 0 {
		workload = nil // the finding says what is wrong with its Pods
	}
	return tea.Batch(p.loadOwners(c), p.loadOrigin(c), p.loadOwnedOrigin(c, row.App), p.pods.Follow(c, row.App, workload))
}

// problemsAround are those of no app, without the outages of clusters that this app has nothing to do with. app may be nil.
func problemsAround(snapshot *engine.Snapshot, app *engine.App) []*engine.Problem {
	problems, own := slices.Clone(snapshot.Problems), []*engine.Problem{}
	for _, cluster := range snapshot.Clusters {
		switch {
		case cluster.Problem == nil:
		case app == nil || app.ID.Context == cluster.Context:
			own = append(own, cluster.Problem)
		default:
			// The header names that cluster. An app whose objects are there says itself why it has no diff.
			problems = slices.DeleteFunc(problems, func(problem *engine.Problem) bool { return problem.Cause == cluster.Problem.Cause })
		}
	}
	return append(problems, own...)
}

// readTimeout ends a request that a server never answers. A pane sends one request at a time, so it would wait for ever.
const readTimeout = 15 * time.Second

func (p *panes) loadOwners(c flows.Console) tea.Cmd {
	request, wanted := p.owners.Next()
	if !wanted {
		return nil
	}
	return flows.Load(c, func(ctx context.Context, e session.Engine) (*engine.Ownership, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return e.Owners(ctx, request.Context, request.Object)
	}, func(ownership *engine.Ownership, err error) tea.Cmd {
		p.owners.Loaded(request, ownership, err)
		return nil
	})
}

func (p *panes) loadOrigin(c flows.Console) tea.Cmd {
	request, wanted := p.diff.NextOrigin()
	if !wanted {
		return nil
	}
	return flows.Load(c, func(ctx context.Context, e session.Engine) (engine.Origin, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return e.Origin(ctx, request.App, request.Object, request.Path)
	}, func(origin engine.Origin, _ error) tea.Cmd {
		p.diff.LoadedOrigin(request, origin) // after an error it is empty, and Diff shows the object's file
		return nil
	})
}
