package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// ErrNoSchema says that the server publishes no schema for a kind, as for a moment after its CRD is made.
var ErrNoSchema = errors.New("the cluster publishes no schema for this kind")

var schemaReference = regexp.MustCompile(`"\$ref":\s*"#/components/schemas/([^"]+)"`)

// parsedDocuments has the models of recent OpenAPI documents by their content's hash. Clusters of one version, such as
// a hub's spokes, serve the same megabytes. They are then parsed and kept once.
var parsedDocuments = lru.New(32)

type schemaCache struct {
	// index is nil, and so are a group's models, where the path is not served.
	index       refreshed[map[string]string]
	substituted atomic.Bool
	// served is set once the index has been read. No proxy is then in the way, and a refusal is a failure.
	served atomic.Bool

	mu          sync.Mutex
	groups      map[schema.GroupVersion]*groupSchemas
	definitions map[schema.GroupVersionKind]*refreshed[typed.ParseableType]
}

// groupSchemas is one OpenAPI document. A kind's models are converted when it is first asked for.
type groupSchemas struct {
	url    string
	models refreshed[*groupModels]
}

type groupModels struct {
	raw   map[string]json.RawMessage
	names map[schema.GroupVersionKind]string

	mu    sync.Mutex
	types map[string]typed.ParseableType
}

// Schema returns a kind's merge schema, from an index of OpenAPI documents
// that is no older than since. A document is read again only if its hash has changed.
// Where OpenAPI v3 is not served it returns a substitute; see SubstitutesSchemas.
func (c *Client) Schema(ctx context.Context, kind schema.GroupVersionKind, since time.Time) (typed.ParseableType, error) {
	parseable, err := c.schemaSince(ctx, kind, since)
	if recent := time.Now().Add(-missAge); (errors.Is(err, ErrNoSchema) || errors.Is(err, errOpenAPIRefused)) && since.Before(recent) {
		parseable, err = c.schemaSince(ctx, kind, recent)
	}
	if errors.Is(err, errOpenAPIRefused) {
		return c.substituteSchema(ctx, kind, since)
	}
	return parseable, err
}

func (c *Client) schemaSince(ctx context.Context, kind schema.GroupVersionKind, since time.Time) (typed.ParseableType, error) {
	index, err := c.schemas.index.get(ctx, since, c.loadSchemaIndex)
	if err != nil {
		return typed.ParseableType{}, err
	}
	if index == nil {
		return typed.ParseableType{}, errOpenAPIRefused
	}
	address, ok := index[groupVersionPath(kind.GroupVersion())]
	if !ok {
		return typed.ParseableType{}, ErrNoSchema
	}
	group := c.schemas.group(kind.GroupVersion(), address)
	load := func(ctx context.Context) (*groupModels, error) { return c.loadModels(ctx, kind.GroupVersion()) }
	models, err := group.models.get(ctx, time.Time{}, load)
	if err == nil && models == nil {
		// A server that is starting refuses too, so a refusal is not kept for as long as a document.
		models, err = group.models.get(ctx, since, load)
	}
	if err != nil {
		return typed.ParseableType{}, err
	}
	if models == nil {
		return typed.ParseableType{}, errOpenAPIRefused
	}
	return models.typeOf(kind)
}

func (s *schemaCache) group(gv schema.GroupVersion, address string) *groupSchemas {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = map[schema.GroupVersion]*groupSchemas{}
	}
	if known := s.groups[gv]; known == nil || known.url != address {
		s.groups[gv] = &groupSchemas{url: address}
	}
	return s.groups[gv]
}

// openAPI reads a document. It is nil if the path is not served, which some proxies say with a web page.
func (c *Client) openAPI(ctx context.Context, path string) ([]byte, error) {
	body, err := c.send(ctx, c.rest.Get().AbsPath("openapi/v3", path).SetHeader("Accept", "application/json"))
	if refusedForGood(err) || (err == nil && !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))) {
		return nil, nil
	}
	return body, err
}

func (c *Client) loadSchemaIndex(ctx context.Context) (map[string]string, error) {
	body, err := c.openAPI(ctx, "")
	if body == nil && err == nil && c.schemas.served.Load() {
		err = errors.New("the cluster has stopped serving OpenAPI v3")
	}
	if body == nil {
		return nil, err
	}
	c.schemas.served.Store(true)
	var root struct {
		Paths map[string]struct{ ServerRelativeURL string }
	}
	if err := json.Unmarshal(body, &root); err != nil {
		return nil, fmt.Errorf("reading the OpenAPI index: %w", err)
	}
	index := make(map[string]string, len(root.Paths))
	for path, entry := range root.Paths {
		index[path] = entry.ServerRelativeURL
	}
	return index, nil
}

func (c *Client) loadModels(ctx context.Context, gv schema.GroupVersion) (*groupModels, error) {
	// The hash is left out of the request: a stale one is answered by a redirect that drops a proxy's path prefix.
	body, err := c.openAPI(ctx, groupVersionPath(gv))
	if body == nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	if known, ok := parsedDocuments.Get(sum); ok {
		return known.(*groupModels), nil
	}
	models, err := parseModels(body)
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI document of %s: %w", gv, err)
	}
	parsedDocuments.Add(sum, models)
	return models, nil
}

func parseModels(body []byte) (*groupModels, error) {
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return nil, err
	}
	models := &groupModels{
		raw:   document.Components.Schemas,
		names: map[schema.GroupVersionKind]string{},
		types: map[string]typed.ParseableType{},
	}
	for name, raw := range models.raw {
		var model struct {
			Kinds []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		if bytes.Contains(raw, []byte("x-kubernetes-group-version-kind")) && json.Unmarshal(raw, &model) == nil {
			for _, kind := range model.Kinds {
				models.names[kind] = name
			}
		}
	}
	return models, nil
}

func (m *groupModels) typeOf(kind schema.GroupVersionKind) (typed.ParseableType, error) {
	name, ok := m.names[kind]
	if !ok {
		return typed.ParseableType{}, ErrNoSchema
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.types[name]; ok {
		return known, nil
	}
	needed := map[string]*spec.Schema{}
	if err := m.collect(name, needed); err != nil {
		return typed.ParseableType{}, fmt.Errorf("reading the schema of %s: %w", kind.Kind, err)
	}
	parseable, err := convert(name, needed)
	if err != nil {
		return typed.ParseableType{}, fmt.Errorf("converting the schema of %s: %w", kind.Kind, err)
	}
	m.types[name] = parseable
	return parseable, nil
}

// convert makes the merge schema of one of the models.
func convert(name string, models map[string]*spec.Schema) (typed.ParseableType, error) {
	converted, err := schemaconv.ToSchemaFromOpenAPI(models, false)
	parseable := typed.ParseableType{Schema: converted}
	parseable.TypeRef.NamedType = &name
	return parseable, err
}

// collect parses a model and those that it refers to.
func (m *groupModels) collect(name string, into map[string]*spec.Schema) error {
	if into[name] != nil {
		return nil
	}
	into[name] = &spec.Schema{}
	if err := into[name].UnmarshalJSON(m.raw[name]); err != nil {
		return err
	}
	for _, match := range schemaReference.FindAllSubmatch(m.raw[name], -1) {
		if err := m.collect(string(match[1]), into); err != nil {
			return err
		}
	}
	return nil
}
