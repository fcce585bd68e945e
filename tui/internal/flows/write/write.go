// Package write holds the flows that change a cluster or a source: sync, pause, settle,
// patch, keep, playbooks and remove. Each one builds engine actions and hands them to
// Propose, which previews them and asks. No other code in the console may call Commit.
package write

import (
	"slices"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Commands gives the commands of this package. Call it once for a console:
// they remember the last reason for a pause and the last edit of an object.
func Commands() flows.Commands {
	lastReason, lastEdit := new("investigating"), &draft{}
	pause := pauser{title: "Pause", set: "pause", lift: "resume", lastReason: lastReason}
	selfHeal := pauser{selfHealOnly: true, title: "Switch self-heal off for", set: "self-heal", lift: "self-heal on", lastReason: lastReason}
	return flows.Commands{
		keymap.Sync:        flows.When(syncTargets, someTargets),
		keymap.SyncObject:  flows.When(syncObject, flows.AnObject, flows.Writable),
		keymap.CancelSync:  flows.When(cancelSync, flows.AnApp, aRunningSync),
		keymap.Refresh:     flows.When(refresh, flows.AnApp),
		keymap.Pause:       {Run: pause.toggleTargets, Needs: []flows.Need{someTargets}, Label: pause.label},
		keymap.PauseObject: flows.When(pause.toggleObject, flows.AnObject, flows.Writable, notExternal("Argo CD and Flux pause only a whole app")),
		keymap.SelfHeal:    {Run: selfHeal.toggleTargets, Needs: []flows.Need{someTargets}, Label: selfHeal.label},
		keymap.Ignore:      flows.When(ignore, aField, flows.Writable),
		keymap.Fix:         flows.When(fix, somethingToFix, flows.Writable),
		keymap.Patch:       flows.When(patchMenu(lastEdit), flows.AnObject, anAppsObject, flows.ObjectsWritable),
		keymap.Keep:        flows.When(keep, aLiveChange, flows.Writable),
		keymap.Playbook:    flows.When(playbookMenu, flows.AnObject, flows.Writable, flows.ObjectsWritable),
		keymap.Adopt:       flows.When(adopt, flows.AnApp, flows.Writable, aRelease),
		keymap.Remove:      flows.When(remove, flows.AnApp, flows.Writable, notExternal("delete the resource of an Argo CD or Flux app where it is defined")),
	}
}

// someTargets needs at least one marked or selected app that may be written.
func someTargets(c flows.Console, at flows.Selection) string {
	targets := flows.Targets(c, at)
	if len(targets) == 0 {
		return flows.AnApp(c, at)
	}
	refusal := func(target flows.Target) string { return flows.Writable(c, flows.Selection{App: target.App}) }
	if slices.ContainsFunc(targets, func(target flows.Target) bool { return refusal(target) == "" }) {
		return ""
	}
	return refusal(targets[0])
}

// anAppsObject needs the object to have an app, since every write goes through one.
func anAppsObject(_ flows.Console, at flows.Selection) string {
	return flows.Unless(at.App != nil, "only the objects of apps and of workloads can be patched, and "+at.Object.ID.String()+" is neither")
}

// notExternal needs an app of our own engine. The engine would refuse any other, but only after the flow's questions.
func notExternal(otherwise string) flows.Need {
	return func(_ flows.Console, at flows.Selection) string {
		return flows.Unless(!describe.External(at.App), otherwise)
	}
}
