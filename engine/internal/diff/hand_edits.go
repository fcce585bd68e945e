package diff

import (
	"context"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// The functions here serve an object whose source cannot be had. They rest on what the object itself remembers.

var metadataID = fields.IDOf(fields.Named("metadata"))

// WithoutSource finds what others have changed in a live object since one of the appliers wrote it. in.Desired is not used.
// compared says that the object has its applier's last-applied-configuration. The fields that differ from that have their
// fates. The others that someone else owns are Unknown.
func WithoutSource(ctx context.Context, in Input, appliers []string) (edits []Field, compared bool, err error) {
	claims, err := fields.ParseClaims(in.Live.JSON)
	if err != nil {
		return nil, false, err
	}
	byApplier := func(claim *fields.Claim) bool { return slices.Contains(appliers, claim.Manager) }
	if in.Content == nil {
		in.Content = in.Live.Content()
	}
	in.Desired, in.Record = lastApplied(in.Content, claims, byApplier), ""
	if compared = in.Desired != nil; compared {
		if edits, err = sinceApplied(ctx, in, byApplier); err != nil {
			return nil, false, err
		}
	}
	// Someone may also have set a field back to its applied value, while the source has moved on.
	owned, err := ownedByOthers(in, authorAmong(claims, byApplier))
	for _, field := range owned {
		if !slices.ContainsFunc(edits, func(known Field) bool { return field.ID.Under(known.ID) || known.ID.Under(field.ID) }) &&
			(!compared || fields.Has(in.Desired, field.Path)) {
			edits = append(edits, field)
		}
	}
	// Operators keep their own notes in metadata, on objects that they only watch too.
	return slices.DeleteFunc(edits, func(field Field) bool {
		return !field.Fate.OutOfSync() && field.ID.Under(metadataID) && !slices.ContainsFunc(field.Owners, (*fields.Claim).ByKubectl)
	}), compared, err
}

// AppliedManifest is what one of the appliers last sent by a client-side apply, or nil if the object does not tell.
func AppliedManifest(live *cluster.Object, appliers []string) map[string]any {
	claims, err := fields.ParseClaims(live.JSON)
	if err != nil {
		return nil
	}
	return lastApplied(live.Content(), claims, func(claim *fields.Claim) bool { return slices.Contains(appliers, claim.Manager) })
}

// lastApplied is nil unless the annotation is the applier's own, and is current. `kubectl apply` overwrites it with the
// hand edit itself, and a server-side apply leaves an old one as it is.
func lastApplied(live map[string]any, claims fields.Claims, byApplier func(*fields.Claim) bool) (manifest map[string]any) {
	if !slices.ContainsFunc(claims.On(lastAppliedPath), byApplier) || slices.ContainsFunc(claims.Where(byApplier), (*fields.Claim).Applied) ||
		kjson.Unmarshal([]byte(annotation(live, LastApplied)), &manifest) != nil {
		return nil
	}
	return manifest
}

func sinceApplied(ctx context.Context, in Input, byApplier func(*fields.Claim) bool) ([]Field, error) {
	in.ApplySemantics = &ApplySemantics{ClientSide: true}
	if shape := fields.ShapeOf(in.Schema); len(fields.Trim(in.Desired, shape).Repeats) > 0 {
		fields.Trim(in.Content, shape)
	}
	c, err := Prepare(in)
	if err != nil {
		return nil, err
	}
	result, err := c.Compare(ctx, nil, false)
	// A value that the applier owns is as it wrote it, or as a webhook then changed it.
	edits := slices.DeleteFunc(result.Fields, func(field Field) bool {
		return field.ID == fields.IDOf(lastAppliedPath) || slices.ContainsFunc(field.Owners, byApplier)
	})
	for i := range edits {
		if edits[i].Fate.OutOfSync() {
			edits[i].Fate = Revert
		}
	}
	return edits, err
}

// authorAmong tells the claims that made an object. Where no applier has one, they are those of the manager with the most fields.
func authorAmong(claims fields.Claims, byApplier func(*fields.Claim) bool) func(*fields.Claim) bool {
	candidates := claims.Where(func(claim *fields.Claim) bool { return !byControlPlane(claim) })
	if len(candidates) == 0 || slices.ContainsFunc(claims, byApplier) {
		return byApplier
	}
	author := slices.MaxFunc(candidates, func(a, b *fields.Claim) int { return a.Fields.Size() - b.Fields.Size() })
	return func(claim *fields.Claim) bool { return claim.Manager == author.Manager }
}

func ownedByOthers(in Input, byAuthor func(*fields.Claim) bool) ([]Field, error) {
	in.Desired, in.Content = map[string]any{}, nil
	c, err := Prepare(in)
	if err != nil {
		return nil, err
	}
	var edits []Field
	for _, leaf := range c.live.Leaves {
		field := c.field(leaf, Unknown)
		if !slices.ContainsFunc(field.Owners, byAuthor) && !leaf.IsDefault() && !leaf.ID.Under(statusID) && !c.isIgnored(leaf) &&
			slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool { return !byControlPlane(claim) }) {
			edits = append(edits, field)
		}
	}
	return c.forDisplay(edits), nil
}
