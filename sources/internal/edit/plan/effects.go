package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// Effect is something that an edit changes besides the wanted fields. It holds no value, so it is safe to show.
type Effect struct {
	Kind, Name string
	// Field is the path that changes. It is empty for an object that is new, or that goes.
	Field string
	// New says that the object is rendered only after the edit.
	New bool
	// Restarts says that the field is in the template of a workload whose Pods are then replaced.
	Restarts bool

	// relaid marks a text of YAML that says the same as the wanted one.
	relaid bool
	// derived marks what follows from the wanted change whichever edit makes it, such as a checksum or a hashed name.
	derived bool
	// harm says why no yes makes this acceptable.
	harm string
}

const nameField = "metadata.name"

// String completes the sentence "The edit also changes".
func (e Effect) String() string {
	object := e.Kind + "/" + e.Name
	switch {
	case e.New:
		return object + ", which would be new"
	case e.Field == "":
		return object + ", which would go or be renamed"
	case e.relaid:
		return "the layout of " + e.Field + " of " + object + ", which loses any comments"
	case e.Field == nameField:
		return "the name of " + object
	}
	return e.Field + " of " + object
}

// SideEffectError is the refusal of an edit that does make the change.
type SideEffectError struct {
	// edit is the subject of the sentence.
	edit    string
	effects []Effect
	harm    string
}

func (e *SideEffectError) Error() string {
	const most = 3
	var names []string
	for _, effect := range e.effects[:min(len(e.effects), most)] {
		names = append(names, effect.String())
	}
	if len(e.effects) > most {
		names = append(names, fmt.Sprintf("%d more", len(e.effects)-most))
	}
	message := e.edit + " would also change " + strings.Join(names, ", ")
	if e.harm != "" {
		message += "; " + e.harm
	}
	return message
}

// OnlySideEffects reports whether Keep would not have returned an error with Options.SideEffects.
func OnlySideEffects(err error) bool {
	var refusal *SideEffectError
	return errors.As(err, &refusal) && refusal.harm == ""
}

// Effects lists what differs between two inputs' renders, beyond the wanted changes and what is random.
func Effects(ctx context.Context, before, after render.Input, wanted []Change) ([]Effect, error) {
	old, err := baseline(ctx, before)
	if err != nil {
		return nil, err
	}
	changed, err := renderAll(ctx, after)
	if err != nil {
		return nil, err
	}
	changed.followRenames(old)
	return old.effects(changed, wanted), nil
}

// followRenames gives each ConfigMap whose name's last part has changed the ID that it had before, and returns the
// new IDs by the old. That part is a hash of its content, as a generator or a template makes it.
func (r *renderResult) followRenames(before *renderResult) map[string]string {
	stem := func(id string) string { return id[:strings.LastIndex(id, "-")+1] }
	renamed := map[string]string{}
	for _, id := range sortedKeys(r.objects) {
		object := r.objects[id]
		if object.Kind != "ConfigMap" || before.objects[id] != nil || !strings.Contains(object.Name, "-") {
			continue
		}
		for _, old := range sortedKeys(before.objects) {
			if r.objects[old] == nil && stem(old) == stem(id) {
				delete(r.objects, id)
				r.objects[old], renamed[old] = object, id
				break
			}
		}
	}
	return renamed
}

const secretHarm = "a value that feeds a Secret is never written"

// effects lists what differs in another render, beyond the wanted changes.
func (r *renderResult) effects(after *renderResult, wanted []Change) (effects []Effect) {
	newNames := map[string]string{}
	for id, old := range r.objects {
		if changed := after.objects[id]; changed != nil && changed.Name != old.Name {
			newNames[old.Name] = changed.Name
		}
	}
	for _, id := range sortedKeys(r.objects) {
		old, changed := r.objects[id], after.objects[id]
		own := slices.DeleteFunc(slices.Clone(wanted), func(change Change) bool { return change.ID != id })
		if changed == nil {
			effects = append(effects, Effect{Kind: old.Kind, Name: old.Name, harm: "no object is deleted for a field's sake"})
			continue
		}
		if len(own) == 0 && bytes.Equal(old.JSON, changed.JSON) {
			continue
		}
		if old.IsSecret() && old.Unstable && !changed.Unstable {
			// The edit has set what the chart generated, which the comparison below takes for random.
			effects = append(effects, Effect{Kind: old.Kind, Name: old.Name, Field: "data", harm: secretHarm})
		}
		var want, got any = old.Value(), changed.Value()
		for _, change := range own {
			want, _ = change.On(want)
		}
		for _, change := range own {
			want, got = normalized(want, old, change), normalized(got, old, change)
		}
		for _, difference := range edit.Differences(want, got) {
			if r.unstable[id+" "+show(difference.Path)] {
				continue
			}
			effect := effectOn(old, difference.Path)
			value, _ := manifest.Get(want, difference.Path)
			from, _ := value.(string)
			to, _ := difference.Value.(string)
			effect.relaid = sameYAML(from, to)
			effect.derived = effect.relaid || to != "" && newNames[from] == to || checksum.MatchString(from) && checksum.MatchString(to)
			effects = append(effects, effect)
		}
	}
	for _, id := range sortedKeys(after.objects) {
		if added := after.objects[id]; r.objects[id] == nil {
			effect := Effect{Kind: added.Kind, Name: added.Name, New: true}
			if added.IsSecret() {
				effect.harm = secretHarm
			}
			effects = append(effects, effect)
		}
	}
	return effects
}

var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// effectOn says what it means that a field of an object changes.
func effectOn(object *render.Object, path []manifest.Step) Effect {
	effect := Effect{Kind: object.Kind, Name: object.Name, Field: show(path)}
	under := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool {
			return effect.Field == prefix || strings.HasPrefix(effect.Field, prefix+".") || strings.HasPrefix(effect.Field, prefix+"[")
		})
	}
	isWorkload := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Rollout"}, object.Kind)
	effect.Restarts = isWorkload && under("spec.template")
	switch {
	case object.IsSecret() && !under("metadata.labels", "metadata.annotations"):
		effect.harm = secretHarm
	case isWorkload && under("spec.selector", "spec.volumeClaimTemplates"):
		effect.harm = "a workload's selector and claim templates cannot be changed"
	}
	return effect
}
