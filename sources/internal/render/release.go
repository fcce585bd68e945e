package render

import (
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// renderChart renders the source's chart. For a release of Flux's, it goes on to what Helm stores and applies.
func (j *job) renderChart() ([]*Object, error) {
	objects, err := helm.Render(j.Run)
	if err != nil {
		return objects, err
	}
	return j.released(objects, func(i int, objects []*Object) ([]*Object, error) {
		return kustomize.PostRender(j.Run, fmt.Sprintf("postRenderers[%d]", i), j.Release().PostRenderers[i], objects)
	})
}

// released calls postRender with the index of each post-renderer in turn.
func (j *job) released(objects []*Object, postRender func(int, []*Object) ([]*Object, error)) (_ []*Object, err error) {
	release := j.Release()
	if release == nil {
		return objects, nil
	}
	var crds, templated, hooks []*Object
	for _, object := range objects {
		switch {
		case object.InCRDsFolder():
			// Flux applies these by itself, and nothing else from that folder.
			if object.Kind == "CustomResourceDefinition" {
				crds = append(crds, object)
			}
		case toolkit.HelmEvents(object) != "":
			hooks = append(hooks, object)
		default:
			templated = append(templated, object)
		}
	}
	// A patch may name a hook, and fails without it. Kustomize takes no object twice.
	for _, hook := range hooks {
		if hook.Name != "" && !slices.ContainsFunc(templated, func(other *Object) bool { return other.ID() == hook.ID() }) {
			templated = append(templated, hook)
		}
	}
	for i := range release.PostRenderers {
		if templated, err = postRender(i, templated); err != nil {
			return nil, err
		}
	}
	return slices.Concat(crds, slices.DeleteFunc(templated, func(object *Object) bool { return toolkit.HelmEvents(object) != "" })), nil
}
