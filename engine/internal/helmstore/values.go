package helmstore

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/text"
)

var (
	// credentialName matches the name of a value that is a credential, wherever the chart puts it.
	credentialName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|credentials?|(api|access|secret|private|license|encryption|signing|master|auth|account)[-_.]?key|dsn|salt)s?$`)
	// referenceName matches one that only names the Secret which has it.
	referenceName = regexp.MustCompile(`(?i)^existing|pullSecrets?$`)
	// credentialText matches a URL with a password, a private key, and a line of a config file that sets a password.
	credentialText = regexp.MustCompile(`(?i)://[^/\s:@]*:[^/\s@]+@|PRIVATE KEY-----|(password|passwd|secret|token|api[-_]?key)["']?\s*[:=]\s*\S`)
)

// shortValue is the length below which a text occurs inside a Secret's value by chance.
const shortValue = 4

// Masker hides the values of releases that may be secret.
type Masker struct {
	// secrets are the values of the releases' Secrets, as they are written and decoded.
	secrets []string
	// confidential are the values that are known to come from a Secret or a sealed file.
	confidential []string
}

// NewMasker makes the masker of some releases of one app.
func NewMasker(confidential []string, releases ...*Release) (Masker, error) {
	m := Masker{confidential: confidential}
	for _, release := range releases {
		objects, err := release.WithHooks()
		if err != nil {
			return m, err
		}
		for _, object := range objects {
			var secret struct{ Data, StringData map[string]any }
			if object.Kind != "Secret" || json.Unmarshal(object.JSON, &secret) != nil {
				continue
			}
			for _, value := range secret.StringData {
				m.secrets = append(m.secrets, scalarText(value))
			}
			for _, value := range secret.Data {
				decoded, _ := base64.StdEncoding.DecodeString(scalarText(value))
				m.secrets = append(m.secrets, scalarText(value), string(decoded))
			}
		}
	}
	return m, nil
}

// Scrub removes the Secrets' values from a message of Helm's, which may quote a patch.
func (m Masker) Scrub(message string) string {
	return text.Scrub(message, slices.Concat(m.secrets, m.confidential))
}

// Values returns a masked copy.
func (m Masker) Values(values map[string]any) map[string]any {
	masked, _ := m.Pair(values, values)
	return masked
}

// Pair returns masked copies of two releases' values. A masked value that has changed still shows as changed.
func (m Masker) Pair(before, after map[string]any) (maskedBefore, maskedAfter map[string]any) {
	maskedBefore, _ = m.walk("", before, after, mask.Live).(map[string]any)
	maskedAfter, _ = m.walk("", after, before, mask.Desired).(map[string]any)
	return maskedBefore, maskedAfter
}

// walk masks a value. other is what the other release has in its place: if either is secret, both are.
func (m Masker) walk(name string, value, other any, changed string) any {
	switch value := value.(type) {
	case map[string]any:
		masked := make(map[string]any, len(value))
		others, _ := other.(map[string]any)
		for key, entry := range value {
			masked[key] = m.walk(nameOf(name, key, value), entry, others[key], changed)
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		others, _ := other.([]any)
		others = append(slices.Clip(others), make([]any, len(value))...)
		for i, item := range value {
			masked[i] = m.walk(name, item, others[i], changed)
		}
		return masked
	}
	switch {
	case scalarText(value) == "" || !m.isSecret(name, value) && !m.isSecret(name, other):
		return value
	case fields.Equal(value, other):
		return mask.Live
	}
	return changed
}

// nameOf is the name that a map's entry is judged by. The key "value" says nothing, so the entry's own name
// stands for it, as in env, or else the name of the map.
func nameOf(parent, key string, entries map[string]any) string {
	if key != "value" {
		return key
	}
	if name, named := entries["name"].(string); named {
		return name
	}
	return parent
}

func (m Masker) isSecret(name string, value any) bool {
	spelt := scalarText(value)
	if spelt == "" {
		return false
	}
	if credentialName.MatchString(name) && !referenceName.MatchString(name) || credentialText.MatchString(spelt) || slices.Contains(m.confidential, spelt) {
		return true
	}
	// A chart may indent or quote a text, so its lines are looked for one by one, and as JSON spells them.
	return slices.ContainsFunc(m.secrets, func(secret string) bool {
		for line := range strings.Lines(spelt) {
			line = strings.TrimSpace(line)
			quoted, _ := json.Marshal(line)
			if line != "" && line == strings.TrimSpace(secret) ||
				len(line) >= shortValue && (strings.Contains(secret, line) || strings.Contains(secret, strings.Trim(string(quoted), `"`))) {
				return true
			}
		}
		return false
	})
}

// scalarText spells a text or a number. It is "" for anything else, which cannot be a credential.
func scalarText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		spelt, _ := json.Marshal(value)
		return string(spelt)
	case int64:
		return fmt.Sprint(value)
	}
	return ""
}
