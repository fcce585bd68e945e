package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Edit is the change that a Patch makes.
type Edit interface {
	// verb starts the preview's title.
	verb() string
	// change edits a live object's content in place.
	change(content map[string]any) error
}

// Scale sets the number of replicas.
type Scale struct{ Replicas int64 }

// Autoscale sets a HorizontalPodAutoscaler's bounds. Zero leaves one as it is.
type Autoscale struct{ Min, Max int64 }

// Restart rolls a workload's Pods, by stamping their template as kubectl does.
type Restart struct{ At time.Time }

// SetImage sets a container's image. An empty Container means the only one.
type SetImage struct{ Container, Image string }

// SetResources sets a container's requests and limits, such as "memory": "2Gi". Those not named stay.
type SetResources struct {
	Container        string
	Requests, Limits map[string]string
}

// Rewrite makes the changes that turn Before, the live Manifest, into After.
type Rewrite struct{ Before, After string }

var (
	specReplicas = fields.Named("spec", "replicas")
	specMinimum  = fields.Named("spec", "minReplicas")
	specMaximum  = fields.Named("spec", "maxReplicas")
	restartStamp = fields.Named("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
)

func (Scale) verb() string        { return "Scale" }
func (Autoscale) verb() string    { return "Set the bounds of" }
func (Restart) verb() string      { return "Restart" }
func (SetImage) verb() string     { return "Set the image of" }
func (SetResources) verb() string { return "Set the resources of" }
func (Rewrite) verb() string      { return "Edit" }

func (s Scale) change(content map[string]any) error {
	if !fields.Has(content, specReplicas) {
		return refusal("Choose a Deployment or a StatefulSet.", "a %s has no replicas", content["kind"])
	}
	fields.Set(content, specReplicas, s.Replicas)
	return nil
}

func (s Autoscale) change(content map[string]any) error {
	if !fields.Has(content, specMaximum) {
		return refusal("Scale it instead.", "a %s is no autoscaler", content["kind"])
	}
	if s.Min != 0 {
		fields.Set(content, specMinimum, s.Min)
	}
	if s.Max != 0 {
		fields.Set(content, specMaximum, s.Max)
	}
	return nil
}

func restartable(kind string) bool {
	return kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

func (r Restart) change(content map[string]any) error {
	if kind, _ := content["kind"].(string); !restartable(kind) {
		return refusal("Choose a Deployment, a StatefulSet or a DaemonSet.", "a %s cannot be restarted", kind)
	}
	if paused, _ := fields.Get(content, fields.Named("spec", "paused")); paused == true {
		return refusal("Set spec.paused to false first.", "its rollout is paused, so no Pod would restart")
	}
	fields.Set(content, restartStamp, r.At.Format(time.RFC3339))
	return nil
}

func (s SetImage) change(content map[string]any) error {
	container, err := containerNamed(content, s.Container)
	if err == nil {
		container["image"] = s.Image
	}
	return err
}

func (s SetResources) change(content map[string]any) error {
	container, err := containerNamed(content, s.Container)
	if err != nil {
		return err
	}
	for section, amounts := range map[string]map[string]string{"requests": s.Requests, "limits": s.Limits} {
		for name, amount := range amounts {
			if _, err := parseAmount(name, amount); err != nil {
				return err
			}
			fields.Set(container, fields.Named("resources", section, name), amount)
		}
	}
	return nil
}

// parseAmount also catches 512m for 512Mi, which the server takes for half a byte.
func parseAmount(name, amount string) (resource.Quantity, error) {
	parsed, err := resource.ParseQuantity(amount)
	if err != nil || parsed.Sign() < 0 || name != "cpu" && strings.HasSuffix(amount, "m") {
		return parsed, refusal("Write CPU as in 500m or 2, and bytes as in 512Mi or 4Gi.", "%q is no amount of %s", amount, name)
	}
	return parsed, nil
}

// containerNamed finds a container of a Pod, a Pod template or a CronJob.
func containerNamed(content map[string]any, name string) (map[string]any, error) {
	var names []string
	for _, spec := range []string{"spec.template.spec.", "spec.jobTemplate.spec.template.spec.", "spec."} {
		for _, list := range []string{"containers", "initContainers"} {
			found, _ := fields.Get(content, fields.Named(strings.Split(spec+list, ".")...))
			items, _ := found.([]any)
			for _, item := range items {
				container, _ := item.(map[string]any)
				if container["name"] == name || name == "" && list == "containers" && len(items) == 1 && container != nil {
					return container, nil
				}
				names = append(names, fmt.Sprint(container["name"]))
			}
		}
	}
	remedy := "Name one of " + strings.Join(names, ", ") + "."
	switch {
	case len(names) == 0:
		return nil, refusal("Choose a workload, such as a Deployment.", "a %s has no containers", content["kind"])
	case name == "":
		return nil, refusal(remedy, "it has several containers")
	}
	return nil, refusal(remedy, "it has no container %q", name)
}

func (r Rewrite) change(content map[string]any) error {
	var before, after map[string]any
	for text, into := range map[*string]*map[string]any{&r.Before: &before, &r.After: &after} {
		if err := utilyaml.UnmarshalStrict([]byte(*text), into); err != nil {
			return refusal("Correct it and try again.", "the edit is not valid YAML: %v", err)
		}
	}
	for _, name := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid"} {
		path := fields.Named(strings.Split(name, ".")...)
		live, _ := fields.Get(content, path)
		if edited, _ := fields.Get(after, path); !fields.Equal(live, edited) {
			return refusal("Leave it as it is. If you did, the object has been replaced: start again.", "%s is not that of the live object", name)
		}
	}
	return mergeEdit(content, before, after, "")
}

// mergeEdit carries an edit over to a live object that may have moved on in other fields.
func mergeEdit(live, before, after map[string]any, at string) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		inLive, _ := live[name].(map[string]any)
		inBefore, _ := before[name].(map[string]any)
		inAfter, _ := after[name].(map[string]any)
		switch {
		case fields.Equal(before[name], after[name]), fields.Equal(live[name], after[name]), at == "" && name == "status":
		case inLive != nil && inAfter != nil:
			if err := mergeEdit(inLive, inBefore, inAfter, at+"."+name); err != nil {
				return err
			}
		case at == ".metadata" && (name == "resourceVersion" || name == "generation"):
		case at == ".metadata" && name == "annotations" && after[name] == nil:
			// The editor was not shown all of them.
			if err := mergeEdit(inLive, inBefore, nil, at+"."+name); err != nil {
				return err
			}
		case !fields.Equal(live[name], before[name]):
			return refusal("Start again from the live object.", "someone else has changed %s.%s since you began to edit", at, name)
		case after[name] == nil:
			delete(live, name)
		default:
			live[name] = after[name]
		}
	}
	return nil
}
