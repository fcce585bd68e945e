package describe

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Value gives an unstructured value as a person would write it. A text stays as it is.
func Value(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		if value != "" && (strings.Contains(value, "\n") || strings.TrimSpace(value) == value) {
			return value
		}
	case map[string]any, []any:
		if encoded, err := manifest.MarshalYAML(value); err == nil {
			return strings.TrimSuffix(string(encoded), "\n")
		}
	}
	return quoted(value)
}

// OneLine gives a value on one line: a map or list as JSON, and the first line of a text.
func OneLine(value any) string {
	switch value.(type) {
	case map[string]any, []any:
		return quoted(value)
	}
	first, _, more := strings.Cut(Value(value), "\n")
	if more {
		return first + themes.Ellipsis
	}
	return first
}

func quoted(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

// Values gives a field's two sides, quoted where they would look alike, as 1 and "1" do.
func Values(field *engine.Field) (live, desired string) {
	live, desired = Value(field.Live), Value(field.Desired)
	_, liveText := field.Live.(string)
	_, desiredText := field.Desired.(string)
	if live == desired && liveText != desiredText {
		return quoted(field.Live), quoted(field.Desired)
	}
	return live, desired
}

var byName = regexp.MustCompile(`\[name="([^"]*)"\]`)

// Segment shortens `containers[name="web"]` to "containers[web]".
func Segment(segment string) string { return byName.ReplaceAllString(segment, "[$1]") }

// Path gives a field's path with its last segment stressed.
func Path(field *engine.Field) ui.Line {
	last := len(field.Segments) - 1
	if last < 0 {
		return ui.Text(themes.Strong, field.Path)
	}
	var parents string
	for _, segment := range field.Segments[:last] {
		parents += Segment(segment) + "."
	}
	return ui.Text(themes.Muted, parents).Add(themes.Strong, Segment(field.Segments[last]))
}

// Manager colours a manager's name, the same everywhere.
func Manager(name string) ui.Line { return ui.Text(managerRole(name), name) }

func managerRole(name string) themes.Role {
	switch {
	case name == string(engine.DriverReconsole):
		return themes.Good
	case strings.HasPrefix(name, "kubectl"):
		return themes.Warn
	}
	roles := []themes.Role{themes.Info, themes.Special, themes.Accent}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return roles[hash.Sum32()%uint32(len(roles))]
}

// Writer names the autoscaler or the operator behind a manager, where that has been found, and otherwise the manager.
func Writer(owner engine.Owner) ui.Line {
	name := owner.Manager
	switch object := owner.Writer.Object; {
	case object.Name == "":
	case object.Is("autoscaling", "HorizontalPodAutoscaler"):
		name = "HPA/" + object.Name
	default:
		name = object.Kind + "/" + object.Name
	}
	return ui.Text(managerRole(owner.Manager), name)
}

// Owner gives "kubectl (Update scale) 3m ago".
func Owner(owner engine.Owner, now time.Time) ui.Line {
	how := strings.TrimSpace(owner.Operation + " " + owner.Subresource)
	return Writer(owner).Add(themes.Muted, strings.TrimRight(" ("+how+") "+text.Ago(owner.Time, now), " "))
}

// Who says who wrote a field's live value, and when.
func Who(field *engine.Field, now time.Time) ui.Line {
	var parts []ui.Line
	for _, owner := range field.Owners {
		parts = append(parts, Writer(owner).Add(themes.Muted, strings.TrimSuffix(", "+text.Ago(owner.Time, now), ", ")))
	}
	switch {
	case len(parts) > 0:
		return ui.Separated(parts...)
	case field.Live != nil:
		return ui.Text(themes.Muted, "no recorded owner")
	case field.Fate == engine.FateRevert:
		return ui.Text(themes.Warn, "removed in the cluster")
	}
	return nil
}
