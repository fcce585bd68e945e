package reconcile

import (
	"path/filepath"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/remembered"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Remembered has the targets that this machine's user has named.
func (l *Loop) Remembered() remembered.Store { return remembered.Store{Dir: l.Options.StateDir} }

// Remember notes the app's target on this machine, if the user has named it and the record has it.
// It follows each read, and each write that may have stored the definition.
func (a *App) Remember() {
	state := a.State()
	from, def := state.Origin, state.Definition
	// Under --allow-local-sources, a child's paths may have been chosen by a remote parent.
	named := from.Target && from.MayReadLocal && (from.Parent == nil || !a.loop.Options.AllowLocalSources)
	if !named || state.Record.Definition == nil || !def.HasSourcesOf(state.Record.Definition) {
		return
	}
	file := ""
	if from.Folder != "" && def.File != "" {
		file = filepath.Join(from.Folder, def.File)
	}
	// A runner's home is often read-only. Without the note, the app says by name that it was not compared.
	if err := a.loop.Remembered().Remember(a.home.Client.Context().Server, a.id, remembered.TargetOf(def, file)); err != nil {
		a.log.Debug("the target is not remembered", "error", err)
	}
}

// Forget deletes this machine's note of an app that has been removed.
func (a *App) Forget() {
	if err := a.loop.Remembered().Remember(a.home.Client.Context().Server, a.id, nil); err != nil {
		a.log.Warn("the target is still remembered", "error", err)
	}
}

// recall looks up the target of an app that is known only from its record. Each read does so, since the user may sync it in another shell.
func (a *App) recall() {
	if !a.State().Origin.Recorded {
		return
	}
	target := a.loop.Remembered().Recall(a.home.Client.Context().Server, a.id)
	a.mu.Lock()
	defer a.mu.Unlock()
	d := &a.defined
	before := d.mayReadLocal(d.current)
	if d.remembered = target; d.mayReadLocal(d.current) != before {
		a.reader.endWatches()
	}
}

// The methods below are called with the lock held.

// mayReadLocal reports whether a definition from the app's origin may name files on this machine.
func (d *defined) mayReadLocal(def *definition.App) bool {
	return d.origin.MayReadLocal || d.remembered.Covers(def)
}

// withheld says why an app that is known only from its record cannot be read here, or gives nil.
func (a *App) withheld(request sources.Request) *fault.Error {
	d := &a.defined
	if !d.origin.Recorded {
		return nil
	}
	return remembered.Recorded{ID: a.id, Definition: d.current, Parent: d.origin.Parent, Remembered: d.remembered}.Withheld(request)
}
