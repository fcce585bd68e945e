package cluster

import (
	"encoding/json"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// The marks that reconsole leaves in a cluster.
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
}

type objectHeader struct {
	Metadata struct {
		Name, Namespace, UID, ResourceVersion string
		DeletionTimestamp                     *string
		Annotations                           struct {
			Record string `json:"reconsole.dev/record"`
		}
		Labels struct {
			Record *string `json:"reconsole.dev/record"`
		}
	}
}

func parseObject(t Type, raw []byte) (*Object, error) {
	var header objectHeader
	if err := json.Unmarshal(raw, &header); err != nil {
		return nil, fmt.Errorf("reading a %s from the server: %w", t.Kind, err)
	}
	meta := header.Metadata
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
