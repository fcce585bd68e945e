// Package blame leads the fields of an app's objects back to their lines: in its source, and on through the apps that
// declare it. It joins that with who owns the live fields, and with the values that they have had.
//
// It must not write anything, know which driver an app has, or let a secret value out.
package blame

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// remembered is for how long an app's parents are taken to be as they were read. A cursor asks about many fields in a row.
const remembered = time.Minute

// Service answers one question at a time, so that renders never pile up. Its zero value is ready for use.
type Service struct {
	prepare sync.Once
	turn    chan struct{}
	// last belongs to whoever has the turn.
	last *reading
}

// subject is one object of an app, as its source has it.
type subject struct {
	app   *reconcile.App
	state *desired.State
	*desired.Manifest
}

func subjectOf(app *reconcile.App, key cluster.Key) (subject, error) {
	state := app.State()
	if state.Desired == nil {
		if problem := cmp.Or(state.Unusable, app.View().NotCompared); problem != nil {
			return subject{}, problem
		}
		return subject{}, fault.New(fault.Read, fault.NotFound, "Try again in a moment.", "the source of %s has not been read", app.ID())
	}
	m := state.Desired.Manifest(key)
	if i := slices.IndexFunc(state.Desired.Hooks, func(hook *desired.Manifest) bool { return hook.Key == key }); m == nil && i >= 0 {
		m = state.Desired.Hooks[i]
	}
	if m == nil {
		return subject{}, fault.New(fault.Read, fault.NotFound, "`reconsole render` prints what it has.", "the source of %s does not have %s", app.ID(), key)
	}
	return subject{app, state.Desired, m}, nil
}

// Origin gives the deciding line of one field, or with an empty path the object's own line.
func (s *Service) Origin(ctx context.Context, app *reconcile.App, key cluster.Key, spelt string) (api.Origin, error) {
	of, err := subjectOf(app, key)
	if err != nil {
		return api.Origin{}, err
	}
	path, _ := app.Result(key).FindPath(spelt)
	if path == nil && spelt != "" {
		// No manager owns a field that the server has filled in.
		picked, _ := pick(leavesOf(key, of.Content(), shapeOf(ctx, of)), spelt)
		if len(picked) == 1 {
			path = picked[0].path
		}
	}
	found, err := s.deciding(ctx, of, path)
	found.Unset = found.Unset || path == nil && spelt != ""
	return found.Origin, err
}

// maxAhead bounds the fields that are traced before they are asked for.
const maxAhead = 16

// deciding gives one field's deciding line. If the field differs, it traces the object's other differences with it: a diff
// will ask for those next, and they share most of the renders.
func (s *Service) deciding(ctx context.Context, of subject, path fields.Path) (found line, err error) {
	err = s.inTurn(ctx, of, func(r *reading) error {
		result := of.app.Result(of.Key)
		id := func(path fields.Path) decision {
			live, _ := liveValue(of.app, of.Key, path)
			return decision{of.Key, fields.IDOf(path), spell(live)}
		}
		asked, known := id(path), false
		if found, known = r.decided[asked]; known {
			return nil
		}
		paths := []fields.Path{path}
		if _, differs := liveValue(of.app, of.Key, path); differs && result != nil {
			for _, field := range result.Diff.Fields {
				if _, known := r.decided[id(field.Path)]; !known && len(paths) < maxAhead && !field.Path.Equals(path) && field.Fate != diff.Stay {
					paths = append(paths, field.Path)
				}
			}
		}
		all, err := r.trace(ctx, of, paths, false)
		for i, one := range all {
			r.decided[id(paths[i])] = one.Lines[0]
		}
		if err == nil {
			found = all[0].Lines[0]
		}
		return err
	})
	return found, err
}

