package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const acceptTable = "application/json;as=Table;v=v1;g=meta.k8s.io"

// TableColumns gives the printer columns of a type, for which it reads one row. It fails as a list of that namespace would.
func TableColumns(ctx context.Context, c *Client, t Type, namespace string) ([]metav1.TableColumnDefinition, error) {
	body, err := c.send(ctx, c.request("GET", t, namespace, "").Param("limit", "1").Param("includeObject", "None").SetHeader("Accept", acceptTable))
	if err != nil {
		return nil, err
	}
	var table metav1.Table
	if err := json.Unmarshal(body, &table); err != nil {
		return nil, fmt.Errorf("reading the columns of %s: %w", t.Plural, err)
	}
	return table.ColumnDefinitions, nil
}

// Row is what the JSON of an Object holds under ListOptions.Table.
type Row struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Cells    []json.RawMessage `json:"cells"`
}

// parseRow turns a row of a Table into an Object. It drops the annotations, of which one may repeat a Secret's values.
func parseRow(t Type, raw []byte) (*Object, error) {
	var row struct {
		Cells  []json.RawMessage
		Object metav1.PartialObjectMetadata
	}
	if err := json.Unmarshal(raw, &row); err != nil {
		return nil, fmt.Errorf("reading a %s from the server: %w", t.Kind, err)
	}
	meta := row.Object.ObjectMeta
	meta.Annotations, meta.ManagedFields = nil, nil
	kept, err := json.Marshal(Row{meta, row.Cells})
	return &Object{
		Key: t.Key(meta.Namespace, meta.Name), APIVersion: t.APIVersion(), UID: string(meta.UID), ResourceVersion: meta.ResourceVersion,
		Terminating: meta.DeletionTimestamp != nil, JSON: kept,
	}, err
}

// parseTableEvent reads the Table of a watch event. That has one row, or for a bookmark perhaps none.
func parseTableEvent(t Type, raw []byte) (*Object, error) {
	var table struct {
		Metadata metav1.ListMeta
		Rows     []json.RawMessage
	}
	if err := json.Unmarshal(raw, &table); err != nil {
		return nil, fmt.Errorf("reading a %s from the server: %w", t.Kind, err)
	}
	if len(table.Rows) == 0 {
		return &Object{ResourceVersion: table.Metadata.ResourceVersion}, nil
	}
	return parseRow(t, table.Rows[0])
}

// KindNames are the words that name a kind which can be listed.
type KindNames struct {
	Kind, Group, Plural string
	// Aliases are its singular and its short names, in lower case.
	Aliases    []string
	Namespaced bool
}

// String is the name that means no other kind, such as deployments.apps.
func (k KindNames) String() string { return strings.TrimSuffix(k.Plural+"."+k.Group, ".") }

// KnownKinds lists the kinds that can be listed, the server's preferred groups first. It makes no request, so
// it is as old as the last discovery, and empty before the first. Callers must not change it.
func KnownKinds(c *Client) []KindNames {
	if table := c.kinds.last(); table != nil {
		return table.listable
	}
	return nil
}

// KnownType is Client.TypeNamed without a request, unless the last discovery lacks the name.
func KnownType(ctx context.Context, c *Client, name string) (Type, error) {
	if table := c.kinds.last(); table != nil {
		if served, known := table.byName[strings.ToLower(name)]; known {
			return served, nil
		}
	}
	return c.TypeNamed(ctx, name)
}
