package remediate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/blame"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	document "github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// choice is the live changes that a Keep is to write to the source.
type choice struct {
	changes []sources.Change
	refused []sources.Refusal
	// notes say what has been left out.
	notes    []string
	warnings []string
}

// changedByHand tells a person's change from a controller's, and from the annotation that a restart sets.
func changedByHand(field diff.Field) bool {
	return field.Fate == diff.Revert || field.Fate == diff.Stay && compare.SetByPerson(field) && field.ID != fields.IDOf(restartedAt)
}

// chooseChanges picks the fields that a Keep names, or else all that were changed by hand.
func chooseChanges(k api.Keep, results []*compare.Result) (c choice, err error) {
	if given := api.GivenChanges(k); given != nil {
		return choice{changes: given}, nil
	}
	var unknown *fault.Error
	unmatched, leftOut := slices.Clone(k.Paths), 0
	for _, r := range results {
		if k.Object != nil && r.Key != *k.Object || r.Manifest == nil {
			continue
		}
		if r.Action == api.ChangeUnknown && r.Problem != nil {
			c.notes = append(c.notes, api.KindAndName(r.Key)+" cannot be compared, and is left out: "+r.Problem.Message)
			unknown = cmp.Or(unknown, r.Problem)
			continue
		}
		if i := slices.IndexFunc(r.Unknown, func(path string) bool { return slices.Contains(k.Paths, path) }); i >= 0 {
			return choice{}, api.Refusal("Change it where it is encrypted, with `sops FILE`.", "%s of %s is sealed, and is never written to a source", r.Unknown[i], api.KindAndName(r.Key))
		}
		if len(r.Unknown) > 0 && k.Paths == nil {
			c.notes = append(c.notes, api.KindAndName(r.Key)+" has "+text.Count(len(r.Unknown), "sealed value")+", which cannot be compared or kept.")
		}
		if r.Action == api.Create && k.Paths == nil {
			c.notes = append(c.notes, api.KindAndName(r.Key)+" is not in the cluster, and stays in the source.")
		}
		for _, field := range r.Diff.Fields {
			switch path := field.Path.String(); {
			case slices.Contains(k.Paths, path), k.Paths == nil && changedByHand(field):
				unmatched = slices.DeleteFunc(unmatched, func(other string) bool { return other == path })
				c.add(r, field)
			case k.Paths != nil:
			case field.Fate == diff.Stay || field.Fate == diff.Conflict:
				leftOut++
			case field.Fate == diff.Change && compare.SetByPerson(field):
				// Both sides have changed, and either may be the newer one. For example, a field is patched again after it was kept.
				c.refused = append(c.refused, sources.Refusal{
					Change: sources.Change{Object: r.Manifest.Object, Label: path},
					Reason: changedInSourceToo,
				})
			}
		}
	}
	// What was looked for and not found may be in the object that could not be compared.
	if unknown != nil && (len(unmatched) > 0 || len(c.changes)+len(c.refused) == 0) {
		return choice{}, unknown
	}
	if len(unmatched) > 0 {
		return choice{}, api.Refusal("`reconsole diff` lists the fields that do.", "%s does not differ", unmatched[0])
	}
	if leftOut > 0 {
		c.notes = append(c.notes, "Left out unless chosen: "+text.Count(leftOut, "field")+" that a controller or a restart set.")
	}
	return c, nil
}

// add skips a change that it has already. Several fields of one list item can come down to the same change.
func (c *choice) add(r *compare.Result, field diff.Field) {
	switch change, err := changeOf(r, field); {
	case err != nil:
		c.refused = append(c.refused, sources.Refusal{Change: change, Reason: err.Error()})
	case !slices.ContainsFunc(c.changes, func(other sources.Change) bool { return other.Object == change.Object && other.Label == change.Label }):
		c.changes = append(c.changes, change)
	}
}

func (c *choice) refuseVariables(d *desired.State, confidential []string) {
	c.refuse(func(change sources.Change) string { return variableIn(change, d, confidential) })
}

// locateVariables refuses the fields that a variable gives, and says which line gives that its value.
func (c *choice) locateVariables(ctx context.Context, app *reconcile.App, d *desired.State) {
	var lines blame.Service
	c.refuse(func(change sources.Change) string {
		reason := filledIn(change, d)
		i := slices.IndexFunc(d.Objects, func(m *desired.Manifest) bool { return m.Object == change.Object })
		if reason == "" || i < 0 {
			return reason
		}
		// Without the line, the variable's name must do.
		if origin, err := lines.Origin(ctx, app, d.Objects[i].Key, change.Label); err == nil && origin.File != "" && !origin.Unset {
			reason += ". Its value comes from " + text.Line(api.BlameLine{Origin: origin}.Place())
		}
		return reason
	})
}

