package remediate

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

var (
	// holdsValues matches the fields of a definition, or of its ConfigMap, whose content goes into a chart or a manifest.
	holdsValues = regexp.MustCompile(`^\.data|\.(values|valuesObject|parameters|substitute|patches|postRenderers|generators)\b`)
	sensitive   = regexp.MustCompile(`(?i)secret|passw|token|credential|private|api_?key`)
)

// secretContents is what an app's Secrets hold today. Its zero value says that this is not known.
type secretContents struct {
	known bool
	texts []string
}

func secretContentsOf(d *desired.State) (s secretContents) {
	if s.known = d != nil; !s.known {
		return s
	}
	for _, m := range slices.Concat(d.Objects, d.Hooks) {
		if !m.IsSecret() {
			continue
		}
		content := m.Content()
		s.texts = append(s.texts, fields.Strings(content["stringData"])...)
		for _, encoded := range fields.Strings(content["data"]) {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			s.texts = append(s.texts, encoded, string(decoded))
		}
	}
	return s
}

// mayFeed reports whether a field of a definition may fill a Secret. Its Before is today's value. If that is a single one, and no
// Secret has it, then the field's other values are no secrets either.
func (s secretContents) mayFeed(field api.ChangedField) bool {
	if field.Before == nil || field.After == nil || !holdsValues.MatchString(field.Path) {
		return false
	}
	now, both := *field.Before, *field.Before+*field.After
	isSingle := now != "" && !strings.ContainsAny(both, "{[\n") && !strings.Contains(both, ": ")
	return !s.known || sensitive.MatchString(field.Path+both) ||
		slices.ContainsFunc(s.texts, func(secret string) bool { return !isSingle || strings.Contains(secret, now) })
}

// hide drops the values of those fields.
func (s secretContents) hide(objects []api.ChangedObject) []api.ChangedObject {
	for _, object := range objects {
		for i, field := range object.Fields {
			if s.mayFeed(field) {
				object.Fields[i].Before, object.Fields[i].After = nil, nil
			}
		}
	}
	return objects
}
