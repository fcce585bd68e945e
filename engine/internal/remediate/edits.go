package remediate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

// edit is an api.Edit, ready to be made.
type edit struct {
	// verb starts the preview's title.
	verb string
	// change edits a live object's content in place.
	change func(content map[string]any) error
}

func editOf(given api.Edit) edit {
	switch e := api.UnwrapEdit(given).(type) {
	case api.Scale:
		return edit{"Scale", scale(e).change}
	case api.Autoscale:
		return edit{"Set the bounds of", autoscale(e).change}
	case api.Restart:
		return edit{"Restart", restart(e).change}
	case api.SetImage:
		return edit{"Set the image of", setImage(e).change}
	case api.SetResources:
		return edit{"Set the resources of", setResources(e).change}
	case api.Rewrite:
		return edit{"Edit", rewrite(e).change}
	case api.Resize:
		return edit{"Grow", resize(e).change}
	case api.PutBack:
		return edit{"Undo a change of", putBack(api.SwapsOf(e)).change}
	case api.DropFinalizer:
		return edit{"Remove a finalizer of", dropFinalizer(e).change}
	default:
		return edit{"Edit", func(map[string]any) error { return api.Refusal("", "%T is no edit that reconsole knows", e) }}
	}
}

type (
	scale        api.Scale
	autoscale    api.Autoscale
	restart      api.Restart
	setImage     api.SetImage
	setResources api.SetResources
	rewrite      api.Rewrite
	resize       api.Resize
	putBack      []api.Swap
)

var (
	specReplicas   = fields.Named("spec", "replicas")
	storageRequest = fields.Named("spec", "resources", "requests", "storage")
	restartedAt    = fields.Named("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
)

func (s scale) change(content map[string]any) error {
	if !fields.Has(content, specReplicas) {
		return api.Refusal("Choose a Deployment or a StatefulSet.", "a %s has no replicas", content["kind"])
	}
	fields.Set(content, specReplicas, s.Replicas)
	return nil
}

func (s autoscale) change(content map[string]any) error {
	minimum, maximum := boundsPaths(content)
	if maximum == nil {
		return api.Refusal("Scale it instead.", "a %s is no autoscaler", content["kind"])
	}
	if s.Min != 0 {
		fields.Set(content, minimum, s.Min)
	}
	if s.Max != 0 {
		fields.Set(content, maximum, s.Max)
	}
	return nil
}

func restartable(kind string) bool {
	return kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

func (r restart) change(content map[string]any) error {
	if kind, _ := content["kind"].(string); !restartable(kind) {
		return api.Refusal("Choose a Deployment, a StatefulSet or a DaemonSet.", "a %s cannot be restarted", kind)
	}
	if paused, _ := fields.Get(content, fields.Named("spec", "paused")); paused == true {
		return api.Refusal("Set spec.paused to false first.", "its rollout is paused, so no Pod would restart")
	}
	fields.Set(content, restartedAt, r.At.Format(time.RFC3339))
	return nil
}

func (s setImage) change(content map[string]any) error {
	container, err := containerNamed(content, s.Container)
	if err == nil {
		container["image"] = s.Image
	}
	return err
}

func (s setResources) change(content map[string]any) error {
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

func (r resize) change(content map[string]any) error {
	fields.Set(content, storageRequest, r.Size)
	return nil
}

func (p putBack) change(content map[string]any) error {
	for _, swap := range p {
		switch now, _ := fields.Get(content, swap.Path); {
		case fields.Equal(now, swap.To):
		case !fields.Equal(now, swap.From):
			return api.Refusal("Undo the later change first.", "%s has been changed again since", swap.Path)
		case swap.To == nil:
			fields.Remove(content, swap.Path)
		default:
			fields.Set(content, swap.Path, runtime.DeepCopyJSONValue(swap.To))
		}
	}
	return nil
}

// parseAmount also catches 512m for 512Mi, which the server takes for half a byte.
func parseAmount(name, amount string) (resource.Quantity, error) {
	parsed, err := resource.ParseQuantity(amount)
	if err != nil || parsed.Sign() < 0 || name != "cpu" && strings.HasSuffix(amount, "m") {
		return parsed, api.Refusal("Write CPU as in 500m or 2, and bytes as in 512Mi or 4Gi.", "%q is no amount of %s", amount, name)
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
		return nil, api.Refusal("Choose a workload, such as a Deployment.", "a %s has no containers", content["kind"])
	case name == "":
		return nil, api.Refusal(remedy, "it has several containers")
	}
	return nil, api.Refusal(remedy, "it has no container %q", name)
}

func (r rewrite) change(content map[string]any) error {
	var before, after map[string]any
	for text, into := range map[*string]*map[string]any{&r.Before: &before, &r.After: &after} {
		if err := utilyaml.UnmarshalStrict([]byte(*text), into); err != nil {
			return api.Refusal("Correct it and try again.", "the edit is not valid YAML: %v", err)
		}
	}
	for _, name := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid"} {
		path := fields.Named(strings.Split(name, ".")...)
		live, _ := fields.Get(content, path)
		if edited, _ := fields.Get(after, path); !fields.Equal(live, edited) {
			return api.Refusal("Leave it as it is. If you did, the object has been replaced: start again.", "%s is not that of the live object", name)
		}
	}
	// The editor was shown masks for the values that come from secrets.
	edited, ok := mask.Restore(after, before, content)
	shown, unchanged := mask.Restore(before, before, content)
	if !unchanged {
		return api.Refusal("Start again from the live object.", "someone else has changed a masked value, or its list, since you began to edit")
	}
	if !ok {
		return api.Refusal("Leave each "+mask.Live+" in its place, or replace it with a value.", "a masked value has been moved or copied, so its own value cannot be told")
	}
	before, _ = shown.(map[string]any)
	after, _ = edited.(map[string]any)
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
			// The editor was not shown reconsole's own annotation, so deleting the section must not delete that.
			if err := mergeEdit(inLive, inBefore, nil, at+"."+name); err != nil {
				return err
			}
		case !fields.Equal(live[name], before[name]):
			return api.Refusal("Start again from the live object.", "someone else has changed %s.%s since you began to edit", at, name)
		case after[name] == nil:
			delete(live, name)
		default:
			live[name] = after[name]
		}
	}
	return nil
}
