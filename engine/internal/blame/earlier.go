package blame

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// How far back each kind of history is read. A commit takes two renders, and a release two downloads.
const (
	maxCommits  = 30
	maxVersions = 10
	patience    = 15 * time.Second
)

// Effects gives what one of an app's commits changes in its rendered objects.
type Effects func(ctx context.Context, app *reconcile.App, commit string) ([]api.ChangedObject, error)

// past collects the changes of one field.
type past struct {
	subject
	api.EarlierValues
	field    leaf
	shape    fields.Shape
	hide     hider
	deadline time.Time
}

// Earlier is Engine.EarlierValues.
func (s *Service) Earlier(ctx context.Context, app *reconcile.App, key cluster.Key, spelt string, effects Effects) (*api.EarlierValues, error) {
	of, err := subjectOf(app, key)
	if err != nil {
		return nil, err
	}
	p := &past{subject: of, shape: shapeOf(ctx, of), hide: hiderOf(app, key), deadline: time.Now().Add(patience)}
	// The source may have had a field that it lacks now.
	p.field = leaf{whole: spelt}
	if picked, _ := pick(leavesOf(key, of.Content(), p.shape), spelt); len(picked) == 1 {
		p.field = picked[0]
	}
	released := p.inReleases(ctx)
	if !released {
		p.inChartVersions(ctx)
	}
	if of.state.Applied == "" && len(of.state.Fetched.Revisions) > 0 {
		p.inCommits(ctx, effects)
	}
	if p.field.inSource {
		if found, err := s.deciding(ctx, of, p.field.path); err == nil && found.defined != nil {
			p.inDefinition(ctx, found)
		}
	}
	slices.SortStableFunc(p.Changes, func(a, b api.ValueChange) int { return b.Time.Compare(a.Time) })
	return &p.EarlierValues, ctx.Err()
}

func (p *past) gap(sentence string) {
	if sentence = p.hide.texts.Scrub(sentence); !slices.Contains(p.Gaps, sentence) {
		p.Gaps = append(p.Gaps, sentence)
	}
}

// stops reports whether to look at no more of something, and says so among the gaps.
func (p *past) stops(ctx context.Context, done, most int, noun string) bool {
	if done < most && ctx.Err() == nil && time.Now().Before(p.deadline) {
		return false
	}
	p.gap(fmt.Sprintf("The search stopped after %s.", text.Count(done, noun)))
	return true
}

// note adds a change, if the changed fields have this one.
func (p *past) note(change api.ValueChange, changed []api.ChangedField) {
	for _, field := range changed {
		if field.Path != p.field.whole && (!p.Key.Is("", "Secret") || strings.Replace(field.Path, ".stringData.", ".data.", 1) != p.field.whole) {
			continue
		}
		// A field that is secret now may have been so before, without that being known of the revision.
		hidden := func(value *string) *string {
			if value == nil || *value == mask.Desired {
				return value
			}
			return new(p.hide.text(p.field, *value))
		}
		change.Before, change.After = hidden(field.Before), hidden(field.After)
		p.Changes = append(p.Changes, change)
	}
}

// noteAmong is note for the objects that a release or a chart's version has changed.
func (p *past) noteAmong(change api.ValueChange, objects []desired.Versions) {
	var all []api.ChangedObject
	for _, object := range objects {
		all = append(all, api.ChangedObject{ID: object.Key, Action: object.Action()})
	}
	for _, object := range objects {
		if object.Key == p.Key && object.Action() == api.Update {
			p.note(change, changes.FieldsBetween(p.Key, object.Before, object.After, p.shape, changes.Mask{Stencil: p.hide.stencil, Texts: p.hide.texts}))
		} else if object.Key == p.Key && object.Action() == api.Create {
			p.noteRename(change, all)
		}
	}
}

func (p *past) inCommits(ctx context.Context, effects Effects) {
	own, gaps := reconcile.TrailOf(p.app).Commits(ctx, time.Time{})
	for _, gap := range gaps {
		p.gap(gap)
	}
	for i, commit := range own {
		if p.stops(ctx, i, maxCommits, "commit") {
			return
		}
		objects, err := effects(ctx, p.app, commit.Hash)
		if err != nil {
			p.gap(sentence("A commit is left out", err))
		}
		change := api.ValueChange{Time: commit.Time, Commit: &commit.Commit}
		for _, object := range objects {
			if !p.isVersion(object.ID) {
				continue
			}
			if object.Action == api.Create {
				was := slices.IndexFunc(objects, func(o api.ChangedObject) bool { return o.Action == api.Prune && p.isVersion(o.ID) })
				if was < 0 {
					p.noteRename(change, objects)
				} else if object.Fields, err = commits.AcrossRename(ctx, p.app, commit, objects[was].ID, object.ID); err != nil {
					p.gap(sentence("A commit is left out", err))
				}
			}
			p.note(change, object.Fields)
		}
	}
}

