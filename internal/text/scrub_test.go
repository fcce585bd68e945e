package text

import (
	"encoding/base64"
	"fmt"
	"testing"
)

func TestScrubRemovesEverySpelling(t *testing.T) {
	const password, key = `pa"ss<w>örd`, "first long line\nsecond long line\n"
	values := []string{"", password, key, "on", "pa"}
	for text, want := range map[string]string{
		"got " + password + "!":                             "got ***!",
		fmt.Sprintf("%q %q", password, key):                 `"***" "***"`,
		`{"a":"pa\"ss\u003cw\u003eörd"}`:                    `{"a":"***"}`,
		base64.StdEncoding.EncodeToString([]byte(password)): "***",
		fmt.Sprintf("%#v", []byte(password)):                "***",
		"near second long line":                             "near ***",
		`only validation is "on"`:                           `only validation is "***"`,
	} {
		if got := Scrub(text, values); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
