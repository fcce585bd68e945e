package helm

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// pretence is what a further render of a chart assumes, to learn how its objects depend on that.
type pretence struct {
	// upgrade sets .Release.IsUpgrade in place of .Release.IsInstall.
	upgrade bool
	// emptyCluster makes lookup find nothing.
	emptyCluster bool
	// reversedMaps makes keys and values list a map backwards.
	reversedMaps bool
}

func hooksAmong(objects []*toolkit.Object) []*toolkit.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object *toolkit.Object) bool { return !toolkit.IsHelmHook(object) })
}

// onlyTests reports whether a hook runs for `helm test` and at no other event.
func onlyTests(events string) bool {
	return !slices.ContainsFunc(strings.Split(strings.ToLower(events), ","), func(event string) bool {
		return !slices.Contains([]string{"test", "test-success", "test-failure"}, strings.TrimSpace(event))
	})
}

func (rel *release) hooksIf(assumed pretence, capabilities *common.Capabilities, now func() time.Time) ([]*toolkit.Object, error) {
	other := *rel
	other.pretence = assumed
	objects, err := other.templates(capabilities, now)
	return hooksAmong(objects), err
}

// studyHooks finds out what the hooks depend on besides the files. It adds to found what is generated in the hooks of an upgrade.
func (rel *release) studyHooks(objects []*toolkit.Object, capabilities *common.Capabilities, found traces) error {
	hooks := hooksAmong(objects)
	rel.markLookedUp(hooks, pretence{}, capabilities)
	if rel.upgrades && (rel.mentions("IsUpgrade") || rel.mentions("IsInstall")) && rel.mentions("helm.sh/hook") {
		upgrade, err := rel.upgradeOf(hooks, capabilities, found)
		if err != nil {
			// Many charts refuse an upgrade until they are installed, so this must not fail the render.
			upgrade = &toolkit.Upgrade{Problem: fault.From(err, fault.Diff)}
		}
		rel.Output.Upgrade = upgrade
	}
	if err := rel.Context().Err(); err != nil {
		return fault.From(err, fault.Diff)
	}
	return nil
}

// markLookedUp marks the hooks that would be different in an empty cluster.
func (rel *release) markLookedUp(hooks []*toolkit.Object, assumed pretence, capabilities *common.Capabilities) {
	foundAny := slices.ContainsFunc(slices.Collect(maps.Values(rel.lookups)), func(answer []byte) bool { return string(answer) != "{}" })
	if len(hooks) == 0 || !foundAny {
		return
	}
	assumed.emptyCluster = true
	// If the chart cannot do without its answers, any hook may depend on them.
	without, _ := rel.hooksIf(assumed, capabilities, time.Now)
	for _, hook := range notIn(hooks, without) {
		hook.Variation.LookedUp = true
	}
}

// upgradeOf returns nil if an upgrade has the same hooks as an install. The revision stays 1, as the ordinary objects
// have it: one of them may name a hook by it.
func (rel *release) upgradeOf(install []*toolkit.Object, capabilities *common.Capabilities, found traces) (*toolkit.Upgrade, error) {
	assumed := pretence{upgrade: true}
	hooks, err := rel.hooksIf(assumed, capabilities, time.Now)
	if err != nil {
		return nil, err
	}
	if differing := notIn(hooks, install); len(differing) > 0 {
		again, err := rel.hooksIf(pretence{upgrade: true, reversedMaps: true}, capabilities, later)
		if err != nil {
			return nil, err
		}
		own := markUnstable(hooks, again)
		for _, hook := range differing {
			if i := slices.IndexFunc(install, func(first *toolkit.Object) bool { return first.ID() == hook.ID() }); i >= 0 && inheritGenerated(hook, install[i]) {
				own[hook] = slices.Concat(own[hook], found[install[i]])
			}
		}
		for _, hook := range notIn(differing, install) {
			found[hook] = own[hook]
		}
	}
	upgrade := &toolkit.Upgrade{Dropped: notIn(install, hooks), Added: notIn(hooks, install)}
	if len(upgrade.Dropped)+len(upgrade.Added) == 0 {
		return nil, nil
	}
	rel.markLookedUp(upgrade.Added, assumed, capabilities)
	return upgrade, nil
}

// inheritGenerated gives an upgrade's hook the values that were generated for the same hook of the install.
// Those are the ones that the ordinary objects have.
func inheritGenerated(hook, first *toolkit.Object) (changed bool) {
	var inherit func(own, earlier any) any
	inherit = func(own, earlier any) any {
		switch own := own.(type) {
		case string:
			if text, ok := earlier.(string); ok && slices.Contains(hook.Variation.Generated, own) && slices.Contains(first.Variation.Generated, text) {
				return text
			}
		case []any:
			items, _ := earlier.([]any)
			for i := range min(len(own), len(items)) {
				own[i] = inherit(own[i], items[i])
			}
		case map[string]any:
			entries, _ := earlier.(map[string]any)
			for key := range own {
				own[key] = inherit(own[key], entries[key])
			}
		}
		return own
	}
	// The content came from JSON.
	encoded, _ := json.Marshal(inherit(hook.Value(), first.Value()))
	if bytes.Equal(encoded, hook.JSON) {
		return false
	}
	hook.JSON, hook.Variation.Generated = encoded, slices.Concat(hook.Variation.Generated, first.Variation.Generated)
	return true
}
