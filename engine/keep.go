package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Keep writes live changes back to the source: to a folder in place, and to Git as a commit on a new branch.
type Keep struct {
	App AppID
	// Object, when set, is the only one whose changes are kept.
	Object *ObjectID
	// Paths are the fields to keep. None means all that were changed by hand.
	Paths []string
	// Branch must be new. It and Message have defaults.
	Branch, Message string
	Push            bool

	// given replaces the choice of fields, for a change that no live field holds.
	given []sources.Change
}

// SafeToResume reports whether the app is held although the cluster matches its source, so that ending the hold reverts nothing.
func (a *App) SafeToResume() bool {
	held := a.Pause != nil || a.SelfHealOff != nil || slices.ContainsFunc(a.Resources, func(r *Resource) bool { return r.Pause != nil })
	return held && a.Sync == Synced && !a.SourceStale
}

func (k Keep) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, k.App)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	d, problem := a.desired, a.unusable()
	a.mu.Unlock()
	if problem != nil {
		return nil, problem
	}
	preview := &Preview{App: a.id, Title: "Keep changes to " + a.id.Name + " in its source"}
	changes, refused, err := k.choose(a, preview)
	if err != nil {
		return nil, err
	}
	if t := e.attachment(a.id); t != nil && d.unfilled != nil {
		changes = slices.DeleteFunc(slices.Clone(changes), func(change sources.Change) bool {
			reason := variableIn(change, d, t.present().Confidential)
			if reason != "" {
				refused = append(refused, sources.Refusal{Change: change, Reason: reason})
			}
			return reason != ""
		})
	}
	plan, err := e.store.PlanKeep(ctx, d.fetched, changes)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, r := range append(refused, plan.Refused...) {
		reasons = append(reasons, labelOf(r.Change)+" cannot be kept: "+r.Reason)
	}
	var unkept error
	if len(reasons) > 0 {
		unkept = refusal("Edit the source by hand, or ignore the field.", "%s", strings.Join(reasons, "\n"))
		preview.Failure = fault.From(unkept, fault.Apply)
	}
	switch {
	case len(plan.Files) > 0:
	case unkept != nil:
		return nil, unkept
	default:
		return idle(preview, "There is no change by hand that the source lacks."), nil
	}
	k.describe(preview, plan)
	preview.Warnings = append(reasons, a.bystanders(ctx, plan)...)
	if rollback := a.currentBasis().record.Rollback; rollback != nil && rollback.From == d.head {
		preview.Warnings = append(preview.Warnings, fmt.Sprintf("The app is rolled back, and the branch starts at %s. Merging it ends the rollback and brings %s back, so revert that first.",
			text.Revision(rollback.To), text.Revision(rollback.From)))
	}
	preview.effect = d.revision + preview.Text + strings.Join(preview.Warnings, "\n")
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		outcome, err := k.commit(ctx, a, plan)
		return outcome, cmp.Or(err, unkept)
	}
	return preview, nil
}

func labelOf(change sources.Change) string {
	return change.Object.Kind + "/" + change.Object.Name + " " + change.Label
}

// byHand tells a person's change from a controller's, and from a restart's stamp.
func byHand(field diff.Field) bool {
	return field.Fate == diff.Revert || field.Fate == diff.Stay && setByPerson(field) && field.ID != fields.IDOf(restartStamp)
}

func setByPerson(field diff.Field) bool {
	return slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool {
		return strings.HasPrefix(claim.Manager, "kubectl") || strings.HasPrefix(claim.Manager, patchManager)
	})
}

func (k Keep) choose(a *app, preview *Preview) (changes []sources.Change, refused []sources.Refusal, err error) {
	if k.given != nil {
		return k.given, nil, nil
	}
	unmatched, passed := slices.Clone(k.Paths), 0
	for _, v := range a.verdicts() {
		if k.Object != nil && v.key != *k.Object || v.manifest == nil {
			continue
		}
		if v.action == ChangeUnknown && v.problem != nil {
			preview.Notes = append(preview.Notes, kindAndName(v.key)+" cannot be compared, and is left out: "+v.problem.Message)
			continue
		}
		for _, field := range v.result.Fields {
			path := field.Path.String()
			if chosen := slices.Contains(k.Paths, path) || k.Paths == nil && byHand(field); !chosen {
				switch {
				case k.Paths != nil:
				case field.Fate == diff.Stay || field.Fate == diff.Conflict:
					passed++
				case field.Fate == diff.Change && setByPerson(field):
					// Either may be the newer one, as when a field is patched again after it was kept.
					refused = append(refused, sources.Refusal{
						Change: sources.Change{Object: v.manifest.Object, Label: path},
						Reason: "the source has changed it too since the last sync. To overrule the source, choose this field; on the command line, with --field",
					})
				}
				continue
			}
			unmatched = slices.DeleteFunc(unmatched, func(other string) bool { return other == path })
			switch change, err := changeOf(v, field); {
			case err != nil:
				refused = append(refused, sources.Refusal{Change: change, Reason: err.Error()})
			case !slices.ContainsFunc(changes, func(other sources.Change) bool { return other.Object == change.Object && other.Label == change.Label }):
				changes = append(changes, change)
			}
		}
	}
	if len(unmatched) > 0 {
		return nil, nil, refusal("`reconsole diff` lists the fields that do.", "%s does not differ", unmatched[0])
	}
	if passed > 0 {
		preview.Notes = append(preview.Notes, "Left out unless chosen: "+text.Count(passed, "field")+" that a controller or a restart set.")
	}
	return changes, refused, nil
}

