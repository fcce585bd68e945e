package remediate

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/engine/internal/api"
)

type dropFinalizer api.DropFinalizer

func (d dropFinalizer) change(content map[string]any) error {
	object := unstructured.Unstructured{Object: content}
	if object.GetDeletionTimestamp() == nil {
		return api.Refusal("", "it is not being deleted, so its finalizers stay")
	}
	left := slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return name == d.Name })
	if len(left) == 0 {
		left = nil
	}
	object.SetFinalizers(left)
	return nil
}

func (d dropFinalizer) warnings() []string {
	return []string{
		"This skips the clean-up that " + d.Name + " stands for. Whatever its controller would have removed or saved first, also outside the cluster, is left as it is.",
		"The object goes for good with its last finalizer. That cannot be undone.",
	}
}
