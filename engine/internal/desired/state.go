package desired

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// State is a render whose objects have been given their keys in one cluster. It is never changed.
type State struct {
	*Render
	ByKey map[cluster.Key]*Manifest
	// Objects and Hooks are in the order in which they are applied.
	Objects, Hooks []*Manifest
	// Copies are the hooks that have an ordinary object's name. That object is applied in their place.
	Copies []*Manifest
	// Unnamed are the objects whose names are sealed, and that the inventory does not tell. Their keys have a * for what is unknown.
	Unnamed []*Manifest
	// HookDigests is what the record stores of the hooks once a sync has succeeded.
	HookDigests map[string]string
	// Unmanaged has the keys of all hooks, also those that never run. They are never pruned.
	Unmanaged map[cluster.Key]bool
	// CRDs has the kinds that the app itself defines, each with its CustomResourceDefinition.
	CRDs map[schema.GroupKind]cluster.Key
	// Scaled maps the targets of the app's own autoscalers to those autoscalers' names.
	Scaled    map[cluster.Key]string
	HookNotes []string
	Warnings  []string
	// GuessedScope says that some kind was not served, or that a name is sealed. So the keys must be worked out again later.
	GuessedScope bool
}

// Scope is what it takes to give objects their keys.
type Scope struct {
	App api.AppID
	// Namespaced says whether a kind's objects have a namespace. known is false for a kind that is not served.
	Namespaced func(context.Context, schema.GroupKind) (namespaced, known bool, err error)
	Inventory  map[cluster.Key]record.Item
}

