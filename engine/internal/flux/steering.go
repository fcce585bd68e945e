package flux

import (
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// Settings implements foreign.Steerable.
func (c common) Settings() []departure.Setting {
	suspend := fields.Named("spec", "suspend")
	isSuspended := func(content map[string]any) bool { value, _ := fields.Get(content, suspend); return value == true }
	settings := []departure.Setting{
		{What: api.DeparturePause, Path: suspend, IsOff: isSuspended, State: "the " + c.kind + " is suspended", Resumes: true},
		{What: api.DeparturePause, On: departure.OnUpstream, Path: suspend, IsOff: isSuspended, State: "is suspended, and fetches nothing", Remedy: "Use `flux resume source`."},
		mark(api.DeparturePause, departure.OnUpstream, "annotations", operatorGroup+"/reconcile", "disabled"),
	}
	for _, section := range []string{"annotations", "labels"} {
		if c.group == helmGroup {
			settings = append(settings, mark(api.DepartureSelfHealOff, departure.OnObjects, section, helmGroup+"/driftDetection", "disabled"))
		} else {
			settings = append(settings,
				mark(api.DeparturePause, departure.OnObjects, section, kustomizeGroup+"/reconcile", "disabled"),
				mark(api.DeparturePause, departure.OnObjects, section, kustomizeGroup+"/ssa", "Ignore"))
		}
	}
	if c.group != helmGroup {
		return settings
	}
	mode := fields.Named("spec", "driftDetection", "mode")
	return append(settings, departure.Setting{
		What: api.DepartureSelfHealOff, Path: mode, State: "drift correction is off", Resumes: true,
		IsOff: func(content map[string]any) bool { value, _ := fields.Get(content, mode); return value != "enabled" },
	})
}

// mark is an annotation or a label that has Flux leave an object alone.
func mark(what api.Departure, on departure.Place, section, name, value string) departure.Setting {
	path := fields.Named("metadata", section, name)
	return departure.Setting{
		What: what, On: on, Path: path, State: "has " + name + ": " + value, Remedy: "Remove that from its " + section + ".",
		IsOff: func(content map[string]any) bool {
			found, _ := fields.Get(content, path)
			text, _ := found.(string)
			return strings.EqualFold(text, value)
		},
	}
}

// Stops finds nothing: Flux has no sync windows.
func (common) Stops(*cluster.Object, foreign.Lookup, time.Time) ([]departure.Stop, error) {
	return nil, nil
}

// Helpers are the Pods of source-controller.
func (c common) Helpers(*foreign.App) (pods foreign.Selection) {
	pods.Namespace, pods.Labels = c.Home(), "app=source-controller"
	return pods
}

// SuspendedBy reads who has suspended an object and why, which the consoles of Flux Operator and Weave GitOps note.
func SuspendedBy(meta foreign.Metadata) (by, reason string) {
	const weave = "metadata.weave.works/"
	if by = meta.Annotations[operatorGroup+"/suspendedBy"]; by != "" {
		return by, ""
	}
	return meta.Annotations[weave+"suspended-by"], meta.Annotations[weave+"suspended-comment"]
}
