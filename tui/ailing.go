package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
)

// lingering is how long the cursor rests on an object before its Pods are watched, so that scrolling costs no request.
const lingering = 250 * time.Millisecond

// ailing follows the Pods of the shown object while that is unwell: its own status says "0/2 ready", and only they say why.
type ailing struct {
	subject subject
	tree    *engine.Node
	stop    func()
}

func isUnwell(object *engine.Resource) bool {
	return object != nil && (object.Health == engine.Progressing || object.Health == engine.Degraded)
}

func (m *model) followAiling(app *engine.App, object *engine.Resource) tea.Cmd {
	var wanted subject
	if isUnwell(object) && m.session != nil {
		wanted = subject{app.ID, object.ID}
	}
	if wanted == m.ailing.subject {
		return nil
	}
	if m.ailing.stop != nil {
		m.ailing.stop()
	}
	current := &ailing{subject: wanted}
	if m.ailing = current; wanted == (subject{}) {
		return nil
	}
	var cmd tea.Cmd
	cmd, current.stop = stream(m, 1, func(ctx context.Context, b backend, put func(*engine.Node)) error {
		select {
		case <-time.After(lingering):
			// The tree's own view says why one cannot be read.
			b.WatchTree(ctx, wanted.app, wanted.object, func(tree *engine.Node, _ error) { put(tree) })
		case <-ctx.Done():
		}
		return nil
	}, func(trees []*engine.Node) { current.tree = trees[0] }, func(error) {})
	return cmd
}
