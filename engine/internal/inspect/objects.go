package inspect

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Find turns KIND/NAME into an object of the context's namespace. It takes any name for the kind that kubectl does.
func Find(ctx context.Context, cache *clustercache.Cache, kind, name string) (cluster.Key, error) {
	served, err := cache.Client.TypeNamed(ctx, kind)
	if diagnose.UnknownKind(err) {
		return cluster.Key{}, fault.New(fault.Observe, fault.MissingCRD, "`kubectl api-resources` lists the kinds.", "%v", err)
	}
	if err != nil {
		return cluster.Key{}, diagnose.API(err, fault.Observe, cluster.Key{}, "")
	}
	return served.Key(cache.Namespace(), name), nil
}

// Owners says who owns each field of any object.
func Owners(ctx context.Context, cache *clustercache.Cache, key cluster.Key, secrets mask.Stencil) (*api.Ownership, error) {
	served, object, err := cache.Live(ctx, key)
	if err != nil {
		return nil, err
	}
	shape, err := cache.Shape(ctx, served)
	if err != nil {
		return nil, err
	}
	claims, err := fields.ParseClaims(object.JSON)
	if err != nil {
		return nil, err
	}
	var header struct {
		Metadata struct{ OwnerReferences []api.Reference }
	}
	if err := object.Decode(&header); err != nil {
		return nil, err
	}
	ownership := &api.Ownership{Object: key, Managers: compare.Owners(claims), References: header.Metadata.OwnerReferences}
	for _, leaf := range fields.Flatten(object.Content(), shape, diff.IsPlumbing).Leaves {
		ownership.Fields = append(ownership.Fields, api.OwnedField{
			Path: leaf.Path.String(), Segments: fields.Segments(leaf.Path),
			Value: mask.Value(key, leaf.Path, secrets.Value(leaf.Path, leaf.Value, mask.Live), mask.Live), Owners: compare.Owners(claims.On(leaf.Path)),
		})
	}
	nameWriters(ctx, cache, ownership)
	return ownership, nil
}

// LiveYAML gives a live object as YAML, without its bookkeeping and with a Secret's values masked.
func LiveYAML(ctx context.Context, cache *clustercache.Cache, key cluster.Key, secrets mask.Stencil) (string, error) {
	_, object, err := cache.Live(ctx, key)
	if err != nil {
		return "", err
	}
	content := object.Content()
	fields.Remove(content, fields.Named("metadata", "managedFields"))
	fields.Remove(content, fields.Named("metadata", "annotations", cluster.AnnotationApplied))
	return YAML(key, secrets.Object(content))
}

// YAML masks an object's content in place, and encodes it.
func YAML(key cluster.Key, content map[string]any) (string, error) {
	mask.Object(key, content)
	encoded, err := manifest.MarshalYAML(content)
	return string(encoded), err
}
