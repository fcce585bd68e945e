package inspect

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// watchDelay is how long the cursor must rest on an object before its Pods are watched. Scrolling past it costs no request.
const watchDelay = 250 * time.Millisecond

// PodWatch watches the Pods of the selected object while that object is unhealthy.
// A workload's own status only says "0/2 ready". Its Pods say why. The zero value watches nothing.
type PodWatch struct{ current *treeWatch }

type treeWatch struct {
	subject subject
	tree    *engine.Node
	stop    func()
}

// Follow moves the watch to an object, or ends it if the object is nil or healthy.
func (w *PodWatch) Follow(c flows.Console, app *engine.App, object *engine.Resource) tea.Cmd {
	wanted := describe.Unhealthy(object) && c.State().Session != nil
	if w.current != nil {
		if wanted && w.current.subject == (subject{app.ID, object.ID}) {
			return nil
		}
		w.current.stop()
		w.current = nil
	}
	if !wanted {
		return nil
	}
	s := subject{app.ID, object.ID}
	watch := &treeWatch{subject: s}
	cmd, stop := flows.Stream(c, 1, func(ctx context.Context, e session.Engine, put func(*engine.Node)) error {
		select {
		case <-time.After(watchDelay):
			// An error is left out here. The tree's own viewer shows it.
			e.WatchTree(ctx, s.app, s.object, func(tree *engine.Node, _ error) { put(tree) })
		case <-ctx.Done():
		}
		return nil
	}, func(trees []*engine.Node) { watch.tree = trees[0] }, func(error) {})
	watch.stop, w.current = stop, watch
	return cmd
}

// Tree is the watched object with its Pods. It is nil before the first answer, and for any other app.
func (w *PodWatch) Tree(app *engine.App) *engine.Node {
	if w.current == nil || app == nil || app.ID != w.current.subject.app {
		return nil
	}
	return w.current.tree
}
