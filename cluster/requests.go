package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/reconsole/reconsole/internal/manifest"
)

// WriteOptions say how an object is written.
type WriteOptions struct {
	Manager string
	// Force takes fields from other managers, in an apply.
	Force  bool
	DryRun bool
}

// DeleteOptions say how an object is deleted.
type DeleteOptions struct {
	// Propagation defaults to background.
	Propagation metav1.DeletionPropagation
	DryRun      bool
}

// ListOptions narrow a list.
type ListOptions struct {
	Labels, Fields string
	// MetadataOnly has the server send nothing of an object but its metadata.
	MetadataOnly bool
	// Table has the server send each object's metadata and its printer columns. The Object then holds a Row.
	Table bool
}

func (c *Client) request(verb string, t Type, namespace, name string) *rest.Request {
	request := c.rest.Verb(verb).AbsPath(groupVersionPath(t.GroupVersion())).
		NamespaceIfScoped(namespace, t.Namespaced && namespace != "").Resource(t.Plural).
		SetHeader("Accept", "application/json")
	if name != "" {
		request.Name(name)
	}
	return request
}

func (c *Client) object(ctx context.Context, t Type, request *rest.Request) (*Object, error) {
	body, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	if !json.Valid(body) {
		return nil, fmt.Errorf("reading a %s from the server: the reply is not JSON, or was cut short", t.Kind)
	}
	// The reply's buffer has slack that a cached object would hold on to.
	return parseObject(t, append(make([]byte, 0, len(body)), body...))
}

func (c *Client) write(ctx context.Context, t Type, request *rest.Request, contentType string, body any, options WriteOptions) (*Object, error) {
	encoded, err := manifest.MarshalJSON(body)
	if err != nil {
		return nil, fmt.Errorf("encoding a %s: %w", t.Kind, err)
	}
	request.SetHeader("Content-Type", contentType).Param("fieldManager", options.Manager).Body(encoded)
	if options.Force {
		request.Param("force", "true")
	}
	if options.DryRun {
		request.Param("dryRun", "All")
	}
	var warnings warningList
	written, err := c.object(ctx, t, request.WarningHandler(&warnings))
	if err == nil {
		written.Warnings = warnings
	}
	return written, err
}

// warningList collects the warnings of one request.
type warningList []string

// HandleWarningHeader implements rest.WarningHandler. Codes other than 299 come from caches on the way.
func (w *warningList) HandleWarningHeader(code int, _, text string) {
	if code == 299 && text != "" && !slices.Contains(*w, text) {
		*w = append(*w, text)
	}
}

// Get reads an object from the server. It returns nil for one that does not exist.
func (c *Client) Get(ctx context.Context, t Type, key Key) (*Object, error) {
	object, err := c.object(ctx, t, c.request("GET", t, key.Namespace, key.Name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// Create makes an object that must not exist yet.
func (c *Client) Create(ctx context.Context, t Type, namespace string, body any, options WriteOptions) (*Object, error) {
	request := c.request("POST", t, namespace, "").Param("fieldValidation", "Strict")
	return c.write(ctx, t, request, "application/json", body, options)
}

// Update replaces an object.
func (c *Client) Update(ctx context.Context, t Type, key Key, body any, options WriteOptions) (*Object, error) {
	return c.write(ctx, t, c.request("PUT", t, key.Namespace, key.Name), "application/json", body, options)
}

// Patch sends a patch of any type, a server-side apply included.
func (c *Client) Patch(ctx context.Context, t Type, key Key, kind types.PatchType, body any, options WriteOptions) (*Object, error) {
	return c.write(ctx, t, c.request("PATCH", t, key.Namespace, key.Name), string(kind), body, options)
}

// Delete deletes exactly the object that was seen: one that has been changed or
// made anew since is refused with a conflict. One that is gone is no error.
func (c *Client) Delete(ctx context.Context, t Type, seen *Object, options DeleteOptions) error {
	uid, propagation := types.UID(seen.UID), options.Propagation
	if propagation == "" {
		propagation = metav1.DeletePropagationBackground
	}
	body := metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: &seen.ResourceVersion},
		PropagationPolicy: &propagation,
	}
	if options.DryRun {
		body.DryRun = []string{metav1.DryRunAll}
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = c.send(ctx, c.request("DELETE", t, seen.Key.Namespace, seen.Key.Name).SetHeader("Content-Type", "application/json").Body(encoded))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// List reads a type's objects in one namespace, or in all when it is empty.
func (c *Client) List(ctx context.Context, t Type, namespace string, options ListOptions) ([]*Object, error) {
	var objects []*Object
	_, err := c.list(ctx, t, namespace, options, func(object *Object) { objects = append(objects, object) })
	return objects, err
}

// narrow applies the options to a request. partial is the kind that the server answers with under MetadataOnly.
func (o ListOptions) narrow(request *rest.Request, partial string) *rest.Request {
	if o.MetadataOnly {
		request.SetHeader("Accept", "application/json;as="+partial+";v=v1;g=meta.k8s.io")
	}
	if o.Table {
		request.SetHeader("Accept", acceptTable).Param("includeObject", "Metadata")
	}
	if o.Labels != "" {
		request.Param("labelSelector", o.Labels)
	}
	if o.Fields != "" {
		request.Param("fieldSelector", o.Fields)
	}
	return request
}

// list hands over one item at a time, so that a crowded kind is never in memory
// whole. It returns the list's resourceVersion.
func (c *Client) list(ctx context.Context, t Type, namespace string, options ListOptions, each func(*Object)) (string, error) {
	var page metav1.ListMeta
	for {
		request := options.narrow(c.request("GET", t, namespace, ""), "PartialObjectMetadataList").Param("limit", "2000")
		if page.Continue != "" {
			request.Param("continue", page.Continue)
		}
		var err error
		if page, err = c.listPage(ctx, t, request, each); err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
	}
}

func (c *Client) listPage(ctx context.Context, t Type, request *rest.Request, each func(*Object)) (metav1.ListMeta, error) {
	if err := c.plugin.await(ctx); err != nil {
		return metav1.ListMeta{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	return decodeList(t, body, each)
}

func decodeList(t Type, body io.Reader, each func(*Object)) (meta metav1.ListMeta, err error) {
	decoder := json.NewDecoder(body)
	if _, err = decoder.Token(); err != nil {
		return meta, err
	}
	for err == nil && decoder.More() {
		var name json.Token
		if name, err = decoder.Token(); err != nil {
			break
		}
		switch name {
		case "metadata":
			err = decoder.Decode(&meta)
		case "items":
			err = decodeItems(t, decoder, parseObject, each)
		case "rows":
			err = decodeItems(t, decoder, parseRow, each)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		// A reply that was cut short must not pass for a short list.
		_, err = decoder.Token()
	}
	return meta, err
}

func decodeItems(t Type, decoder *json.Decoder, parse func(Type, []byte) (*Object, error), each func(*Object)) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	}
	for decoder.More() {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		object, err := parse(t, raw)
		if err != nil {
			return err
		}
		each(object)
	}
	_, err := decoder.Token()
	return err
}
