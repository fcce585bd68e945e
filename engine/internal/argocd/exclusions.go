package argocd

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/sources"
)

// kindFilter is one entry of resource.exclusions or resource.inclusions. An empty list matches everything.
type kindFilter struct {
	APIGroups, Kinds, Clusters []string
}

// alwaysExcluded are the kinds that no setting brings in.
var alwaysExcluded = []kindFilter{
	{APIGroups: []string{"events.k8s.io", "metrics.k8s.io"}},
	{APIGroups: []string{""}, Kinds: []string{"Event"}},
	{APIGroups: []string{"coordination.k8s.io"}, Kinds: []string{"Lease"}},
}

func anyMatches(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return ignore.MatchesGlob(pattern, name) })
}

// exclusions say which kinds Argo CD neither applies nor compares in one cluster.
type exclusions struct {
	excluded, included []kindFilter
}

// in keeps the entries that bind the cluster with this server.
func (e exclusions) in(server string) exclusions {
	elsewhere := func(f kindFilter) bool { return !anyMatches(f.Clusters, server) }
	return exclusions{slices.DeleteFunc(slices.Concat(alwaysExcluded, e.excluded), elsewhere), slices.DeleteFunc(slices.Clone(e.included), elsewhere)}
}

func (e exclusions) excludes(kind schema.GroupKind) bool {
	matches := func(f kindFilter) bool {
		return anyMatches(f.APIGroups, kind.Group) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, "*") || slices.Contains(f.Kinds, kind.Kind))
	}
	return slices.ContainsFunc(e.excluded, matches) || len(e.included) > 0 && !slices.ContainsFunc(e.included, matches)
}

// Finish leaves out the objects of excluded kinds.
func (e exclusions) Finish(objects []*sources.Object) (kept []*sources.Object, warnings []string, _ error) {
	excluded := map[schema.GroupKind]bool{}
	for _, object := range objects {
		kind := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind()
		if _, known := excluded[kind]; !known {
			if excluded[kind] = e.excludes(kind); excluded[kind] {
				warnings = append(warnings, "Argo CD's settings exclude the kind "+kind.String()+", so those objects of the source are neither applied nor compared.")
			}
		}
		if !excluded[kind] {
			kept = append(kept, object)
		}
	}
	return kept, warnings, nil
}
