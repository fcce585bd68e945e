package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Column is one of the values that `kubectl get` prints for an object.
type Column struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Columns gives the printer columns of a type's objects in one namespace, by name.
// The server works them out, so this needs no right to read the CRD.
func (c *Client) Columns(ctx context.Context, t Type, namespace string) (map[string][]Column, error) {
	body, err := c.send(ctx, c.request("GET", t, namespace, "").Param("includeObject", "None").
		SetHeader("Accept", acceptTable))
	if err != nil {
		return nil, err
	}
	var table struct {
		ColumnDefinitions []metav1.TableColumnDefinition
		Rows              []struct{ Cells []json.RawMessage }
	}
	if err := json.Unmarshal(body, &table); err != nil {
		return nil, fmt.Errorf("reading the columns of %s: %w", t.Plural, err)
	}
	byName := map[string][]Column{}
	for _, row := range table.Rows {
		var name string
		var columns []Column
		for i, cell := range row.Cells[:min(len(row.Cells), len(table.ColumnDefinitions))] {
			var value string
			if json.Unmarshal(cell, &value) != nil {
				value = string(cell)
			}
			// The server gives a date as an age, such as 5m, which would not advance on screen.
			if definition := table.ColumnDefinitions[i]; i == 0 {
				name = value
			} else if definition.Priority == 0 && definition.Type != "date" && value != "" {
				columns = append(columns, Column{definition.Name, value})
			}
		}
		byName[name] = columns
	}
	return byName, nil
}

// LogOptions choose a part of one container's log.
type LogOptions struct {
	Container        string
	Follow, Previous bool
	// Tail, when above zero, keeps that many of the last lines.
	Tail  int
	Since time.Time
}

// Log streams a Pod's log. Each line starts with its time in RFC 3339 and a space.
func (c *Client) Log(ctx context.Context, pod Key, options LogOptions) (io.ReadCloser, error) {
	request := c.rest.Get().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").
		Param("container", options.Container).Param("timestamps", "true").
		Param("follow", strconv.FormatBool(options.Follow)).Param("previous", strconv.FormatBool(options.Previous))
	if options.Tail > 0 {
		request.Param("tailLines", strconv.Itoa(options.Tail))
	}
	if !options.Since.IsZero() {
		request.Param("sinceTime", options.Since.UTC().Format(time.RFC3339))
	}
	return request.Stream(ctx)
}
