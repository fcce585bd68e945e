// Package digest makes the short hashes that records and previews hold.
// Records outlive a release, so a hash must never change for the same input.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Short hashes some parts into 16 hexadecimal digits.
func Short(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Value hashes unstructured content, so that a preview can be tied to a value that is large or secret.
func Value(value any) string {
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(value)
	return Short(encoded)
}
