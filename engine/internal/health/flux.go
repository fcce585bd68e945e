package health

import (
	"cmp"
	"strings"
)

const (
	fluxSources  = "source.toolkit.fluxcd.io"
	fluxOperator = "fluxcd.controlplane.io"
)

// ofFlux judges the resources of Flux and Flux Operator where the usual rules go wrong. A suspended one is never
// observed again, and a failing source is called Reconciling for as long as it is tried again.
func ofFlux(o object, group, kind string) (result Result, judged bool) {
	switch {
	case group == fluxOperator && strings.EqualFold(o.text("metadata", "annotations", fluxOperator+"/reconcile"), "disabled"):
		return Result{Suspended, "its reconciliation is disabled"}, true
	case strings.HasSuffix(group, ".toolkit.fluxcd.io") && o.at("spec", "suspend") == true:
		return Result{Suspended, "suspended"}, true
	case group != fluxSources && (group != fluxOperator || kind != "ResourceSet"):
		return result, false
	case kind == "HelmRepository" && o.text("spec", "type") == "oci":
		// It is only an address, and gets no status.
		return Result{Status: Healthy}, true
	}
	switch ready := o.condition("Ready"); {
	case ready.isFalse() && !ready.outdated && ready.reason != "DependencyNotReady":
		return Result{Degraded, ready.String()}, true
	case ready.outdated || ready.isTrue() && o.outdated(o.child("status")):
		return notObserved, true
	case ready.isTrue():
		return Result{Status: Healthy}, true
	default:
		return Result{Progressing, cmp.Or(ready.String(), notObserved.Reason)}, true
	}
}
