// Package sealed reads the files of SOPS without a key. It recognises them, and makes up stand-ins for their values.
//
// It must stay pure, and decrypt nothing.
package sealed

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"

	"github.com/reconsole/reconsole/internal/manifest"
)

var (
	ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:`)
	// wholeValue captures the encrypted bytes and the type.
	wholeValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:([\w+/=]*),iv:[\w+/=]+,tag:[\w+/=]+,type:(\w+)\]$`)
)

// In reports whether data holds a value that is encrypted with SOPS.
func In(data []byte) bool {
	return bytes.Contains(data, []byte("ENC[AES256_GCM,")) && ciphertext.Match(data)
}

// MetadataKey is where SOPS keeps the encrypted data key and the MAC of a YAML or JSON document.
const MetadataKey = "sops"

// IsDocument reports whether SOPS has encrypted a YAML or JSON document.
func IsDocument(content any) bool {
	return In([]byte(manifest.StringAt(content, MetadataKey, "mac")))
}

// Format is a file format, under the name that the sops program gives it.
type Format string

// The formats.
const (
	YAML   Format = "yaml"
	JSON   Format = "json"
	Dotenv Format = "dotenv"
	INI    Format = "ini"
	Binary Format = "binary"
)

var (
	macIn = map[Format]*regexp.Regexp{
		Dotenv: regexp.MustCompile(`(?m)^sops_mac=ENC\[`),
		INI:    regexp.MustCompile(`(?m)^mac\s+= ENC\[`),
		YAML:   regexp.MustCompile(`\bmac"?: ['"]?ENC\[`),
	}
	extensions = map[string]Format{".yaml": YAML, ".yml": YAML, ".json": JSON, ".env": Dotenv, ".ini": INI}
)

// FormatOf gives the format of a file that SOPS has encrypted, or "" for any other file. SOPS wraps a file that it
// does not parse in JSON, so only the name tells such a file from one that was JSON before.
func FormatOf(name string, data []byte) Format {
	if !In(data) {
		return ""
	}
	var wrapper map[string]any
	if json.Unmarshal(data, &wrapper) == nil && IsDocument(wrapper) {
		if _, wraps := wrapper["data"].(string); wraps && len(wrapper) == 2 && extensions[path.Ext(name)] != JSON {
			return Binary
		}
		return JSON
	}
	for _, format := range []Format{Dotenv, INI, YAML} {
		if macIn[format].Match(data) {
			return format
		}
	}
	return ""
}

// File is what the sops program is asked to decrypt.
type File struct {
	Data   []byte
	Format Format
	// IgnoreMAC accepts a file whose clear parts were edited without sops, as Flux does.
	IgnoreMAC bool
}
