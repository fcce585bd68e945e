package clustercache

import (
	"context"
	"encoding/json"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
)

// A webhook that refuses all dry runs must not block a pause or a hotfix. The preview goes without the server's check
// and says so. The write itself is still checked.

type uncheckedKey struct{}

// NotingUnchecked returns a context for working out a preview, and a function that gives the warning, if any, that a
// dry run under it was waived.
func NotingUnchecked(ctx context.Context) (context.Context, func() []string) {
	var warning atomic.Pointer[string]
	return context.WithValue(ctx, uncheckedKey{}, &warning), func() []string {
		if noted := warning.Load(); noted != nil {
			return []string{*noted}
		}
		return nil
	}
}

// Waive returns a dry run's error, or nil if a webhook has refused it for being a dry run.
func Waive(ctx context.Context, err error) error {
	if !diagnose.RefusesDryRuns(err) {
		return err
	}
	if warning, noting := ctx.Value(uncheckedKey{}).(*atomic.Pointer[string]); noting {
		warning.Store(new(diagnose.Unchecked(err)))
	}
	return nil
}

// SendMergePatch patches an object, or tries that in a dry run. If the dry run is waived, it merges the patch locally.
func (c *Cache) SendMergePatch(ctx context.Context, served cluster.Type, live *cluster.Object, patch any, options cluster.WriteOptions) (*cluster.Object, error) {
	written, err := c.Client.Patch(ctx, served, live.Key, types.MergePatchType, patch, options)
	if err == nil || !options.DryRun || Waive(ctx, err) != nil {
		return written, err
	}
	// The patch has just been encoded for the request.
	encoded, _ := json.Marshal(patch)
	predicted := *live
	predicted.Warnings = nil
	predicted.JSON, err = jsonpatch.MergePatch(live.JSON, encoded)
	return &predicted, err
}
