// Package desired is the read phase. It turns an app's sources into keyed
// manifests, in the order in which they are applied.
//
// It needs no cluster: what it must know of one comes in through sources.Cluster
// and Scope. It must not write anything, or keep state from one call to the next.
package desired

import (
	"context"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// revisionJoiner separates the revisions of an app that has several sources.
const revisionJoiner = ","

// Revisions splits an app's revision into one for each source.
func Revisions(revision string) []string { return strings.Split(revision, revisionJoiner) }

// Render is an app's sources, rendered at one revision. It is never changed once a driver has returned it.
type Render struct {
	Definition *definition.App
	Fetched    *sources.Fetched
	Rendered   *sources.Rendered
	Revision   string
	// Head is the source's newest revision. It differs from Revision while the app is rolled back.
	Head string
	// Lookups is set if the render asked the cluster anything.
	Lookups *Lookups
	// Applied is set if the objects are not the source's, but those that were last applied. It names them, as in "Helm's release 3".
	Applied string

	// The fields below are set by a driver's post-renderer.

	// Namespace, when set, is that of the objects that name none.
	Namespace string
	// NoChildren says that Applications are objects like any other, and no child apps.
	NoChildren bool
	// NoHooks says that the annotations of hooks, waves and sync options mean nothing.
	NoHooks bool
	// LaxWaves says that a sync wave which is no number is only a warning, as Argo CD skips it.
	LaxWaves bool
	// Unfilled are the objects as they were before a controller's variables were filled in, if it has any.
	Unfilled []*sources.Object
}

// Is reports whether a stored revision is this one. It may have been stored by an earlier release.
func (r *Render) Is(revision string) bool {
	former := r.Rendered.FormerRevisions
	return revision == r.Revision || former != nil && revision == strings.Join(former, revisionJoiner)
}

// Reader fetches and renders.
type Reader struct {
	Store *sources.Store
	// Ran, if set, is told of each fetch, and of each render that fails.
	Ran func(phase fault.Phase, began time.Time, problem *fault.Error)
}

// Read renders the newest revision. While a rollback is in force, it renders the rollback's revision instead.
func (r Reader) Read(ctx context.Context, def *definition.App, request sources.Request, rollback *record.Rollback) (*Render, error) {
	if err := CheckComplete(def); err != nil {
		return nil, err
	}
	began, lookups := time.Now(), recordLookups(&request)
	fetched, err := r.Store.Fetch(ctx, request)
	head := ""
	if err == nil {
		if head = strings.Join(fetched.Revisions, revisionJoiner); rollback != nil && rollback.From == head {
			fetched, err = r.fetchEarlier(ctx, request, rollback.To)
		}
	}
	if err != nil {
		r.ran(fault.Read, began, fault.From(err, fault.Read))
		return nil, err
	}
	r.ran(fault.Read, began, fetched.Stale)
	return r.render(ctx, def, fetched, head, lookups)
}

// Head asks the source's server for its newest revision, past any cache. It renders nothing, so it works when that revision is broken.
func (r Reader) Head(ctx context.Context, request sources.Request) (string, error) {
	r.Store.Refresh(request)
	fetched, err := r.Store.Fetch(ctx, request)
	if err != nil {
		return "", err
	}
	return strings.Join(fetched.Revisions, revisionJoiner), nil
}

// ReadEarlier renders a revision of the tracked history. head is what Head has returned.
func (r Reader) ReadEarlier(ctx context.Context, def *definition.App, request sources.Request, revision, head string) (*Render, error) {
	lookups := recordLookups(&request)
	fetched, err := r.fetchEarlier(ctx, request, revision)
	if err != nil {
		return nil, err
	}
	return r.render(ctx, def, fetched, head, lookups)
}

// fetchEarlier refuses a revision outside the tracked history.
// Anyone who can edit the app's record could otherwise have any commit deployed.
func (r Reader) fetchEarlier(ctx context.Context, request sources.Request, revision string) (*sources.Fetched, error) {
	pins := Revisions(revision)
	if len(pins) > len(request.Sources) {
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole history` lists the revisions.", "%s names more revisions than the app has sources", revision)
	}
	pins = append(pins, make([]string, len(request.Sources)-len(pins))...)
	for i, pin := range pins {
		var err error
		if pin != "" {
			if pins[i], err = r.Store.InHistory(ctx, request, i, pin); err != nil {
				return nil, err
			}
		}
	}
	request.Pins = pins
	return r.Store.Fetch(ctx, request)
}

func (r Reader) render(ctx context.Context, def *definition.App, fetched *sources.Fetched, head string, lookups *lookupRecorder) (*Render, error) {
	rendered, err := r.Store.Render(ctx, fetched)
	if err != nil {
		r.ran(fault.Diff, time.Now(), fault.From(err, fault.Diff))
		return nil, fault.From(err, fault.Diff)
	}
	return &Render{
		Definition: def, Fetched: fetched, Rendered: rendered, Lookups: lookups.result(rendered.APIGroups),
		Revision: strings.Join(rendered.Revisions, revisionJoiner), Head: head,
	}, nil
}

func (r Reader) ran(phase fault.Phase, began time.Time, problem *fault.Error) {
	if r.Ran != nil {
		r.Ran(phase, began, problem)
	}
}

// CheckComplete refuses a definition that came from a record and lacks what it takes to render it.
func CheckComplete(def *definition.App) error {
	if def.Incomplete || len(def.Sources) == 0 {
		return fault.New(fault.Read, fault.NotFound, "Give the app's Application file, or its folder with its values, as the target.",
			"the record does not hold the whole definition of %s: inline values are never stored", def.Name)
	}
	return nil
}

// Children parses the Applications and ApplicationSets among the rendered objects.
func (r *Render) Children() (apps []*definition.App, sets []*definition.Set, err error) {
	for _, object := range r.Rendered.Objects {
		if !r.isChild(object) {
			continue
		}
		if object.Secrecy != nil {
			// The child would apply a stand-in as if it were the value, or show and store a decrypted one.
			return nil, nil, fault.New(fault.Diff, fault.Render, "Move them to an encrypted values file that it lists in valueFiles.",
				"%s/%s has values that are encrypted with SOPS, which an app's definition may not", object.Kind, object.Name).At(object.File, object.Line)
		}
		child, set, err := definition.Parse(object.JSON, object.File, object.Line, "")
		switch {
		case err != nil:
			return nil, nil, fault.From(err, fault.Diff)
		case child != nil:
			apps = append(apps, child)
		case set != nil:
			sets = append(sets, set)
		}
	}
	return apps, sets, nil
}

func (r *Render) isChild(object *sources.Object) bool {
	kind := kindOf(object)
	return !r.NoChildren && definition.IsDefinition(kind.Group, kind.Kind)
}