// refuseSecrets keeps a secret that was copied by hand to another field out of the source.
func (c *choice) refuseSecrets(secrets mask.Texts) {
	c.refuse(func(change sources.Change) string {
		if secrets.Stencil().Covers(nil, change.Value) {
			return "it holds a value that the source keeps secret"
		}
		return ""
	})
}

// refuse drops the changes for which it is given a reason.
func (c *choice) refuse(why func(sources.Change) string) {
	c.changes = slices.DeleteFunc(slices.Clone(c.changes), func(change sources.Change) bool {
		reason := why(change)
		if reason != "" {
			c.refused = append(c.refused, sources.Refusal{Change: change, Reason: reason})
		}
		return reason != ""
	})
}

// changeOf is the edit of the source that gives a field its live value.
func changeOf(r *compare.Result, field diff.Field) (sources.Change, error) {
	live, path := r.Live.Content(), field.Path
	if value, _ := fields.Get(live, path); field.Live != nil && !fields.Equal(value, field.Live) {
		return sources.Change{Object: r.Manifest.Object, Label: path.String()}, errors.New("only the order of its items differs")
	}
	for i, element := range path {
		if element.Value != nil { // an item of a set has no place of its own in the source
			path = path[:i]
			break
		}
		if element.Key != nil && !fields.Has(live, path[:i+1]) { // the whole item was removed
			path = path[:i+1]
			break
		}
	}
	value, present := fields.Get(live, path)
	return sources.Change{Object: r.Manifest.Object, Path: withLiveOrder(r.Manifest.Steps(path), path, live), Label: path.String(), Value: value, Remove: !present}, nil
}

// withLiveOrder notes, for each keyed list item on a path, which items follow it in the live object.
// A new item then goes to the same place in the source.
func withLiveOrder(steps []sources.Step, path fields.Path, live map[string]any) []sources.Step {
	for i, step := range steps {
		list, _ := fields.Get(live, path[:i])
		items, _ := list.([]any)
		index := step.IndexIn(items)
		if len(step.Keys) == 0 || index < 0 {
			continue
		}
		steps[i].Placed = diff.OrderMatters(path[:i], items)
		for _, item := range items[index+1:] {
			content, _ := item.(map[string]any)
			later := sources.Step{Keys: map[string]string{}}
			for name := range step.Keys {
				later.Keys[name] = fmt.Sprint(content[name])
			}
			steps[i].Before = append(steps[i].Before, later)
		}
	}
	return steps
}

// shortestSecret is the length from which a Secret's value is looked for in a change. Values such as "true" or "5432" would match almost any.
const shortestSecret = 6

var variableName = regexp.MustCompile(`\$\{([_a-zA-Z]\w*)`)

// filledIn names the variables that give a change's field, or is "" if there are none.
func filledIn(change sources.Change, d *desired.State) string {
	i := slices.Index(d.Rendered.Objects, change.Object)
	if i < 0 {
		return ""
	}
	unfilled, _ := document.Get(d.Unfilled[i].Value(), change.Path)
	if filled, _ := document.Get(change.Object.Value(), change.Path); fields.Equal(unfilled, filled) {
		return ""
	}
	var names []string
	for _, match := range variableName.FindAllStringSubmatch(fmt.Sprint(unfilled), -1) {
		names = append(names, "${"+match[1]+"}")
	}
	slices.Sort(names)
	return "Flux fills it in from " + cmp.Or(strings.Join(slices.Compact(names), " and "), "a variable") + ", and no variable is edited or replaced"
}

// variableIn says why a change cannot go into a source whose variables Flux fills in, or "" if it can.
func variableIn(change sources.Change, d *desired.State, confidential []string) string {
	if reason := filledIn(change, d); reason != "" {
		return reason
	}
	for _, value := range fields.Strings(change.Value) {
		if strings.Contains(value, "${") {
			return "Flux would take the ${ in its value for a variable"
		}
		if slices.ContainsFunc(confidential, func(secret string) bool {
			secret = strings.TrimSpace(secret)
			return len(secret) >= shortestSecret && strings.Contains(value, secret)
		}) {
			return "it holds a value from a Secret of substituteFrom"
		}
	}
	return ""
}
