package toolkit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Object is one rendered manifest. Lists are flattened, and the namespace is as the source left it.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// JSON is the whole object with sorted keys, which is far smaller than its maps.
	JSON []byte
	// Source indexes the app's sources.
	Source int
	// File, relative to that source's root, and Line say where the object is declared.
	File string
	Line int
	// Unstable marks an object that came out differently from two renders of one input.
	Unstable  bool
	Variation Variation
	// Secrecy is nil unless a value comes from a secret, such as a file that is encrypted with SOPS.
	Secrecy *Secrecy
}

// ObjectsIn returns the objects of a file's documents, all of which must be manifests.
func ObjectsIn(file string, documents []manifest.Document) ([]*Object, error) {
	var objects []*Object
	for _, document := range documents {
		for _, item := range Flatten(document) {
			object, err := NewObject(file, item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// Flatten returns the items of a list, or else the document itself. The items have no JSON and no Text.
func Flatten(document manifest.Document) []manifest.Document {
	items, isList := document.Value.([]any)
	node := document.Node
	kind := manifest.StringAt(document.Value, "kind")
	if !isList {
		value, found := manifest.Get(document.Value, manifest.Fields("items"))
		if items, isList = value.([]any); !found || !strings.HasSuffix(kind, "List") || !isList && value != nil {
			return []manifest.Document{document}
		}
		_, node = manifest.Child(node, manifest.Step{Field: "items"})
	}
	var flat []manifest.Document
	for i, item := range items {
		// The API server leaves the type off the items of a typed list.
		if fields, ok := item.(map[string]any); ok && len(kind) > len("List") && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(kind, "List"), manifest.StringAt(document.Value, "apiVersion")
		}
		_, child := manifest.Child(node, manifest.Step{Index: i})
		flat = append(flat, Flatten(manifest.Document{Value: item, Node: child, Line: child.Line})...)
	}
	return flat
}

// NewObject checks that a document is a manifest that can be applied, and returns its object.
func NewObject(file string, document manifest.Document) (*Object, error) {
	object := &Object{
		APIVersion: manifest.StringAt(document.Value, "apiVersion"),
		Kind:       manifest.StringAt(document.Value, "kind"),
		Namespace:  manifest.StringAt(document.Value, "metadata", "namespace"),
		Name:       manifest.StringAt(document.Value, "metadata", "name"),
		JSON:       document.JSON,
		File:       file,
		Line:       document.Line,
	}
	if object.JSON == nil {
		// This cannot fail: the list that holds the item has been marshalled.
		object.JSON, _ = manifest.MarshalJSON(document.Value)
	}
	for _, check := range []func(*Object, any) ([]string, *fault.Error){checkIdentity, checkSecretKeys, checkSecret} {
		if path, err := check(object, document.Value); err != nil {
			if object.Kind != "" && object.Name != "" {
				err.Object = object.title()
			}
			return nil, err.At(file, document.LineOf(manifest.Fields(path...)...))
		}
	}
	return object, nil
}

var apiVersionForm = regexp.MustCompile(`^([^/\s]+/)?[^/\s]+$`)

func checkIdentity(object *Object, value any) ([]string, *fault.Error) {
	const remedy = "A manifest needs apiVersion, kind and metadata.name. Look for a misspelling or a stray ---."
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		field, _ := manifest.Get(value, manifest.Fields(path...))
		if _, isText := field.(string); field != nil && !isText {
			return path, Failure("Quote it: YAML reads 123, no and off as a number or a boolean.", "%s is not text", strings.Join(path, "."))
		}
	}
	switch {
	case object.Kind == "":
		return nil, Failure(remedy, "the document has no kind")
	case object.APIVersion == "":
		return nil, Failure(remedy, "the document has no apiVersion")
	case !apiVersionForm.MatchString(object.APIVersion):
		return []string{"apiVersion"}, Failure("Write it like v1 or apps/v1.", "apiVersion is malformed")
	case object.Name == "" && manifest.StringAt(value, "metadata", "generateName") == "":
		return []string{"metadata"}, Failure(remedy, "the %s has no metadata.name", object.Kind)
	}
	return nil, nil
}

// checkSecret refuses a malformed Secret early. The API server would refuse it too, but its error would quote
// the value.
func checkSecret(object *Object, value any) ([]string, *fault.Error) {
	if !object.IsSecret() {
		return nil, nil
	}
	for _, section := range []string{"data", "stringData"} {
		content, _ := manifest.Get(value, manifest.Fields(section))
		entries, isMap := content.(map[string]any)
		if content != nil && !isMap {
			return []string{section}, Failure("List its entries as key: value.", "%s is not a map", section)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, isText := entries[key].(string); entries[key] != nil && !isText {
				return []string{section, key}, Failure("Quote the value.", "%s.%s is not text", section, key)
			}
		}
	}
	return nil, nil
}

// IsSecret reports whether the object is a core Secret.
func (o *Object) IsSecret() bool { return o.Kind == "Secret" && o.APIVersion == "v1" }

// ID tells objects apart, whatever their API version.
func (o *Object) ID() string {
	return o.APIVersion[:strings.Index(o.APIVersion, "/")+1] + o.title()
}

func (o *Object) title() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// Value returns a fresh unstructured copy of the object, with whole numbers as int64.
func (o *Object) Value() map[string]any {
	documents, err := manifest.Parse(o.File, o.JSON)
	if err != nil || len(documents) == 0 {
		return nil
	}
	fields, _ := documents[0].Value.(map[string]any)
	return fields
}

// CheckSet refuses a render with too many objects, or with one object twice. A hook of Helm's may have any name:
// it exists only at its own events. Argo CD only warns of a repeat, so its apps keep theirs for the caller to settle.
func (r *Run) CheckSet(objects []*Object) error {
	if len(objects) > maxObjects {
		return Failure("Split the app.", "the source renders over the limit of %d objects", maxObjects)
	}
	if OrZero(r.Source.Fallback).ArgoCD {
		return nil
	}
	seen := make(map[string]*Object, len(objects))
	for _, object := range objects {
		if IsHelmHook(object) {
			continue
		}
		if first := seen[object.ID()]; first != nil && object.Name != "" {
			return Duplicate(first, object)
		}
		seen[object.ID()] = object
	}
	return nil
}

// Duplicate is the error for an object that is declared twice.
func Duplicate(first, second *Object) error {
	where := first.File
	if first.Line > 0 {
		where = fmt.Sprintf("%s:%d", first.File, first.Line)
	}
	err := Failure("Remove or rename one of the two.", "also declared at %s", where)
	err.Object = second.title()
	return err.At(second.File, second.Line)
}
