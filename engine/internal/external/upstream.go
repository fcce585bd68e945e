package external

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// addUpstream adds what the app hangs on to a status that is being loaded.
func (next *status) addUpstream(resource *cluster.Object, lookup foreign.Lookup) {
	next.upstream = flux.Upstream(resource, lookup)
	next.Delivery.Source, next.Delivery.Dependency = flux.SourceWait(next.upstream, lookup), flux.DependencyWait(resource, lookup)
	if set, made := flux.SetOf(foreign.MetadataOf(resource)); made {
		next.managedBy = "the ResourceSet " + set.Namespace + "/" + set.Name
	}
}
