package helm

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// semantics implements compare.Semantics. It predicts a `helm upgrade` to the same chart and values.
type semantics struct {
	// release gives nil if the release could not be read again. The results are about to go then.
	release func() *helmstore.Release
}

func (semantics) Manager() string { return helmstore.Manager }

func (s semantics) Adjust(in diff.Input) diff.Input {
	in.Manager, in.Record, in.ApplySemantics = s.Manager(), "", &diff.ApplySemantics{}
	if release := s.release(); release != nil {
		release.Mark(in.Desired)
		if in.ApplySemantics.SendsNulls = release.ServerSide; !release.ServerSide {
			in.ApplySemantics.Previous = in.Desired
		}
		// Client-side, Helm lets repeated list items and unknown fields pass, which our dry run would not.
		if shape := fields.ShapeOf(in.Schema); !release.ServerSide && len(fields.Trim(in.Desired, shape).Repeats) > 0 && in.Live != nil {
			in.Content = in.Live.Content()
			fields.Trim(in.Content, shape)
		}
	}
	return in
}

func (s semantics) Review(_ context.Context, _ compare.Inputs, r *compare.Result) {
	release := s.release()
	if release == nil {
		return
	}
	applied := release.Status == helmstore.Deployed
	// A client-side write also owns what the server has filled in, which nobody has added. An earlier result may share the slice.
	r.Diff.Fields = slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool {
		return applied && field.Fate == diff.Stay && len(field.Owners) > 0 && len(field.Owners.Where(helmstore.IsHelms)) == len(field.Owners)
	})
	for i, field := range r.Diff.Fields {
		if field.Fate.OutOfSync() {
			o := outlookOf(methodOf(release, r.Type), field.Owners, applied)
			r.Diff.Fields[i].Fate, r.Diff.Fields[i].Caveat = o.fate, o.caveat
		}
	}
}

// Prune is never asked in earnest: the app has only the objects of its release.
func (semantics) Prune(context.Context, compare.Inputs, cluster.Key, *cluster.Object) prune.Decision {
	return prune.Decision{Answer: prune.Forget}
}
