package sealed

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Guess is one way of making up values. What differs between the renders of two guesses depends on a secret.
type Guess int

// The guesses.
const (
	// First has each value's type and length, which SOPS does not hide. That makes its booleans right.
	First Guess = iota
	// Second differs from First in every text and number.
	Second
	// Flipped differs from First in every boolean.
	Flipped
)

// shortest keeps YAML from reading a stand-in as y or no.
const shortest = 4

// Text makes up a text of the given length from a seed. It is base64 of letters, so it fits a Secret's data and b64dec.
func (g Guess) Text(seed string, length int) string {
	length = max(length, shortest)
	alphabet := "abcdefghijk"
	if g == Second {
		alphabet = "pqrstuvwxyz"
	}
	var letters []byte
	for sum := sha256.Sum256([]byte(seed)); len(letters) < length; sum = sha256.Sum256(sum[:]) {
		for _, b := range sum {
			letters = append(letters, alphabet[int(b)%len(alphabet)])
		}
	}
	return base64.StdEncoding.EncodeToString(letters)[:length]
}

// parse gives the type and the length of the value that a text encrypts. The type is "" for any other text.
func parse(value any) (kind string, length int) {
	text, _ := value.(string)
	found := wholeValue.FindStringSubmatch(text)
	if found == nil {
		return "", 0
	}
	return found[2], base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(found[1], "=")))
}

func (g Guess) value(text string) any {
	digit := "1"
	if g == Second {
		digit = "2"
	}
	switch kind, length := parse(text); kind {
	case "":
		return text
	case "bool":
		return (length == len("True")) != (g == Flipped)
	case "int":
		// A chart may loop that many times.
		const mostDigits = 4
		number, _ := strconv.ParseInt(strings.Repeat(digit, min(length, mostDigits)), 10, 64)
		return number
	case "float":
		number, _ := strconv.ParseFloat(digit+".5", 64)
		return number
	default:
		return g.Text(text, length)
	}
}

// Document returns an encrypted document as it might be once decrypted.
func (g Guess) Document(content any) any {
	opened, _ := g.replace(content).(map[string]any)
	delete(opened, MetadataKey)
	if kind, _ := manifest.Get(content, manifest.Fields("kind")); opened["metadata"] != nil && In(fmt.Append(nil, kind)) {
		opened["apiVersion"], opened["kind"] = guessKind(content)
	}
	return opened
}

// The stand-ins for a type that is sealed.
const (
	UnknownAPIVersion = "sops/v1"
	UnknownKind       = "Sealed"
)

// guessKind knows the two kinds that are often encrypted whole by their keys, and by the lengths of their names.
func guessKind(content any) (apiVersion, kind string) {
	fields, _ := content.(map[string]any)
	_, versionLength := parse(fields["apiVersion"])
	_, kindLength := parse(fields["kind"])
	for _, kind := range []string{"Secret", "ConfigMap"} {
		if versionLength == len("v1") && kindLength == len(kind) && (fields["data"] != nil || fields["stringData"] != nil) {
			return "v1", kind
		}
	}
	return UnknownAPIVersion, UnknownKind
}

func (g Guess) replace(content any) any {
	switch content := content.(type) {
	case string:
		return g.value(content)
	case []any:
		items := []any{}
		for _, item := range content {
			// SOPS stores a comment in a list as an item.
			if kind, _ := parse(item); kind != "comment" {
				items = append(items, g.replace(item))
			}
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(content))
		for key, value := range content {
			entries[key] = g.replace(value)
		}
		return entries
	}
	return content
}

// File returns an encrypted file as it might be once decrypted. Only a dotenv file keeps its keys.
func (g Guess) File(file File) []byte {
	if file.Format != Dotenv {
		const length = 16
		return []byte(g.Text(string(file.Data), length))
	}
	var opened []byte
	for line := range strings.Lines(string(file.Data)) {
		if key, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), "="); found && !strings.HasPrefix(key, "#") && !strings.HasPrefix(key, "sops_") {
			opened = fmt.Appendf(opened, "%s=%v\n", key, g.value(value))
		}
	}
	return opened
}

// Texts lists the texts of an opened document in the places where the encrypted one has ciphertext. It leaves out
// what names an object, which has to be shown.
func Texts(encrypted, opened any) []string {
	var texts []string
	var collect func(encrypted, opened any, path string)
	collect = func(encrypted, opened any, path string) {
		switch opened := opened.(type) {
		case map[string]any:
			entries, _ := encrypted.(map[string]any)
			for key, value := range opened {
				collect(entries[key], value, path+"."+key)
			}
		case []any:
			items, _ := encrypted.([]any)
			for _, item := range items {
				if kind, _ := parse(item); kind != "comment" && len(opened) > 0 {
					collect(item, opened[0], path+"[]")
					opened = opened[1:]
				}
			}
		default:
			if kind, _ := parse(encrypted); kind != "" && kind != "bool" && !identity[path] {
				texts = append(texts, fmt.Sprint(opened))
			}
		}
	}
	collect(encrypted, opened, "")
	return texts
}

var identity = map[string]bool{".apiVersion": true, ".kind": true, ".type": true, ".metadata.name": true, ".metadata.namespace": true}
