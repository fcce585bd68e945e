package health

// LacksPods reports whether the controller of a StatefulSet, DaemonSet or Job
// should have made a Pod that it has not. These three say why only in Events.
func LacksPods(content map[string]any) bool {
	o := object(content)
	count := func(name string) int64 { return o.number(0, "status", name) }
	if o.text("metadata", "deletionTimestamp") != "" {
		return false
	}
	switch o.text("apiVersion") + " " + o.text("kind") {
	case "apps/v1 StatefulSet":
		inTurn := o.text("spec", "podManagementPolicy") == "Parallel" || count("readyReplicas") == count("replicas")
		return inTurn && count("replicas") < o.number(1, "spec", "replicas")
	case "apps/v1 DaemonSet":
		return o.at("status", "observedGeneration") == nil || count("currentNumberScheduled") < count("desiredNumberScheduled")
	case "batch/v1 Job":
		return job(o).Status == Progressing && count("active") == 0 && o.number(1, "spec", "parallelism") > 0
	}
	return false
}
