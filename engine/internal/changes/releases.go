package changes

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
)

// upgradeDelay is how long Flux may take to upgrade a release once its HelmRelease has changed.
const upgradeDelay = 10 * time.Minute

func isFluxRelease(entry api.ChangeEntry) bool {
	return entry.Via == api.ViaHelm && authorNamed(entry.By).kind == api.WriterFlux
}

// JoinUpgrades makes one entry of a change of a HelmRelease and the release that Flux has made of it. They are joined only if
// the one has given the other all its new values. all are newest first, and definitions have each app's resource.
func JoinUpgrades(all []Change, definitions map[api.AppID]cluster.Key) []Change {
	all = slices.Clone(all)
	joined := map[int]bool{}
	for i, release := range all {
		if !isFluxRelease(release.ChangeEntry) {
			continue
		}
		at := slices.IndexFunc(all, func(c Change) bool {
			return !c.unapplied && !c.Time.After(release.Time.Add(time.Second)) && release.Time.Sub(c.Time) < upgradeDelay &&
				slices.ContainsFunc(c.Objects, func(o api.ChangedObject) bool {
					return o.ID == definitions[release.App] && gives(o.Fields, release.Values)
				})
		})
		if at < 0 || joined[at] {
			continue
		}
		cause, upgrade := all[at], &all[i]
		upgrade.Notes = slices.Concat([]string{"Flux has made " + release.Summary + "."}, release.Notes, cause.Notes)
		upgrade.By, upgrade.Via, upgrade.Commit, upgrade.Summary = cause.By, cause.Via, cause.Commit, cause.Summary
		upgrade.Undo, upgrade.NoUndo = cause.Undo, cause.NoUndo
		joined[at] = len(cause.Objects) == 1
	}
	var kept []Change
	for i, change := range all {
		if !joined[i] {
			kept = append(kept, change)
		}
	}
	return kept
}

// gives reports whether changed fields of a HelmRelease account for a release's changed values. Without any, they must change its chart.
func gives(changed, values []api.ChangedField) bool {
	if len(values) == 0 {
		return slices.ContainsFunc(changed, func(f api.ChangedField) bool { return strings.HasPrefix(f.Path, ".spec.chart") })
	}
	return !slices.ContainsFunc(values, func(v api.ChangedField) bool {
		return !slices.ContainsFunc(changed, func(f api.ChangedField) bool {
			return f.Path == ".spec.values"+v.Path && f.After != nil && v.After != nil && *f.After == *v.After
		})
	})
}