// inReleases reports whether Helm installs the app.
func (p *past) inReleases(ctx context.Context) bool {
	released, is := p.app.Controls().(actions.Released)
	if is {
		_, is = released.StoredRelease()
	}
	if !is {
		return false
	}
	history, err := actions.History(ctx, p.app)
	for i := 0; err == nil && i+1 < len(history) && !p.stops(ctx, i, maxVersions, "release"); i++ {
		if entry := history[i]; entry.Release == history[i+1].Release+1 {
			var step actions.ReleaseStep
			step, err = actions.StepTo(ctx, p.app, entry.Release, true)
			p.noteAmong(api.ValueChange{Time: entry.Time, Release: entry.Release, ChartVersion: step.ChartVersion}, step.Objects)
		}
	}
	if err != nil {
		p.gap(sentence("Helm's releases cannot be read", err))
	}
	return true
}

// inChartVersions renders the versions that the app has synced with today's values, so that only the chart differs.
func (p *past) inChartVersions(ctx context.Context) {
	if all := p.state.Definition.Sources; p.Source >= len(all) || all[p.Source].Chart == "" {
		return
	}
	versionOf := func(revision string) string {
		revisions := desired.Revisions(revision)
		return revisions[min(p.Source, len(revisions)-1)]
	}
	// newer is the version after the entry at hand, and the time of its first sync.
	newer, state, done := api.ValueChange{ChartVersion: versionOf(p.state.Revision), Time: time.Now()}, p.state, 0
	for _, entry := range slices.Backward(p.app.State().Record.History) {
		version := versionOf(entry.Revision)
		if version != newer.ChartVersion && version != "" {
			if p.stops(ctx, done, maxVersions, "chart version") {
				return
			}
			rendered, err := sources.RenderChartVersion(ctx, reconcile.TrailOf(p.app), p.Source, version)
			var older *desired.State
			if err == nil {
				older, err = reconcile.StateOf(ctx, p.app, rendered)
			}
			if err != nil {
				p.gap(sentence("Version "+version+" of the chart, and those before it, are left out", err))
				return
			}
			if m := older.Manifest(p.Key); m == nil || !m.Unstable || !p.Generates(p.field.value) {
				p.noteAmong(newer, desired.Changed(older, state))
			}
			newer.ChartVersion, state, done = version, older, done+1
		}
		newer.Time = entry.Time
	}
}

// inDefinition follows a value that stands in the app's definition through the commits of its parent's file.
func (p *past) inDefinition(ctx context.Context, deciding line) {
	field := deciding.defined
	if deciding.Value == "" || deciding.Commit == nil {
		return
	}
	trail := sources.TrailOf(p.app.Loop().Sources, field.Fetched)
	valueAt := func(commit sources.OwnCommit, revision string) (*string, error) {
		rendered, err := trail.Render(ctx, commit, revision)
		if err != nil {
			return nil, err
		}
		for _, object := range rendered.Objects {
			if now := field.Object; object.Kind == now.Kind && object.Namespace == now.Namespace && lastingName(object.Kind, object.Name) == lastingName(now.Kind, now.Name) {
				value, _ := embedded.Get(mask.Of(object).Object(object.Value()), field.path)
				return new(spell(value)), nil
			}
		}
		return nil, nil
	}
	own, _ := trail.Commits(ctx, time.Time{})
	own = slices.DeleteFunc(own, func(commit sources.OwnCommit) bool {
		return !slices.ContainsFunc(commit.Files, func(name string) bool {
			return name == deciding.File || strings.HasSuffix(filepath.ToSlash(deciding.LocalPath), "/"+name)
		})
	})
	for i, commit := range own {
		if p.stops(ctx, i, maxCommits, "commit") {
			return
		}
		change := api.ValueChange{Time: commit.Time, Commit: &commit.Commit, Key: deciding.Key}
		var err error
		if change.After, err = valueAt(commit, commit.Hash); err == nil {
			change.Before, err = valueAt(commit, commit.Parent)
		}
		if err != nil {
			p.gap(sentence("A commit of "+field.Parent.Name()+" is left out", err))
		} else if change.Before != nil && change.After != nil && *change.Before != *change.After {
			if change.Before, change.After = new(p.hide.text(p.field, *change.Before)), new(p.hide.text(p.field, *change.After)); *change.After == mask.Live {
				change.After = new(mask.Desired)
			}
			p.Changes = append(p.Changes, change)
		}
	}
}

// spell writes a value as api.ChangedField has it.
func spell(value any) string {
	if written, isText := value.(string); isText || value == nil {
		return written
	}
	encoded, _ := json.Marshal(value) // It came from JSON.
	return string(encoded)
}
