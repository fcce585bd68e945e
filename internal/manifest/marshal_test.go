package manifest

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

func wantUnchanged(t *testing.T, key, text string) {
	t.Helper()
	want := map[string]any{key: []any{text}}
	asJSON, err := MarshalJSON(want)
	if err != nil {
		t.Fatal(err)
	}
	var read, applied map[string]any
	if err := json.Unmarshal(asJSON, &read); err != nil || !reflect.DeepEqual(read, want) {
		t.Errorf("%+q reads as the JSON %+q, %v", asJSON, read, err)
	}
	// This is how the API server reads an apply.
	if err := utilyaml.Unmarshal(asJSON, &applied); err != nil || !reflect.DeepEqual(applied, want) {
		t.Errorf("%+q reads as the YAML %+q, %v", asJSON, applied, err)
	}
}

func TestEveryCharacterSurvivesBeingReadAsYAML(t *testing.T) {
	var all strings.Builder
	for character := range rune(0x10100) {
		if utf8.ValidRune(character) {
			all.WriteRune(character)
		}
	}
	wantUnchanged(t, "\u0085\x7f", all.String()+"\U0010ffff")
}

func TestMarshalYAMLKeepsControlCharacters(t *testing.T) {
	want := map[string]string{"break": "a\u0085b", "mojibake": "it\u00e2\u0080\u0099s", "lines": "a\x7f\nb\n"}
	encoded, err := MarshalYAML(want)
	var got map[string]string
	if err != nil || yaml.Unmarshal(encoded, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+q reads as %+q, %v", encoded, got, err)
	}
}

func FuzzMarshalJSON(f *testing.F) {
	for _, seed := range []string{"", "a \u0085 b", "\x7f\u009f", "\ufeff\ufffe\uffff", "\u2028", "<<", `\u0085`, "\\\u0085", "😀", "a: #b"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		// YAML looks for the colon after a key only within 1,024 characters, and an escape takes six.
		if len(key) > 1000/6 || !utf8.ValidString(key) || !utf8.ValidString(text) {
			t.Skip()
		}
		wantUnchanged(t, key, text)
	})
}
