package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Find turns KIND/NAME, with any name for the kind that kubectl takes, into an object of the context's namespace.
func (e *Engine) Find(ctx context.Context, kindAndName string) (ObjectID, error) {
	kind, name, ok := strings.Cut(kindAndName, "/")
	if !ok || kind == "" || name == "" || strings.Contains(name, "/") {
		return ObjectID{}, fault.New(fault.Observe, fault.Other, "Write it as in deploy/web, and give its namespace with -n.", "%q is not KIND/NAME", kindAndName)
	}
	s, err := e.site("")
	if err != nil {
		return ObjectID{}, err
	}
	served, err := s.client.TypeNamed(ctx, kind)
	if isUnknownKind(err) {
		return ObjectID{}, fault.New(fault.Observe, fault.MissingCRD, "`kubectl api-resources` lists the kinds.", "%v", err)
	}
	if err != nil {
		return ObjectID{}, diagnose.API(err, fault.Observe, ObjectID{}, "")
	}
	return served.Key(s.client.Context().Namespace, name), nil
}

// live returns any object: from the informer where an app follows it, and else from the server.
func (s *site) live(ctx context.Context, key ObjectID) (cluster.Type, *cluster.Object, error) {
	for _, follower := range s.followersOf(key) {
		if v, err := follower.app.verdictOf(key); err == nil && v.live != nil {
			return v.served, v.live, nil
		}
	}
	var object *cluster.Object
	served, err := s.client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = s.client.Get(cluster.Urgent(ctx), served, key)
	}
	if isUnknownKind(err) || (err == nil && object == nil) {
		return served, nil, fault.New(fault.Observe, fault.NotFound, "Check its name and namespace.", "%s does not exist", key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return served, object, nil
}

// shapeOf is a kind's schema, or none where the cluster publishes none.
func (s *site) shapeOf(ctx context.Context, served cluster.Type) (fields.Shape, error) {
	schema, err := s.client.Schema(ctx, served.GroupVersionKind, time.Time{})
	if err != nil && !errors.Is(err, cluster.ErrNoSchema) {
		return fields.Shape{}, diagnose.API(err, fault.Observe, ObjectID{}, "")
	}
	return fields.ShapeOf(schema), nil
}

// Owners says who owns each field of any object. An empty context is the connected one.
func (e *Engine) Owners(ctx context.Context, kubeContext string, key ObjectID) (*Ownership, error) {
	s, err := e.site(kubeContext)
	if err != nil {
		return nil, err
	}
	served, object, err := s.live(ctx, key)
	if err != nil {
		return nil, err
	}
	shape, err := s.shapeOf(ctx, served)
	if err != nil {
		return nil, err
	}
	claims, err := fields.ParseClaims(object.JSON)
	if err != nil {
		return nil, err
	}
	var header struct {
		Metadata struct{ OwnerReferences []Reference }
	}
	if err := object.Decode(&header); err != nil {
		return nil, err
	}
	ownership := &Ownership{Object: key, Managers: ownerViews(claims), References: header.Metadata.OwnerReferences}
	for _, leaf := range fields.Flatten(object.Content(), shape, diff.IsPlumbing).Leaves {
		ownership.Fields = append(ownership.Fields, OwnedField{
			Path: leaf.Path.String(), Segments: fields.Segments(leaf.Path),
			Value: masked(key, leaf.Path, leaf.Value, maskedLive), Owners: ownerViews(claims.On(leaf.Path)),
		})
	}
	return ownership, nil
}

// Manifest gives an object as YAML, as it is live or as the source has it, with a Secret's values masked.
func (e *Engine) Manifest(ctx context.Context, id AppID, key ObjectID, live bool) (string, error) {
	a, err := e.app(id)
	if err != nil {
		return "", err
	}
	var content map[string]any
	if live {
		_, object, err := a.site.live(ctx, key)
		if err != nil {
			return "", err
		}
		content = object.Content()
		fields.Remove(content, fields.Named("metadata", "managedFields"))
		fields.Remove(content, fields.Named("metadata", "annotations", cluster.AnnotationApplied))
	} else {
		m, _, err := a.manifestOf(key)
		if err != nil {
			return "", err
		}
		content = m.content()
	}
	return maskedYAML(key, content)
}

func maskedYAML(key ObjectID, content map[string]any) (string, error) {
	if key.Is("", "Secret") {
		for _, leaf := range fields.Flatten(content, fields.Shape{}, nil).Leaves {
			if !leaf.Empty() {
				fields.Set(content, leaf.Path, masked(key, leaf.Path, leaf.Value, maskedLive))
			}
		}
	}
	encoded, err := yaml.Marshal(content)
	return string(encoded), err
}

func (a *app) manifestOf(key ObjectID) (*manifest, *desired, error) {
	a.mu.Lock()
	d, problem := a.desired, a.unusable()
	a.mu.Unlock()
	if d == nil {
		return nil, nil, problem
	}
	if d.byKey[key] == nil {
		return nil, nil, fault.New(fault.Read, fault.NotFound, "`reconsole render` prints what it has.", "the source of %s does not have %s", a.id, key)
	}
	return d.byKey[key], d, nil
}

// Origin says which file, line and commit give a field its value. An empty path means the object itself.
func (e *Engine) Origin(ctx context.Context, id AppID, key ObjectID, path string) (Origin, error) {
	a, err := e.app(id)
	if err != nil {
		return Origin{}, err
	}
	m, d, err := a.manifestOf(key)
	if err != nil {
		return Origin{}, err
	}
	found, _ := a.findField(key, path)
	return e.store.Origin(ctx, d.fetched, m.Object, stepsOf(m, found))
}

// stepsOf spells a path as the source has it.
func stepsOf(m *manifest, path fields.Path) []sources.Step {
	if m.key.Is("", "Secret") && len(path) == 2 && fields.LastName(path[:1]) == "data" {
		if plain := fields.Named("stringData", fields.LastName(path)); fields.Has(m.content(), plain) {
			path = plain
		}
	}
	var steps []sources.Step
	for i, element := range path {
		var step sources.Step
		switch {
		case element.FieldName != nil:
			step.Field = *element.FieldName
		case element.Key != nil:
			step.Keys = map[string]string{}
			for _, key := range *element.Key {
				step.Keys[key.Name] = fmt.Sprint(key.Value.Unstructured())
			}
		default:
			if location, ok := fields.Location(m.content(), path[:i+1]); ok {
				step.Index, _ = location[i].(int)
			}
		}
		steps = append(steps, step)
	}
	return steps
}
