package compare

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// ReplicasPath is the field that autoscalers write.
var ReplicasPath = fields.Named("spec", "replicas")

// FindAutoscaler completes a new result. An object that was not compared costs a request only once something has scaled it.
func (r *Result) FindAutoscaler(ctx context.Context, cache *clustercache.Cache) {
	if r.Live == nil || r.Key.Namespace == "" {
		return
	}
	if r.Fingerprint.Autoscaler != "" || r.Manifest == nil && bytes.Contains(r.Live.JSON, []byte(`"subresource":"scale"`)) {
		// One that cannot be read stays unnamed.
		r.Autoscaler, _ = cache.Autoscaler(ctx, r.Key)
	}
}

// knownAutoscaler also serves a preview's result, which has only the name.
func (r *Result) knownAutoscaler() managers.Autoscaler {
	if name := r.Fingerprint.Autoscaler; name != "" && r.Autoscaler.Key.Name == "" {
		return managers.Autoscaler{Key: kinds.Key(kinds.Autoscaler, r.Key.Namespace, name)}
	}
	return r.Autoscaler
}

// Scaling is who wants how many replicas of a workload.
type Scaling struct {
	Autoscaler managers.Autoscaler
	Live       int64
	Owners     []api.Owner
	// Compared says that the source is known. Source is then its count, or nil if it leaves that open.
	// Otherwise Source is set only while the live count differs from the one that was last applied.
	Compared bool
	Source   *int64
	// Ignored says that a rule leaves the replicas out.
	Ignored bool
}

// WrittenBy reports whether such a writer owns the replicas.
func (s Scaling) WrittenBy(kind api.WriterKind) bool {
	return slices.ContainsFunc(s.Owners, func(owner api.Owner) bool { return owner.Writer.Kind == kind })
}

// Scaling is zero unless the object exists and has an autoscaler.
func (r *Result) Scaling() Scaling {
	if r.Autoscaler.Key.Name == "" {
		return Scaling{}
	}
	claims, _ := fields.ParseClaims(r.Live.JSON)
	s := Scaling{Autoscaler: r.Autoscaler, Owners: Owners(claims.On(ReplicasPath)), Compared: r.Manifest != nil}
	if live := replicasIn(r.Live.JSON); live != nil {
		s.Live = *live
	}
	field, _ := r.Field(ReplicasPath.String())
	if s.Ignored = field.Fate == diff.Ignored; s.Compared {
		s.Source = replicasIn(r.Manifest.JSON)
	} else if applied, known := field.Desired.(int64); known {
		s.Source = &applied
	}
	return s
}

func replicasIn(object []byte) *int64 {
	var parsed struct{ Spec struct{ Replicas *int64 } }
	if json.Unmarshal(object, &parsed) != nil {
		return nil
	}
	return parsed.Spec.Replicas
}
