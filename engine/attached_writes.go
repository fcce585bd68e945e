package engine

import (
	"context"
	"encoding/json"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// fetch reads a resource from the server, past any watch.
func (t *attachment) fetch(ctx context.Context, key ObjectID) (cluster.Type, *cluster.Object, error) {
	var object *cluster.Object
	served, err := t.site.client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = t.site.observer.Reread(cluster.Urgent(ctx), served, key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	if object == nil {
		return served, nil, fault.New(fault.Observe, fault.NotFound, "", "%s does not exist", key)
	}
	return served, object, nil
}

// amend patches the very version of a resource that the patch was made from, and returns the result.
func (t *attachment) amend(ctx context.Context, key ObjectID, dryRun bool, patchOf func(*cluster.Object) (map[string]any, error)) (*cluster.Object, error) {
	for attempt := 1; ; attempt++ {
		served, live, err := t.fetch(ctx, key)
		if err != nil {
			return nil, err
		}
		patch, err := patchOf(live)
		if err != nil || len(patch) == 0 {
			return live, err
		}
		fields.Set(patch, resourceVersionPath, live.ResourceVersion)
		written, err := t.site.client.Patch(cluster.Urgent(ctx), served, key, types.MergePatchType, patch, cluster.WriteOptions{Manager: manager, DryRun: dryRun})
		switch {
		case err == nil && !dryRun:
			t.site.observer.Wrote(served, written)
			fallthrough
		case err == nil:
			return written, nil
		case !isMoved(err) || attempt == saveAttempts:
			return nil, diagnose.API(err, fault.Apply, key, served.Plural)
		}
	}
}

// change is amend for an edit of the resource's content.
func (t *attachment) change(ctx context.Context, key ObjectID, dryRun bool, edit func(content map[string]any) error) (*cluster.Object, error) {
	return t.amend(ctx, key, dryRun, func(live *cluster.Object) (patch map[string]any, err error) {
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

// apply makes edits in one resource. A server drops the fields that an older CRD lacks, so it checks that they arrived.
func (t *attachment) apply(ctx context.Context, key ObjectID, dryRun bool, edits ...foreign.Edit) error {
	written, err := t.change(ctx, key, dryRun, func(content map[string]any) error {
		for _, edit := range edits {
			edit.Apply(content)
		}
		return nil
	})
	for _, edit := range edits {
		if err == nil && !edit.Holds(written.Content()) {
			err = refusal("Upgrade "+t.controller.Product()+".", "this cluster's %s does not keep %s", key.Kind, edit.Pointer())
		}
	}
	return err
}

func (t *attachment) send(ctx context.Context, patches []foreign.Patch) error {
	for _, patch := range patches {
		if _, err := t.amend(ctx, patch.Object, false, func(*cluster.Object) (map[string]any, error) { return patch.Body, nil }); err != nil {
			return err
		}
	}
	return nil
}

// until waits for the controller's state to pass a test.
func (t *attachment) until(ctx context.Context, timeout time.Duration, holds func(*foreign.App) bool) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return t.changes.until(waiting, func() bool {
		t.load(waiting)
		return waiting.Err() == nil && holds(t.present())
	})
}
