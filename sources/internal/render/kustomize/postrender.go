package kustomize

import (
	"encoding/json"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// PostRender passes a chart's objects through a post-renderer. name stands for its kustomization in errors.
func PostRender(r *toolkit.Run, name string, renderer spec.PostRenderer, objects []*toolkit.Object) ([]*toolkit.Object, error) {
	if renderer.Kustomize == nil || len(objects) == 0 {
		return objects, nil
	}
	b, err := newPostRender(r, renderer)
	var built []builtObject
	if err == nil {
		b.feed(objects)
		built, err = b.objects()
	}
	if err != nil {
		return nil, toolkit.Failure("Correct its patches, or their targets.", "%s: %s", name, fault.From(err, fault.Diff).Message)
	}
	return objectsOf(built), nil
}

// chartOutput is the one resource of a post-renderer's kustomization.
const chartOutput = "./.chart.yaml"

func newPostRender(r *toolkit.Run, renderer spec.PostRenderer) (*build, error) {
	l := &layer{dir: r.Dir, file: r.Dir.Child("kustomization.yaml")}
	b := &build{Run: r, top: l, layers: []*layer{l}, prepared: map[string][]byte{}}
	// Flux's patches and images have Kustomize's keys.
	encoded, _ := json.Marshal(renderer.Kustomize)
	_ = json.Unmarshal(encoded, &l.Kustomization)
	l.FixKustomization()
	l.Resources = []string{chartOutput}
	return b, b.loadPatches(l)
}

// feed gives a post-renderer its objects.
func (b *build) feed(objects []*toolkit.Object) {
	served := b.served(b.top.dir.Child(chartOutput))
	b.declared, b.prepared[served] = nil, joined(objects, func(object *toolkit.Object) []byte { return object.JSON })
	for _, object := range objects {
		b.declared = append(b.declared, declaration{object, served})
	}
}
