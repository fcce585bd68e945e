package changes

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

// notes matches the paths at which controllers keep notes for themselves. An Application's operation is a request to sync, which its history tells.
var notes = regexp.MustCompile(`^\.(status|operation|metadata\.(finalizers|ownerReferences))($|[.\[])|^\.metadata\.annotations\.(` +
	`kubectl\.kubernetes\.io/last-applied-configuration|deprecated\.daemonset\.template\.generation|argocd\.argoproj\.io/(refresh|hydrate|tracking-id|installation-id)|` +
	`notified\.notifications\.argoproj\.io|(deployment\.kubernetes\.io|reconcile\.fluxcd\.io|reconsole\.dev|meta\.helm\.sh|control-plane\.alpha\.kubernetes\.io|` +
	`autoscaling\.alpha\.kubernetes\.io|(pv|volumes?|volume\.beta|node\.alpha)\.kubernetes\.io)/.*)$`)

var (
	// automatedPath switches an Application's auto-sync on by being there, so it comes and goes as one field.
	automatedPath = fields.Named("spec", "syncPolicy", "automated")
	// droppedIfEmpty matches the sections that Argo CD removes from an Application once an edit has emptied them.
	droppedIfEmpty = regexp.MustCompile(`^\.spec\.(syncPolicy|source\.(helm|kustomize|directory|plugin))$`)
)

func isBookkeeping(path fields.Path) bool {
	id := fields.IDOf(path)
	return diff.IsPlumbing(id) || slices.ContainsFunc(id.Ancestors(), diff.IsPlumbing) || notes.MatchString(path.String())
}

// between lists the fields that differ between two versions of an object. A list item that has come or gone is one field.
func between(before, after map[string]any, shape fields.Shape) (changed []field) {
	was, now := fields.Flatten(before, shape, diff.IsPlumbing), fields.Flatten(after, shape, diff.IsPlumbing)
	listed := map[fields.ID]bool{}
	for _, leaf := range slices.Concat(now.Leaves, was.Leaves) {
		path := leaf.Path
		for depth, element := range leaf.Path {
			if item := leaf.Path[:depth+1]; (element.Key != nil || item.Equals(automatedPath)) && fields.Has(before, item) != fields.Has(after, item) {
				path = item
				break
			}
		}
		from, _ := fields.Get(before, path)
		to, _ := fields.Get(after, path)
		// A section that has gained or lost its entries is told by those.
		section := len(path) == len(leaf.Path) && leaf.Empty() && was.Node(leaf.ID) != nil && now.Node(leaf.ID) != nil && (was.Leaf(leaf.ID) == nil || now.Leaf(leaf.ID) == nil)
		tidied := leaf.Empty() && to == nil && len(path) == len(leaf.Path) && droppedIfEmpty.MatchString(path.String())
		if id := fields.IDOf(path); !listed[id] && !section && !tidied && !fields.Equal(from, to) && !isBookkeeping(path) {
			listed[id], changed = true, append(changed, field{path, known(from), known(to)})
		}
	}
	return changed
}

// Mask hides the secrets in an object's fields. Its zero value hides those of a Secret.
type Mask struct {
	// Stencil hides values by their place, and Texts wherever they turn up.
	Stencil mask.Stencil
	Texts   mask.Texts
}

// FieldsBetween lists the fields that differ between two versions of an object, without its status and its controllers' notes.
func FieldsBetween(key cluster.Key, before, after map[string]any, shape fields.Shape, m Mask) []api.ChangedField {
	return m.show(key, between(before, after, shape))
}

func (m Mask) show(key cluster.Key, changed []field) (shown []api.ChangedField) {
	for _, f := range changed {
		hide := func(v value, standIn string) any {
			return m.Stencil.Value(f.path, mask.Value(key, f.path, v.content, standIn), standIn)
		}
		standIn := mask.Desired
		if f.before.content == nil {
			standIn = mask.Live
		}
		before, after := m.Texts.Pair(hide(f.before, mask.Live), hide(f.after, standIn))
		shown = append(shown, api.ChangedField{
			Path: m.Texts.Scrub(f.path.String()), Before: value{before, f.before.known}.spelt(), After: value{after, f.after.known}.spelt(),
		})
	}
	return shown
}

// spelt is the value as api.ChangedField has it.
func (v value) spelt() *string {
	switch content, isText := v.content.(string); {
	case !v.known:
		return nil
	case v.content == nil, isText && content != "":
		return &content
	}
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(v.content)
	return new(string(encoded))
}
