package clustercache

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
)

// WriteAttempts bounds how often a write is repeated because its object keeps changing.
const WriteAttempts = 12

// MergePatch sends a JSON merge patch as reconsole's own field manager, and puts the answer in the cache.
func (c *Cache) MergePatch(ctx context.Context, served cluster.Type, key cluster.Key, patch json.RawMessage, dryRun bool) error {
	written, err := c.Client.Patch(ctx, served, key, types.MergePatchType, patch, cluster.WriteOptions{Manager: api.FieldManager, DryRun: dryRun})
	if err == nil && !dryRun {
		c.Observer.Wrote(served, written)
	}
	if dryRun {
		return Waive(ctx, err)
	}
	return err
}

// Wrote puts the answer to a write in the cache, if any app follows the object.
func (c *Cache) Wrote(served cluster.Type, written *cluster.Object) {
	if len(c.subscriptionsOf(written.Key)) > 0 {
		c.Observer.Wrote(served, written)
	}
}

// RetryOnConflict makes a write that is guarded by an object's resourceVersion. After a conflict it
// calls write again with the newer version. It gives up if the object has been deleted or replaced.
func (c *Cache) RetryOnConflict(ctx context.Context, served cluster.Type, seen *cluster.Object, write func(*cluster.Object) error) error {
	for attempt, live := 1, seen; ; attempt++ {
		err := write(live)
		if diagnose.Outdated(err) && attempt < WriteAttempts {
			if _, live, err = c.Existing(ctx, seen.Key, seen.UID); err == nil {
				continue
			}
		}
		if err == nil || errors.Is(err, api.ErrPreviewStale) {
			return err
		}
		problem := *diagnose.API(err, fault.Apply, seen.Key, served.Plural)
		// These writes do not come from the source, so that is not where to correct them.
		problem.Remedy = strings.Replace(problem.Remedy, " in the source", "", 1)
		return &problem
	}
}

// Deletion is the deletion of exactly one object, never of a later one with the same name.
type Deletion struct {
	Type    cluster.Type
	Object  *cluster.Object
	Options cluster.DeleteOptions
	// Check, if set, is asked about each version of the object before that version is deleted. Its error ends the deletion.
	Check func(*cluster.Object) error
}

// Delete carries out a deletion. It reads under ctx and writes under writing, which may outlast ctx.
func (c *Cache) Delete(ctx, writing context.Context, d Deletion) error {
	for attempt, current := 1, d.Object; ; attempt++ {
		if d.Check != nil {
			if err := d.Check(current); err != nil {
				return err
			}
		}
		err := c.Client.Delete(writing, d.Type, current, d.Options)
		if err != nil && (!diagnose.Outdated(err) || attempt == WriteAttempts) {
			return err
		}
		var unread error
		if current, unread = c.Observer.Reread(ctx, d.Type, d.Object.Key); err == nil {
			return nil
		}
		if unread != nil || current == nil || current.UID != d.Object.UID {
			return unread
		}
	}
}
