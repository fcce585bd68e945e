package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// The annotations and the label that reconsole puts on objects.
const (
	// AnnotationRecord names the record of the app that applied an object, as namespace/name.
	AnnotationRecord = "reconsole.dev/record"
	// AnnotationApplied holds digests of what was last applied.
	AnnotationApplied = "reconsole.dev/applied"
	// LabelRecord marks the ConfigMaps that are records.
	LabelRecord = "reconsole.dev/record"
)

// Object is a live object. It is kept as JSON, a tenth of the size of its maps, and never changed.
type Object struct {
	Key             Key
	APIVersion      string
	UID             string
	ResourceVersion string
	// Record is the value of AnnotationRecord.
	Record string
	// IsRecord holds for an object with LabelRecord.
	IsRecord    bool
	Terminating bool
	JSON        []byte
	// Warnings are those that the server sent with this object, as its answer to a write or a dry run.
	Warnings []string
}

type objectHeader struct {
	Name, Namespace, UID, ResourceVersion string
	DeletionTimestamp                     *string
	Annotations                           struct {
		Record string `json:"reconsole.dev/record"`
	}
	Labels struct {
		Record *string `json:"reconsole.dev/record"`
	}
}

// DecodeMetadata fills a struct from the metadata of an object's JSON, without reading on to the spec, which may be huge.
func DecodeMetadata(object []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return cmp.Or(err, errors.New("it is not a JSON object"))
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		if name == "metadata" {
			return decoder.Decode(into)
		}
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}

// parseObject reads only the metadata. The caller must have checked that raw is valid JSON.
func parseObject(t Type, raw []byte) (*Object, error) {
	var meta objectHeader
	if err := DecodeMetadata(raw, &meta); err != nil {
		return nil, fmt.Errorf("reading a %s from the server: %w", t.Kind, err)
	}
	return &Object{
		Key:             t.Key(meta.Namespace, meta.Name),
		APIVersion:      t.APIVersion(),
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Record:          meta.Annotations.Record,
		IsRecord:        meta.Labels.Record != nil,
		Terminating:     meta.DeletionTimestamp != nil,
		JSON:            raw,
	}, nil
}

// Content parses the object into maps that are the caller's own.
func (o *Object) Content() map[string]any {
	content := map[string]any{}
	// parseObject has shown that this is a JSON object.
	_ = kjson.Unmarshal(o.JSON, &content)
	// The items of a list come without these two.
	content["apiVersion"], content["kind"] = o.APIVersion, o.Key.Kind
	return content
}

// Decode fills a struct from the object.
func (o *Object) Decode(into any) error {
	if err := json.Unmarshal(o.JSON, into); err != nil {
		return fmt.Errorf("reading %s: %w", o.Key, err)
	}
	return nil
}
