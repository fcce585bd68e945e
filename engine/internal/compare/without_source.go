package compare

import (
	"context"
	"errors"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
)

// LastApplied names the baseline of an app whose objects are compared with their own annotation.
const LastApplied = "what was last applied"

// SeveralManagers is a Semantics whose driver writes under more names than that of its applies.
type SeveralManagers interface {
	Managers() []string
}

// withoutSource completes the result for an object of an app whose source cannot be had. It asks the server for no dry run.
// The Action stays unknown unless the object remembers what was last applied.
func (c *Comparer) withoutSource(ctx context.Context, in Inputs, r *Result, content map[string]any, previous *Result) *Result {
	if r.fail(nil); !in.NoSource || r.Live == nil {
		return r
	}
	if r.Fingerprint.Content = contentDigest(content, r.Type); len(in.Rules) > 0 {
		r.Fingerprint.rules = in.Rules[0]
	}
	if previous != nil && previous.Fingerprint == r.Fingerprint {
		r.Finding = previous.Finding
		return r
	}
	appliers := []string{c.Semantics.Manager()}
	if several, has := c.Semantics.(SeveralManagers); has {
		appliers = several.Managers()
	}
	published, err := c.Cache.Client.Schema(ctx, r.Type.GroupVersionKind, time.Time{})
	compared := false
	if err == nil || errors.Is(err, cluster.ErrNoSchema) {
		input := diff.Input{Key: r.Key, Type: r.Type, Schema: published, Live: r.Live, Content: content, Manager: appliers[0], Rules: in.Rules}
		r.Diff.Fields, compared, err = diff.WithoutSource(ctx, input, appliers)
	}
	switch {
	case err != nil:
		// The app's failure is its source's. This one only costs what would have been shown in its place.
		r.Fingerprint, r.Note = Fingerprint{}, "its changes by hand cannot be listed: "+err.Error()
	case compared:
		r.Method = api.Local
		r.Finding = r.conclude(&desired.Manifest{})
	}
	return r
}
