package helm

import (
	"bytes"
	"slices"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// crds reads the folders crds/ of the chart and its subcharts. Helm applies their files in turn, so the last copy of an object wins.
func (rel *release) crds() ([]*toolkit.Object, error) {
	if rel.options.SkipCrds {
		return nil, nil
	}
	var objects []*toolkit.Object
	places := map[string]int{}
	for _, crd := range rel.chart.CRDObjects() {
		documents, err := manifest.ParseLenient(rel.names[crd.File], crd.File.Data)
		if err != nil {
			return nil, err
		}
		found, err := toolkit.ObjectsIn(rel.names[crd.File], documents)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			if i, seen := places[object.ID()]; seen {
				objects[i] = rel.prefer(object, objects[i])
			} else {
				places[object.ID()], objects = len(objects), append(objects, object)
			}
		}
	}
	return objects, nil
}

// withCRDs puts the objects of crds/ before those of the templates. A template's copy of one replaces it, unless that
// copy is for Helm 2: later versions of Helm skip the hook crd-install.
func (rel *release) withCRDs(crds, templated []*toolkit.Object) []*toolkit.Object {
	places := make(map[string]int, len(crds))
	for i, crd := range crds {
		places[crd.ID()] = i
	}
	return slices.Concat(crds, slices.DeleteFunc(templated, func(object *toolkit.Object) bool {
		i, twice := places[object.ID()]
		if !twice || toolkit.IsHelmHook(object) {
			return false
		}
		if toolkit.HelmEvents(object) != toolkit.CRDInstall {
			crds[i] = rel.prefer(object, crds[i])
			delete(places, object.ID())
		}
		return true
	}))
}

func (rel *release) prefer(winner, loser *toolkit.Object) *toolkit.Object {
	if bytes.Equal(winner.JSON, loser.JSON) {
		return loser
	}
	rel.Warn("%s/%s is in %s and in %s; the last is used", winner.Kind, winner.Name, loser.File, winner.File)
	return winner
}
