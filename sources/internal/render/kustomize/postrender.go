package kustomize

import (
	"bytes"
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
	const input = "./.chart.yaml"
	l := &layer{dir: r.Dir, file: r.Dir.Child("kustomization.yaml")}
	b := &build{Run: r, top: l, layers: []*layer{l}, prepared: map[string][]byte{}}
	// Flux's patches and images have Kustomize's keys.
	encoded, _ := json.Marshal(renderer.Kustomize)
	_ = json.Unmarshal(encoded, &l.Kustomization)
	l.FixKustomization()

	served, documents := b.served(l.dir.Child(input)), make([][]byte, len(objects))
	for i, object := range objects {
		documents[i], b.declared = object.JSON, append(b.declared, declaration{object, served})
	}
	l.Resources, b.prepared[served] = []string{input}, bytes.Join(documents, []byte("\n---\n"))
	var built []builtObject
	err := b.loadPatches(l)
	if err == nil {
		built, err = b.objects()
	}
	if err != nil {
		return nil, toolkit.Failure("Correct its patches, or their targets.", "%s: %s", name, fault.From(err, fault.Diff).Message)
	}
	objects = make([]*toolkit.Object, len(built))
	for i := range built {
		objects[i] = built[i].Object
	}
	return objects, nil
}
