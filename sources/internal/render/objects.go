package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// objectsIn returns the objects of a file's documents, all of which must be manifests.
func objectsIn(file string, documents []manifest.Document) ([]*Object, error) {
	var objects []*Object
	for _, document := range documents {
		for _, item := range flatten(document) {
			object, err := newObject(file, item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// flatten returns a list's items, or else the document itself. Items lack JSON and Text.
func flatten(document manifest.Document) []manifest.Document {
	items, isList := document.Value.([]any)
	node := document.Node
	kind := text(document.Value, "kind")
	if !isList {
		value, found := manifest.Get(document.Value, manifest.Fields("items"))
		if items, isList = value.([]any); !found || !strings.HasSuffix(kind, "List") || !isList && value != nil {
			return []manifest.Document{document}
		}
		_, node = manifest.Child(node, Step{Field: "items"})
	}
	var flat []manifest.Document
	for i, item := range items {
		// The API server leaves the type off the items of a typed list.
		if fields, ok := item.(map[string]any); ok && len(kind) > len("List") && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(kind, "List"), text(document.Value, "apiVersion")
		}
		_, child := manifest.Child(node, Step{Index: i})
		flat = append(flat, flatten(manifest.Document{Value: item, Node: child, Line: child.Line})...)
	}
	return flat
}

// text returns a string field of unstructured content, or "".
func text(value any, path ...string) string {
	found, _ := manifest.Get(value, manifest.Fields(path...))
	result, _ := found.(string)
	return result
}

func newObject(file string, document manifest.Document) (*Object, error) {
	object := &Object{
		APIVersion: text(document.Value, "apiVersion"),
		Kind:       text(document.Value, "kind"),
		Namespace:  text(document.Value, "metadata", "namespace"),
		Name:       text(document.Value, "metadata", "name"),
		JSON:       document.JSON,
		File:       file,
		Line:       document.Line,
	}
	if object.JSON == nil {
		object.JSON, _ = json.Marshal(document.Value) // Its list has been marshalled.
	}
	for _, check := range []func(*Object, any) ([]string, *fault.Error){checkClear, checkIdentity, checkSecret} {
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
			return path, failure("Quote it: YAML reads 123, no and off as a number or a boolean.", "%s is not text", strings.Join(path, "."))
		}
	}
	switch {
	case object.Kind == "":
		return nil, failure(remedy, "the document has no kind")
	case object.APIVersion == "":
		return nil, failure(remedy, "the document has no apiVersion")
	case !apiVersionForm.MatchString(object.APIVersion):
		return []string{"apiVersion"}, failure("Write it like v1 or apps/v1.", "apiVersion is malformed")
	case object.Name == "" && text(value, "metadata", "generateName") == "":
		return []string{"metadata"}, failure(remedy, "the %s has no metadata.name", object.Kind)
	}
	return nil, nil
}

// checkSecret refuses here what the API server would refuse by quoting the value.
func checkSecret(object *Object, value any) ([]string, *fault.Error) {
	if !object.IsSecret() {
		return nil, nil
	}
	for _, section := range []string{"data", "stringData"} {
		content, _ := manifest.Get(value, manifest.Fields(section))
		entries, isMap := content.(map[string]any)
		if content != nil && !isMap {
			return []string{section}, failure("List its entries as key: value.", "%s is not a map", section)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			entry, isText := entries[key].(string)
			if entries[key] != nil && !isText {
				return []string{section, key}, failure("Quote the value.", "%s.%s is not text", section, key)
			}
			if decoded, _ := base64.StdEncoding.DecodeString(entry); hasCiphertext(decoded) {
				return []string{section, key}, encrypted()
			}
		}
	}
	return nil, nil
}

func checkClear(object *Object, _ any) ([]string, *fault.Error) {
	if hasCiphertext(object.JSON) {
		return nil, encrypted()
	}
	return nil, nil
}

var ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:`)

func hasCiphertext(data []byte) bool {
	return bytes.Contains(data, []byte("ENC[AES256_GCM,")) && ciphertext.Match(data)
}

func encrypted() *fault.Error {
	return failure("Decrypt it before reconsole reads it, or leave it out of this app.", "the content is encrypted with SOPS, which reconsole does not decrypt")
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

func checkSet(objects []*Object) error {
	if len(objects) > maxObjects {
		return failure("Split the app.", "the source renders over the limit of %d objects", maxObjects)
	}
	seen := make(map[string]*Object, len(objects))
	for _, object := range objects {
		if first := seen[object.ID()]; first != nil && object.Name != "" {
			return duplicate(first, object)
		}
		seen[object.ID()] = object
	}
	return nil
}

func duplicate(first, second *Object) error {
	where := first.File
	if first.Line > 0 {
		where = fmt.Sprintf("%s:%d", first.File, first.Line)
	}
	err := failure("Remove or rename one of the two.", "also declared at %s", where)
	err.Object = second.title()
	return err.At(second.File, second.Line)
}
