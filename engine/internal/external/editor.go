package external

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// editor reads and patches the custom resources of Argo CD and Flux. Every write of this package goes through it.
type editor struct {
	cache *clustercache.Cache
	// product names the controller in errors.
	product string
}

// fetch reads a resource from the server, and not from the cache.
func (e editor) fetch(ctx context.Context, key cluster.Key) (cluster.Type, *cluster.Object, error) {
	var object *cluster.Object
	served, err := e.cache.Client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = e.cache.Observer.Reread(cluster.Urgent(ctx), served, key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	if object == nil {
		return served, nil, fault.New(fault.Observe, fault.NotFound, "", "%s does not exist", key)
	}
	return served, object, nil
}

// mergePatch makes a merge patch from the latest version of a resource, and sends it guarded by that version. It returns the result.
func (e editor) mergePatch(ctx context.Context, key cluster.Key, dryRun bool, patchOf func(*cluster.Object) (map[string]any, error)) (*cluster.Object, error) {
	for attempt := 1; ; attempt++ {
		served, live, err := e.fetch(ctx, key)
		if err != nil {
			return nil, err
		}
		patch, err := patchOf(live)
		if err != nil || len(patch) == 0 {
			return live, err
		}
		fields.Set(patch, fields.ResourceVersion, live.ResourceVersion)
		written, err := e.cache.SendMergePatch(cluster.Urgent(ctx), served, live, patch, cluster.WriteOptions{Manager: api.FieldManager, DryRun: dryRun})
		switch {
		case err == nil && !dryRun:
			e.cache.Observer.Wrote(served, written)
			fallthrough
		case err == nil:
			return written, nil
		case !diagnose.Outdated(err) || attempt == clustercache.WriteAttempts:
			return nil, diagnose.API(err, fault.Apply, key, served.Plural)
		}
	}
}

// change is mergePatch for an edit of the resource's content.
func (e editor) change(ctx context.Context, key cluster.Key, dryRun bool, edit func(content map[string]any) error) (*cluster.Object, error) {
	return e.mergePatch(ctx, key, dryRun, func(live *cluster.Object) (patch map[string]any, err error) {
		content := live.Content()
		// Parsed JSON always encodes.
		before, _ := json.Marshal(content)
		if err := edit(content); err != nil {
			return nil, err
		}
		after, _ := json.Marshal(content)
		encoded, err := jsonpatch.CreateMergePatch(before, after)
		if err == nil {
			err = json.Unmarshal(encoded, &patch)
		}
		return patch, err
	})
}

// apply makes edits in one resource, and checks that they arrived. The server silently drops a field that an older CRD lacks.
func (e editor) apply(ctx context.Context, key cluster.Key, dryRun bool, edits ...foreign.Edit) error {
	written, err := e.change(ctx, key, dryRun, func(content map[string]any) error {
		for _, edit := range edits {
			edit.Apply(content)
		}
		return nil
	})
	for _, edit := range edits {
		if err == nil && !edit.InEffect(written.Content()) {
			err = api.Refusal("Upgrade "+e.product+".", "this cluster's %s does not keep %s", key.Kind, edit.Pointer())
		}
	}
	return err
}

func (e editor) send(ctx context.Context, patches []foreign.Patch) error {
	for _, patch := range patches {
		if _, err := e.mergePatch(ctx, patch.Object, false, func(*cluster.Object) (map[string]any, error) { return patch.Body, nil }); err != nil {
			return err
		}
	}
	return nil
}

func (e editor) undo(ctx context.Context, key cluster.Key, edit foreign.Edit) error {
	_, err := e.change(ctx, key, false, func(content map[string]any) error {
		edit.Undo(content)
		return nil
	})
	return err
}