// changeOf is the edit of the source that gives a field its live value.
func changeOf(v *verdict, field diff.Field) (sources.Change, error) {
	live, path := v.live.Content(), field.Path
	if value, _ := fields.Get(live, path); field.Live != nil && !fields.Equal(value, field.Live) {
		return sources.Change{Object: v.manifest.Object, Label: path.String()}, errors.New("only the order of its items differs")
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
	return sources.Change{Object: v.manifest.Object, Path: placed(stepsOf(v.manifest, path), path, live), Label: path.String(), Value: value, Remove: !present}, nil
}

// placed gives each keyed item on a path the place that it has in the live object.
func placed(steps []sources.Step, path fields.Path, live map[string]any) []sources.Step {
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
			follower := sources.Step{Keys: map[string]string{}}
			for name := range step.Keys {
				follower.Keys[name] = fmt.Sprint(content[name])
			}
			steps[i].Before = append(steps[i].Before, follower)
		}
	}
	return steps
}

func (k Keep) describe(preview *Preview, plan *sources.KeepPlan) {
	var notes []string
	for _, change := range plan.Kept {
		notes = append(notes, "Keeps "+labelOf(change))
	}
	notes = append(notes, "Rendered again: that matches the cluster, and nothing else changes.")
	var repositories []string
	for _, file := range plan.Files {
		preview.Text += file.Diff
		switch {
		case file.Repository == "":
			notes = append(notes, file.Path+" is edited in place.")
		case !slices.Contains(repositories, file.Repository):
			repositories = append(repositories, file.Repository)
		}
	}
	switch where := strings.Join(repositories, " and "); {
	case where == "" && (k.Push || k.Branch != "" || k.Message != ""):
		notes = append(notes, "The source is a folder, so nothing is committed or pushed.")
	case where == "":
	case k.Push:
		notes = append(notes, "One commit on a new branch, pushed to "+where+".")
	default:
		k.Push = true
		notes = append(notes, "One commit on a new branch of "+where+", on this machine. Nothing is pushed.")
		preview.Offers = []Offer{{"Commit it and push the branch", k}}
	}
	preview.Notes = append(notes, preview.Notes...)
}

// bystanders names the other apps of this process that would render differently.
func (a *app) bystanders(ctx context.Context, plan *sources.KeepPlan) []string {
	var warnings []string
	for _, other := range a.engine.allApps() {
		d := other.currentBasis().desired
		if other == a || d == nil {
			continue
		}
		if affected, err := a.engine.store.Affects(ctx, plan, d.fetched); err != nil {
			warnings = append(warnings, fmt.Sprintf("This may also change the app %s: %v", other.id, err))
		} else if affected {
			warnings = append(warnings, fmt.Sprintf("This also changes the app %s.", other.id))
		}
	}
	return warnings
}

func (k Keep) commit(ctx context.Context, a *app, plan *sources.KeepPlan) (*Outcome, error) {
	result, err := a.engine.store.Keep(ctx, plan, sources.KeepOptions{Branch: k.Branch, Message: k.Message, Push: k.Push})
	var lines []string
	for _, file := range result.Files {
		lines = append(lines, "edited "+file)
	}
	for _, commit := range result.Commits {
		line := fmt.Sprintf("committed %s on the branch %s", text.Revision(commit.Hash), commit.Branch)
		if commit.Pushed {
			lines = append(lines, line+", and pushed it. Merge it; reconsole says when resuming is safe.")
		} else {
			lines = append(lines, line+". Push it with:", commit.PushCommand)
		}
	}
	if len(lines) == 0 {
		return nil, err
	}
	outcome := &Outcome{}
	if len(result.Files) > 0 {
		a.refresh()
		if a.current(ctx) == nil && a.snapshot().SafeToResume() {
			lines = append(lines, "The source has caught up, so resuming is safe.")
			for _, kind := range holdsOf(a.currentBasis().record) {
				label := "Resume " + kind.subject(a.id)
				if kind.selfHealOnly {
					label = "Switch self-heal on"
				}
				outcome.Next = append(outcome.Next, Offer{label, Resume{App: a.id, Object: kind.object, SelfHealOnly: kind.selfHealOnly}})
			}
		}
	}
	outcome.Summary = strings.Join(lines, "\n")
	return outcome, err
}
