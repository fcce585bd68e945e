package testenv

import (
	"errors"
	"io"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// Apply applies YAML documents server-side as manager, taking any conflicting field.
// Objects that name no namespace go into namespace. It waits for kinds whose CRD is new.
func (c *Cluster) Apply(t testing.TB, manager, namespace, manifests string) []*unstructured.Unstructured {
	t.Helper()
	var applied []*unstructured.Unstructured
	documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096)
	for {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return applied
		}
		check(t, err)
		if len(object.Object) > 0 {
			applied = append(applied, c.applyOne(t, manager, namespace, object))
		}
	}
}

func (c *Cluster) applyOne(t testing.TB, manager, namespace string, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	kind := object.GroupVersionKind()
	var mapping *meta.RESTMapping
	Eventually(t, "the cluster to serve "+kind.String(), func() bool {
		var err error
		if mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
			c.mapper.Reset()
		}
		return err == nil
	})
	if own := object.GetNamespace(); own != "" {
		namespace = own
	}
	live, err := c.scoped(mapping, namespace).Apply(t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: true})
	check(t, err)
	return live
}

// Patch makes an ordinary update as manager, like kubectl patch. ref is as for Get. A patch that is a list is a
// JSON patch; any other is a strategic merge patch, or a merge patch for a custom resource. YAML will do.
func (c *Cluster) Patch(t testing.TB, manager, namespace, ref, patch string, subresource ...string) *unstructured.Unstructured {
	t.Helper()
	resource, name := c.resolve(t, namespace, ref)
	var content any
	check(t, yaml.Unmarshal([]byte("---\n"+patch), &content))
	body, err := yaml.ToJSON([]byte("---\n" + patch))
	check(t, err)
	kind := types.StrategicMergePatchType
	if _, isList := content.([]any); isList {
		kind = types.JSONPatchType
	}
	options := metav1.PatchOptions{FieldManager: manager}
	live, err := resource.Patch(t.Context(), name, kind, body, options, subresource...)
	if apierrors.IsUnsupportedMediaType(err) {
		live, err = resource.Patch(t.Context(), name, types.MergePatchType, body, options, subresource...)
	}
	check(t, err)
	return live
}

// Get returns an object, or nil if there is none. ref is "deployment/web" or "widgets.example.com/one".
func (c *Cluster) Get(t testing.TB, namespace, ref string) *unstructured.Unstructured {
	t.Helper()
	resource, name := c.resolve(t, namespace, ref)
	live, err := resource.Get(t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(t, err)
	return live
}

// Delete asks for an object's deletion, without waiting for finalizers. ref is as for Get.
func (c *Cluster) Delete(t testing.TB, namespace, ref string) {
	t.Helper()
	resource, name := c.resolve(t, namespace, ref)
	background := metav1.DeletePropagationBackground
	check(t, resource.Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &background}))
}

func (c *Cluster) resolve(t testing.TB, namespace, ref string) (dynamic.ResourceInterface, string) {
	t.Helper()
	resource, name, found := strings.Cut(ref, "/")
	if !found {
		t.Fatalf("%q is not KIND/NAME", ref)
	}
	partial := schema.ParseGroupResource(strings.ToLower(resource)).WithVersion("")
	kind, err := c.mapper.KindFor(partial)
	if err != nil {
		c.mapper.Reset()
		kind, err = c.mapper.KindFor(partial)
	}
	check(t, err)
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	check(t, err)
	return c.scoped(mapping, namespace), name
}

func (c *Cluster) scoped(mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource)
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(namespace)
}
