package helm

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// traces has, for each unstable object, the signs by which its generated values can be recognised in other objects.
type traces map[*toolkit.Object][]string

// markUnstable compares a render with a second one. An object that differs holds something random or a date.
func markUnstable(objects, again []*toolkit.Object) traces {
	unstable, others := notIn(objects, again), notIn(again, objects)
	ours, theirs := textsOf(unstable), textsOf(others)
	skeletons, constant := map[string]bool{}, map[string]bool{}
	for _, other := range others {
		skeleton, _ := withoutGenerated(other, ours)
		skeletons[skeleton] = true
	}
	for text := range theirs {
		words, _ := signsOf(text)
		for _, word := range words {
			constant[word] = true
		}
	}
	found := traces{}
	for _, object := range unstable {
		object.Unstable = true
		if skeleton, generated := withoutGenerated(object, theirs); skeletons[skeleton] {
			object.Variation.Generated = generated
		}
		replaceTexts(shareable(object), func(text string) string {
			if !theirs[text] {
				words, keys := signsOf(text)
				found[object] = slices.Concat(found[object], keys, slices.DeleteFunc(words, func(word string) bool { return constant[word] }))
			}
			return text
		})
	}
	return found
}

// notIn lists the objects that have no exact copy among the others.
func notIn(objects, others []*toolkit.Object) []*toolkit.Object {
	known := make(map[string]bool, len(others))
	for _, other := range others {
		known[string(other.JSON)] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object *toolkit.Object) bool { return known[string(object.JSON)] })
}

// replaceTexts changes each string in unstructured content, in place.
func replaceTexts(content any, replace func(string) string) any {
	switch content := content.(type) {
	case string:
		return replace(content)
	case []any:
		for i, item := range content {
			content[i] = replaceTexts(item, replace)
		}
	case map[string]any:
		for key, value := range content {
			content[key] = replaceTexts(value, replace)
		}
	}
	return content
}

func textsOf(objects []*toolkit.Object) map[string]bool {
	texts := map[string]bool{}
	for _, object := range objects {
		replaceTexts(object.Value(), func(text string) string {
			texts[text] = true
			return text
		})
	}
	return texts
}

// withoutGenerated blanks the texts that the other render does not have, and lists them.
func withoutGenerated(object *toolkit.Object, inOther map[string]bool) (skeleton string, generated []string) {
	// The content came from JSON.
	encoded, _ := json.Marshal(replaceTexts(object.Value(), func(text string) string {
		if inOther[text] {
			return text
		}
		generated = append(generated, text)
		return ""
	}))
	slices.Sort(generated)
	return string(encoded), slices.Compact(generated)
}

// shareable is an object's content without labels and annotations. A date or a checksum there may be the same in many
// objects, and nothing breaks if it is not.
func shareable(object *toolkit.Object) any {
	var strip func(any)
	strip = func(content any) {
		if section, ok := content.(map[string]any); ok {
			if metadata, ok := section["metadata"].(map[string]any); ok {
				delete(metadata, "labels")
				delete(metadata, "annotations")
			}
			for _, value := range section {
				strip(value)
			}
		}
	}
	content := object.Value()
	strip(content)
	return content
}

// longWord is too long to be in two random values by chance.
var longWord = regexp.MustCompile(`[[:alnum:]]{6,}`)

// signsOf returns the words of a text, which may be in base64, and what identifies its certificates and keys.
// A certificate has no word in common with its key or its CA, but it names both.
func signsOf(text string) (words, keys []string) {
	words = []string{text}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(decoded) {
		text = string(decoded)
		words = append(words, text)
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		keys = append(keys, string(block.Bytes))
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			keys = append(keys, string(certificate.RawIssuer))
			if key, ok := certificate.PublicKey.(*rsa.PublicKey); ok {
				keys = append(keys, string(key.N.Bytes()))
			}
		} else if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			keys = append(keys, string(key.N.Bytes()))
		}
	}
	if !strings.Contains(text, "-----BEGIN ") {
		words = append(words, longWord.FindAllString(text, -1)...)
	}
	return words, keys
}

// nameSharers groups the objects that have a sign in common, directly or through a third.
func (t traces) nameSharers() {
	holders := map[string][]*toolkit.Object{}
	for object, signs := range t {
		for _, sign := range signs {
			holders[sign] = append(holders[sign], object)
		}
	}
	grouped := map[*toolkit.Object]bool{}
	for first := range t {
		if grouped[first] {
			continue
		}
		grouped[first] = true
		group, names := []*toolkit.Object{first}, map[string]bool{}
		for i := 0; i < len(group); i++ {
			names[group[i].Kind+"/"+group[i].Name] = true
			for _, sign := range t[group[i]] {
				for _, holder := range holders[sign] {
					if !grouped[holder] {
						grouped[holder], group = true, append(group, holder)
					}
				}
				delete(holders, sign)
			}
		}
		if len(group) > 1 {
			sharers := slices.Sorted(maps.Keys(names))
			for _, object := range group {
				object.Variation.Sharers = sharers
			}
		}
	}
}
