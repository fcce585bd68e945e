package describe

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// autoSyncs reports whether a running loop would sync the app by itself, if nothing were paused.
func autoSyncs(app *engine.App) bool {
	return app.AutoSync && app.Loop != engine.Stopped && app.Waiting == ""
}

func paused(app *engine.App, resource *engine.Resource) bool {
	return app.Pause != nil || resource.Pause != nil
}

// Fate says what will happen to a field, given the state that its app is in.
func Fate(app *engine.App, resource *engine.Resource, field *engine.Field, now time.Time) ui.Line {
	if field.Caveat != "" {
		return ui.Text(themes.Warn, themes.Warning+" "+field.Caveat)
	}
	switch field.Fate {
	case engine.FateRevert:
		return ui.Text(themes.Warn, themes.Revert+" "+revertWords(app, resource, field, now))
	case engine.FateChange:
		if field.Desired == nil {
			return ui.Text(themes.Info, themes.Arrow+" "+changeWords(app, resource, "removes", "removed"))
		}
		return ui.Text(themes.Info, themes.Arrow+" "+changeWords(app, resource, "sets", "set"))
	}
	return untouched(field)
}

func revertWords(app *engine.App, resource *engine.Resource, field *engine.Field, now time.Time) string {
	switch fight := resource.Fight; {
	case resource.Problem != nil:
		return "reverted once the error is fixed"
	case !autoSyncs(app) || !app.SelfHeal && app.SelfHealOff == nil:
		return "a sync reverts it"
	case app.SelfHealOff != nil:
		return "kept while self-heal is off"
	case paused(app, resource):
		return "will be reverted on resume"
	case fight != nil && fight.Path == field.Path && fight.NextHeal.After(now):
		return "self-heal retries in " + text.Age(fight.NextHeal.Sub(now))
	}
	return "self-heal reverts it"
}

func changeWords(app *engine.App, resource *engine.Resource, does, done string) string {
	switch {
	case resource.Problem != nil:
		return done + " once the error is fixed"
	case !autoSyncs(app):
		return "a sync " + does + " it"
	case paused(app, resource):
		return "will be " + done + " on resume"
	}
	return "auto-sync " + does + " it"
}

// untouched describes a field that no sync changes: it stays, is ignored or is in conflict.
func untouched(field *engine.Field) ui.Line {
	switch {
	case field.Fate == engine.FateStay:
		return ui.Text(themes.Special, "= stays: not in the source")
	case field.Fate == engine.FateUnknown:
		return ui.Text(themes.Warn, "? set by hand; not compared")
	case field.Fate == engine.FateIgnored:
		return ui.Text(themes.Muted, themes.Idle+" ignored by a rule")
	case field.Autoscaler != "":
		return ui.Text(themes.Bad, themes.Warning+" conflict: left to autoscaler "+field.Autoscaler)
	}
	return ui.Text(themes.Bad, themes.Warning+" conflict: left to "+opponent(field))
}

func opponent(field *engine.Field) string {
	i := slices.IndexFunc(field.Owners, func(o engine.Owner) bool { return o.Manager != string(engine.DriverReconsole) })
	if i < 0 {
		return "its manager"
	}
	return field.Owners[i].Manager
}

// SyncedFate says what the sync in a preview does to a field.
func SyncedFate(field *engine.Field, force bool) ui.Line {
	switch {
	case field.Caveat != "" && field.Fate != engine.FateRevert:
		return ui.Text(themes.Warn, themes.Warning+" "+field.Caveat)
	case field.Fate == engine.FateRevert:
		return ui.Text(themes.Warn, themes.Revert+" will be reverted")
	case field.Fate == engine.FateChange && field.Desired == nil:
		return ui.Text(themes.Info, themes.Arrow+" will be removed")
	case field.Fate == engine.FateChange:
		return ui.Text(themes.Info, themes.Arrow+" will be set")
	case field.Fate == engine.FateConflict && force && field.Autoscaler == "":
		return ui.Text(themes.Bad, themes.Warning+" will be taken from "+opponent(field))
	}
	return untouched(field)
}

// ObjectFate says what will happen to an object that is missing or left over, else nothing.
func ObjectFate(app *engine.App, resource *engine.Resource) ui.Line {
	switch {
	case resource.Action == engine.Create && resource.Problem != nil:
		return ui.Text(themes.Added, "+ created once the error is fixed")
	case resource.Action == engine.Create && resource.Caveat != "":
		return ui.Text(themes.Warn, themes.Warning+" "+resource.Caveat)
	case resource.Action == engine.Create:
		return ui.Text(themes.Added, "+ "+changeWords(app, resource, "creates", "created"))
	case resource.Action == engine.Prune && resource.Deletion != "":
		return ui.Text(themes.Removed, "- not in the source: deleted, but not gone yet")
	case resource.Action == engine.Prune && app.Prune && app.Waiting != "":
		return ui.Text(themes.Removed, "- not in the source: a sync prunes it")
	case resource.Action == engine.Prune && app.Prune:
		return ui.Text(themes.Removed, "- not in the source: will be pruned")
	case resource.Action == engine.Prune:
		return ui.Text(themes.Removed, "- not in the source: a sync with prune deletes it")
	}
	return nil
}

// Change names in a word or two what a sync would do to an object.
func Change(resource *engine.Resource) ui.Line {
	switch {
	case resource.Action == engine.Create:
		return ui.Text(themes.Added, "create")
	case resource.Action == engine.Prune:
		return ui.Text(themes.Removed, "prune")
	case resource.Action == engine.Update:
		return ui.Text(themes.Warn, "update")
	case resource.OwnershipOnly:
		return ui.Text(themes.Muted, "ownership only")
	case resource.Action == engine.ChangeUnknown:
		return ui.Text(themes.Muted, "unknown")
	}
	return nil
}