// Fields is Engine.Blame.
func (s *Service) Fields(ctx context.Context, app *reconcile.App, key cluster.Key, spelt string) (*api.Blame, error) {
	blame, hide := &api.Blame{Object: key}, hiderOf(app, key)
	ownership, notLive := inspect.Owners(ctx, app.Destination().Cache, key, hide.stencil)
	of, noSource := subjectOf(app, key)
	var leaves []leaf
	switch {
	case noSource != nil && notLive != nil:
		return nil, noSource
	case noSource != nil:
		blame.Gaps = []string{sentence("No line is known", noSource)}
	default:
		leaves = leavesOf(key, of.Content(), shapeOf(ctx, of))
	}
	if notLive != nil {
		blame.Gaps = append(blame.Gaps, sentence("The live values are not known", notLive))
	}
	picked, err := pick(withLive(leaves, ownership), spelt)
	if err != nil {
		return nil, err
	}
	var paths []fields.Path
	for _, l := range picked {
		if l.inSource {
			paths = append(paths, l.path)
		}
	}
	var found []traced
	if len(paths) > 0 {
		err := s.inTurn(ctx, of, func(r *reading) (err error) {
			found, err = r.trace(ctx, of, paths, true)
			return err
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			blame.Gaps = append(blame.Gaps, hide.texts.Scrub(sentence("No line is known", err)))
		}
	}
	for _, l := range picked {
		field := l.liveField()
		if l.inSource {
			var lines traced
			if len(found) > 0 {
				lines, found = found[0], found[1:]
			}
			_, field.Differs = liveValue(app, key, l.path)
			hide.fill(&field, l, lines)
		}
		field.Path = hide.texts.Scrub(field.Path)
		blame.Fields = append(blame.Fields, field)
	}
	return blame, nil
}

// WithoutApp is Engine.Blame for an object that has only its managers to tell of it.
func WithoutApp(ctx context.Context, cache *clustercache.Cache, key cluster.Key, secrets mask.Stencil, spelt string) (*api.Blame, error) {
	ownership, err := inspect.Owners(ctx, cache, key, secrets)
	if err != nil {
		return nil, err
	}
	picked, err := pick(withLive(nil, ownership), spelt)
	blame := &api.Blame{Object: key, Gaps: []string{"No line is known: no app that you can read has this object."}}
	for _, l := range picked {
		blame.Fields = append(blame.Fields, l.liveField())
	}
	return blame, err
}

func sentence(what string, cause error) string {
	return what + ": " + fault.From(cause, fault.Read).Message + "."
}

// shapeOf is zero if the cluster does not tell. A list is then one field.
func shapeOf(ctx context.Context, of subject) (shape fields.Shape) {
	if served, err := of.app.Destination().Client.Type(ctx, of.GroupVersionKind()); err == nil {
		shape, _ = of.app.Destination().Shape(ctx, served)
	}
	return shape
}

// liveValue gives a field's live value if the diff has found it to differ. That value is not masked.
func liveValue(app *reconcile.App, key cluster.Key, path fields.Path) (live any, differs bool) {
	r := app.Result(key)
	if r == nil || r.Live == nil || path == nil {
		return nil, false
	}
	id := fields.IDOf(path)
	for _, field := range r.Diff.Fields {
		if other := fields.IDOf(field.Path); id.Under(other) || other.Under(id) {
			live, _ = fields.Get(r.Live.Content(), path)
			return live, true
		}
	}
	return nil, false
}

// inTurn runs work with a reading of the app's sources and parents.
func (s *Service) inTurn(ctx context.Context, of subject, work func(*reading) error) error {
	s.prepare.Do(func() { s.turn = make(chan struct{}, 1) })
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.last == nil || s.last.render != of.state.Render || time.Since(s.last.at) > remembered {
		if applied := of.state.Applied; applied != "" {
			return fault.New(fault.Read, fault.NotFound, "`reconsole values` shows the values of a Helm release.", "%s is compared with %s, and not with a source", of.app.ID(), applied)
		}
		fetched, err := declared.Fetch(ctx, of.app, of.state)
		if err != nil {
			return err
		}
		s.last = newReading(of, fetched)
	}
	err := work(s.last)
	if ctx.Err() != nil {
		// What has failed only for that must not be remembered.
		s.last = nil
	}
	return cmp.Or(ctx.Err(), err)
}

func (r *reading) trace(ctx context.Context, of subject, paths []fields.Path, whole bool) ([]traced, error) {
	at := level{app: declared.Of(of.app), fetched: r.fetched, object: of.Object}
	if i := slices.Index(of.state.Rendered.Objects, of.Object); i >= 0 && i < len(of.state.Unfilled) {
		at.object = of.state.Unfilled[i]
	}
	if at.unfilled = !bytes.Equal(at.object.JSON, of.JSON); len(of.state.Fetched.Revisions) == 0 {
		at.object = r.inChart(ctx, at.object)
	}
	asked := make([]sources.BlameField, len(paths))
	for i, path := range paths {
		asked[i].Path = of.Steps(path)
		if !at.unfilled {
			asked[i].Live, _ = liveValue(of.app, of.Key, path)
		} else if location, has := fields.Location(of.Content(), path); has {
			// A variable may be part of an item's name.
			for n, step := range location {
				if index, isItem := step.(int); isItem {
					asked[i].Path[n] = sources.Step{Index: index}
				}
			}
		}
	}
	return tracer{r, whole, map[string]*traced{}}.trace(ctx, at, asked)
}

// hider masks what is said of one object.
type hider struct {
	key     cluster.Key
	stencil mask.Stencil
	texts   mask.Texts
}

func hiderOf(app *reconcile.App, key cluster.Key) hider {
	h := hider{key, reconcile.StencilOf(app, key), reconcile.SecretsOf(app)}
	if of, err := subjectOf(app, key); err == nil {
		h.stencil = h.stencil.And(mask.Of(of.Object))
	}
	return h
}

func (h hider) value(l leaf, standIn string) any {
	return mask.Value(h.key, l.path, h.stencil.Value(l.path, l.value, standIn), standIn)
}

func (h hider) covers(l leaf) bool { return !fields.Equal(h.value(l, mask.Live), l.value) }

// text masks a value that a field has had, or that a line gives it.
func (h hider) text(l leaf, value string) string {
	if value != "" && h.covers(l) {
		return mask.Live
	}
	return h.texts.Scrub(value)
}

func (h hider) fill(field *api.BlamedField, l leaf, found traced) {
	if field.Value = h.value(l, mask.Live); field.Differs {
		field.Value = h.value(l, mask.Desired)
	}
	shown := func(lines []line) (all []api.BlameLine) {
		for _, at := range lines {
			all = append(all, api.BlameLine{
				Origin: at.Origin, Repository: at.Repository, Key: h.texts.Scrub(at.Key), Value: h.text(l, at.Value), PartlyOverridden: at.PartlyOverridden, Text: at.Text,
			})
		}
		return all
	}
	field.Lines, field.Overrides = shown(found.Lines), shown(found.Overrides)
	for _, note := range found.Notes {
		field.Notes = append(field.Notes, h.texts.Scrub(note))
	}
}
