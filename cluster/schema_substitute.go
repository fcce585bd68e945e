package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Some proxies do not pass /openapi/v3 on. A built-in kind then gets client-go's schema, and a custom kind the one in
// its CustomResourceDefinition.

var errOpenAPIRefused = errors.New("OpenAPI v3 is not served")

// SubstitutesSchemas reports whether Schema has had to do without the cluster's OpenAPI v3. It makes no request.
func (c *Client) SubstitutesSchemas() bool { return c.schemas.substituted.Load() }

// refusedForGood tells a path that is not served from one that is down. A substitute for the second would split
// objects into other fields for a moment.
func refusedForGood(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && slices.Contains([]int32{
		http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented,
	}, status.Status().Code)
}

var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

func (c *Client) substituteSchema(ctx context.Context, kind schema.GroupVersionKind, since time.Time) (typed.ParseableType, error) {
	c.schemas.substituted.Store(true)
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(kind)
	if known, err := builtInSchemas().ObjectToTyped(empty); err == nil {
		return typed.ParseableType{Schema: known.Schema(), TypeRef: known.TypeRef()}, nil
	}
	defined, err := c.schemas.definition(kind).get(ctx, since, func(ctx context.Context) (typed.ParseableType, error) {
		return c.loadDefinedSchema(ctx, kind)
	})
	if err == nil && defined.Schema == nil {
		err = ErrNoSchema
	}
	return defined, err
}

func (s *schemaCache) definition(kind schema.GroupVersionKind) *refreshed[typed.ParseableType] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.definitions == nil {
		s.definitions = map[schema.GroupVersionKind]*refreshed[typed.ParseableType]{}
	}
	if s.definitions[kind] == nil {
		s.definitions[kind] = &refreshed[typed.ParseableType]{}
	}
	return s.definitions[kind]
}

// loadDefinedSchema returns the zero value if the kind has no CustomResourceDefinition that this user may read.
func (c *Client) loadDefinedSchema(ctx context.Context, kind schema.GroupVersionKind) (typed.ParseableType, error) {
	served, err := c.Type(ctx, kind)
	if err != nil {
		return typed.ParseableType{}, err
	}
	definition, err := c.send(ctx, c.rest.Get().AbsPath("apis/apiextensions.k8s.io/v1/customresourcedefinitions", served.Plural+"."+kind.Group))
	if refusedForGood(err) {
		return typed.ParseableType{}, nil
	}
	if err != nil {
		return typed.ParseableType{}, err
	}
	defined, err := definedSchema(definition, kind.Version)
	if err != nil {
		return defined, fmt.Errorf("reading the CustomResourceDefinition of %s: %w", kind.Kind, err)
	}
	return defined, nil
}

func definedSchema(definition []byte, version string) (typed.ParseableType, error) {
	var parsed struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema *spec.Schema }
			}
		}
	}
	if err := json.Unmarshal(definition, &parsed); err != nil {
		return typed.ParseableType{}, err
	}
	for _, served := range parsed.Spec.Versions {
		if model := served.Schema.OpenAPIV3Schema; served.Name == version && model != nil {
			addObjectFields(model, true)
			return convert("resource", map[string]*spec.Schema{"resource": model})
		}
	}
	return typed.ParseableType{}, nil
}

// addObjectFields declares what the server adds to a resource's schema, and to that of each resource embedded in it.
func addObjectFields(model *spec.Schema, isResource bool) {
	for name, property := range model.Properties {
		addObjectFields(&property, false)
		model.Properties[name] = property
	}
	if model.Items != nil && model.Items.Schema != nil {
		addObjectFields(model.Items.Schema, false)
	}
	if model.AdditionalProperties != nil && model.AdditionalProperties.Schema != nil {
		addObjectFields(model.AdditionalProperties.Schema, false)
	}
	if embedded, _ := model.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded || isResource {
		var metadata spec.Schema
		// The constant is valid.
		_ = metadata.UnmarshalJSON([]byte(metadataSchema))
		model.SetProperty("apiVersion", *spec.StringProperty()).SetProperty("kind", *spec.StringProperty()).SetProperty("metadata", metadata)
	}
}

// metadataSchema has the parts of metadata that do not merge as plain maps do.
const metadataSchema = `{"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
	"finalizers": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
	"ownerReferences": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"],
		"items": {"type": "object", "x-kubernetes-map-type": "atomic", "properties": {"uid": {"type": "string"}}}}}}`
