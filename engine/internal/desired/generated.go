package desired

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// generatedMark starts the inventory's digest of an object that was applied with generated values.
const generatedMark = "~"

// WasGenerated reports whether the manifest with this digest rendered differently each time.
func WasGenerated(digest string) bool { return strings.HasPrefix(digest, generatedMark) }

// Generates reports whether a field's desired value, or any part of it, comes out differently in each render.
func (m *Manifest) Generates(value any) bool {
	if !m.Unstable || m.Variation.Generated == nil {
		return m.Unstable
	}
	switch value := value.(type) {
	case string:
		if slices.Contains(m.Variation.Generated, value) {
			return true
		}
		// A diff has a Secret's stringData as data.
		decoded, err := base64.StdEncoding.DecodeString(value)
		return err == nil && slices.Contains(m.Variation.Generated, string(decoded))
	case []any:
		return slices.ContainsFunc(value, m.Generates)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), m.Generates)
	}
	return false
}

// IsGeneratedSecret reports whether this is a Secret with generated values, and no hook. The loop never replaces those values.
func (m *Manifest) IsGeneratedSecret() bool {
	return m.Unstable && m.Hook == nil && m.Key.Is("", "Secret")
}

// checksum matches what sha1sum, sha256sum and sha512sum give, also if it is cut to fit a label.
var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// IsChecksum reports whether a field's value is a hash. It does not show what it was taken of.
func IsChecksum(value any) bool {
	text, _ := value.(string)
	return checksum.MatchString(text)
}

// Sharing lists the other objects and hooks that hold a part of one of the object's generated values.
func (d *State) Sharing(m *Manifest) []*Manifest {
	if m.Variation.Sharers == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(d.Objects, d.Hooks), func(other *Manifest) bool {
		return other == m || other.Source != m.Source || !slices.Equal(other.Variation.Sharers, m.Variation.Sharers)
	})
}
