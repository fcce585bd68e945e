package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// MarshalJSON returns JSON that a YAML parser reads as the same value. The API server reads the body of an apply as
// YAML, and so do Kustomize and the conversion from JSON to YAML.
func MarshalJSON(value any) ([]byte, error) {
	rest, err := json.Marshal(value)
	var escaped []byte
	for {
		at := bytes.IndexFunc(rest, unsafeInYAML)
		if at < 0 {
			break
		}
		character, size := utf8.DecodeRune(rest[at:])
		escaped, rest = fmt.Appendf(append(escaped, rest[:at]...), `\u%04x`, character), rest[at+size:]
	}
	if escaped == nil {
		return rest, err
	}
	return append(escaped, rest...), nil
}

// unsafeInYAML reports whether encoding/json leaves a character raw that YAML refuses, or takes for a line break.
func unsafeInYAML(character rune) bool {
	return character >= 0x7f && (character <= 0x9f || character == 0xfffe || character == 0xffff)
}

// MarshalYAML writes a value as kubectl does, with control characters escaped.
func MarshalYAML(value any) ([]byte, error) {
	encoded, err := MarshalJSON(value)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(encoded)
}
