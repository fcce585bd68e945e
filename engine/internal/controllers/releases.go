package controllers

import (
	"cmp"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
)

// HelmReleases maps each release that a HelmRelease stores in this cluster to that HelmRelease.
func (l Listing) HelmReleases() map[helmstore.Name]cluster.Key {
	owners := map[helmstore.Name]cluster.Key{}
	for key, object := range l.Resources {
		var resource struct {
			Spec struct {
				ReleaseName, TargetNamespace, StorageNamespace string
				KubeConfig                                     *struct{}
			}
			Status struct {
				StorageNamespace string
				History          []struct{ Name string }
			}
		}
		if key.GroupKind() != flux.Releases().Kind().GroupKind() || object.Decode(&resource) != nil || resource.Spec.KubeConfig != nil {
			continue
		}
		spec, status := resource.Spec, resource.Status
		// The spec names the release that Flux is about to take over, and the status the one that it has made.
		wanted := flux.ReleaseName(key, spec.ReleaseName, spec.TargetNamespace)
		owners[helmstore.Name{Namespace: cmp.Or(spec.StorageNamespace, key.Namespace), Name: wanted}] = key
		if len(status.History) > 0 {
			owners[helmstore.Name{Namespace: cmp.Or(status.StorageNamespace, spec.StorageNamespace, key.Namespace), Name: status.History[0].Name}] = key
		}
	}
	return owners
}
