package foreign

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Release is what is known of an app that its controller installs with Helm. Such a controller renders the chart only
// for an upgrade, and holds the cluster to the stored release in between. So the app's definition has a source only
// while an upgrade may be pending.
type Release struct {
	Name helmstore.Name
	// Number, Namespace and Chart are those of the newest release, whose manifest is RenderInputs.Stored. Missing says
	// why that cannot be had. Number is zero before the first release.
	Number    int
	Namespace string
	Chart     sources.Chart
	Missing   *fault.Error
	// Pending says in a sentence what the controller does next, and why. If it is empty although the definition has a
	// source, an upgrade is pending only if that source has another chart than Chart.
	Pending string
	// Deployed has the objects of the release that an upgrade starts from, each with and without a namespace. It is nil
	// unless an upgrade may be pending.
	Deployed map[cluster.Key]bool
	// Reinstalls says that a chart of another name makes the controller uninstall the release first.
	Reinstalls bool
	// Unbuilt says in a sentence that the controller does not have the chart that the app asks for yet, if that is so.
	Unbuilt string
	// Secrets are the values that the app takes from Secrets now.
	Secrets SecretValues
	// Unknown says why the chart or the values that the app asks for cannot be had.
	Unknown *fault.Error
}

// Uninstalls is what Pending says of a release that is not upgraded in place.
const Uninstalls = "The release will be uninstalled and installed again, which deletes all its objects, also those that the diff does not list"

// PendingFor is Pending, once the source's chart is known.
func (r *Release) PendingFor(chart sources.Chart) string {
	switch {
	case r.Chart.Name != "" && chart.Name != r.Chart.Name && r.Reinstalls:
		return Uninstalls + ": its chart has another name."
	case r.Pending == "" && chart != r.Chart:
		return "An upgrade is pending: the chart goes from " + r.Chart.Version + " to " + chart.Version + "."
	}
	return r.Pending
}

// IsBehind reports whether the release is known not to be what the app asks for, whatever its objects show. r may be nil.
func (r *Release) IsBehind() bool { return r != nil && (r.Pending != "" || r.Unbuilt != "") }