// Resolve gives each rendered object its key, reads its annotations and sorts the objects for applying.
func Resolve(ctx context.Context, r *Render, scope Scope) (*State, error) {
	d := &State{
		Render: r, ByKey: map[cluster.Key]*Manifest{}, Unmanaged: map[cluster.Key]bool{},
		CRDs: map[schema.GroupKind]cluster.Key{}, Scaled: map[cluster.Key]string{},
	}
	ownKinds := d.readCRDs()
	var sealed []*Manifest
	for _, object := range slices.Concat(r.Rendered.Objects, r.upgradeHooks()) {
		if r.isChild(object) {
			continue
		}
		key, err := d.keyOf(ctx, object, ownKinds, scope)
		if err != nil {
			return nil, err
		}
		if m := (&Manifest{Object: object, Key: key}); m.nameIsSealed() && AnnotationsOf(m.JSON).Hook() == nil {
			sealed = append(sealed, m)
		} else if err := d.add(m); err != nil {
			return nil, m.blame(err)
		}
	}
	for _, m := range d.identify(sealed, scope.Inventory) {
		if err := d.add(m); err != nil {
			return nil, m.blame(err)
		}
	}
	if own := api.RecordKey(scope.App); d.ByKey[own] != nil {
		return nil, fault.New(fault.Diff, fault.Render, "Remove it from the source.", "the source holds %s, which is the app's own record", own)
	}
	d.moveAheadOfUsers()
	if err := d.separateCopies(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(d.Objects, applyOrder)
	slices.SortStableFunc(d.Hooks, applyOrder)
	d.digestHooks(scope.App)
	return d, nil
}

func (m *Manifest) blame(err error) error {
	problem := *fault.From(err, fault.Diff)
	problem.Object = m.DisplayKey().String()
	return problem.At(m.File, m.Line)
}

// Update is Resolve for an app that has an earlier state, which may be nil. It keeps the earlier manifests where it can,
// so that results which rest on them stay valid. changed is false if the app still has the same render and keys.
func Update(ctx context.Context, earlier *State, r *Render, scope Scope) (next *State, changed bool, err error) {
	switch {
	case r == nil:
		return nil, earlier != nil, nil
	case earlier == nil:
		next, err = Resolve(ctx, r, scope)
		return next, true, err
	case earlier.GuessedScope:
	case earlier.Render == r:
		return earlier, false, nil
	case earlier.Definition == r.Definition && slices.Equal(earlier.Rendered.Objects, r.Rendered.Objects) && earlier.Rendered.Upgrade == r.Rendered.Upgrade:
		// Most commits to a shared repository change nothing in most of its apps.
		same := *earlier
		same.Render = r
		return &same, true, nil
	}
	if next, err = Resolve(ctx, r, scope); err != nil || earlier.Render != r || !sameKeys(next, earlier) {
		return next, true, err
	}
	same := *earlier
	same.GuessedScope = next.GuessedScope
	return &same, false, nil
}

func sameKeys(a, b *State) bool {
	sameKey := func(x, y *Manifest) bool { return x.Key == y.Key }
	return slices.EqualFunc(a.Objects, b.Objects, sameKey) && slices.EqualFunc(a.Hooks, b.Hooks, sameKey)
}

// Manifest returns the source's version of an object. It is nil if the source lacks it, or d is nil.
func (d *State) Manifest(key cluster.Key) *Manifest {
	if d == nil {
		return nil
	}
	return d.ByKey[key]
}

// MatchesInventory reports whether these are exactly the manifests that the record says were applied.
func (d *State) MatchesInventory(r *record.Record) bool {
	for key, item := range r.Inventory {
		if d.ByKey[key] == nil && !item.Retired {
			return false
		}
	}
	return !slices.ContainsFunc(d.Objects, func(m *Manifest) bool { return !m.Unstable && r.Inventory[m.Key].Digest != m.Digest })
}

// readCRDs notes the kinds that the app itself defines, and returns which of them have a namespace.
func (d *State) readCRDs() map[schema.GroupKind]bool {
	namespaced := map[schema.GroupKind]bool{}
	for _, object := range d.Rendered.Objects {
		var crd struct {
			Spec struct {
				Group, Scope string
				Names        struct{ Kind string }
			}
		}
		if kindOf(object).GroupKind() == kinds.CRD && json.Unmarshal(object.JSON, &crd) == nil {
			kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
			d.CRDs[kind], namespaced[kind] = kinds.Key(kinds.CRD, "", object.Name), crd.Spec.Scope != "Cluster"
		}
	}
	return namespaced
}

func (d *State) keyOf(ctx context.Context, object *sources.Object, ownKinds map[schema.GroupKind]bool, scope Scope) (key cluster.Key, err error) {
	kind := kindOf(object).GroupKind()
	key = kinds.Key(kind, "", object.Name)
	namespaced, known := ownKinds[kind]
	if !known {
		if namespaced, known, err = scope.Namespaced(ctx, kind); err != nil {
			return key, err
		}
	}
	if !known {
		// A guess must agree with the inventory, or the object would look as if it had left the source.
		_, clusterScoped := scope.Inventory[key]
		namespaced, d.GuessedScope = !clusterScoped, true
	}
	if namespaced {
		key.Namespace = cmp.Or(object.Namespace, d.Namespace, scope.App.Namespace)
	}
	return key, nil
}

func (d *State) add(m *Manifest) (err error) {
	var annotations Annotations
	if !d.NoHooks {
		annotations = AnnotationsOf(m.JSON)
	}
	if d.Definition.Bare && !d.followHelm(m.Object, annotations) {
		d.Unmanaged[m.Key] = true
		return nil
	}
	var warnings []string
	m.Options, warnings = annotations.Options(d.Definition.Options)
	for _, warning := range warnings {
		d.Warnings = append(d.Warnings, m.Key.String()+": "+warning)
	}
	if m.Wave, err = annotations.Wave(); err != nil && d.LaxWaves {
		d.Warnings = append(d.Warnings, m.Key.String()+": "+err.Error())
	} else if err != nil {
		return err
	}
	if m.Hook = annotations.Hook(); m.Hook != nil {
		d.addHook(m)
		return nil
	}
	if m.Name == "" {
		return fault.New(fault.Diff, fault.Render, "Give it a name, or make it a hook.", "only a hook may have generateName in place of a name")
	}
	if first := d.ByKey[m.Key]; first != nil {
		if first.Source == m.Source {
			return fault.New(fault.Diff, fault.Render, "Remove one of the two.", "it is also declared at %s:%d", first.File, first.Line)
		}
		d.Objects = slices.DeleteFunc(d.Objects, func(other *Manifest) bool { return other == first })
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s is in two sources; the last one wins", m.Key))
	}
	if m.Key.GroupKind() == kinds.Autoscaler {
		d.Scaled[kinds.ScaleTarget(m.JSON, m.Key.Namespace)] = m.Name
	}
	m.Digest = inventoryDigest(m) + ciphertextMark(m)
	d.ByKey[m.Key], d.Objects = m, append(d.Objects, m)
	return nil
}

func (d *State) addHook(m *Manifest) {
	d.Unmanaged[m.Key] = true
	name := m.DisplayKey().String()
	for _, event := range m.Hook.Events {
		if !supported(event) && event != "Skip" {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s: the hook %s is not supported, and never runs", name, event))
		}
	}
	d.HookNotes = append(d.HookNotes, fmt.Sprintf("%s (%s)", name, strings.Join(m.Hook.Events, ", ")))
	if slices.ContainsFunc(m.Hook.Events, supported) && !slices.Contains(m.Hook.Events, "Skip") {
		d.Hooks = append(d.Hooks, m)
	}
}
