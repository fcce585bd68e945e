package edit

import (
	"strings"
	"testing"
)

func TestAnOutlineHasNoValueThatMayBeASecret(t *testing.T) {
	for name, c := range map[string]struct {
		text, want  string
		feedsSecret bool
	}{
		"nothing suggests a secret": {text: "a: 1 # one\n", want: "a: 1 # one"},
		"a word does":               {text: "db:\n  password: x\n  # was: y\n  hosts: [a]\n", want: "db:|  password: …|  #|  hosts: …"},
		"the app has a Secret":      {text: "key: |\n  user:hash\n- plain\n", want: "key: …|  …|- …", feedsSecret: true},
		"a template's actions": {
			text: "a: {{ include \"x\" . }}:{{ .Values.b }}\nc: {{ .Values.c | default \"x\" }}\n", want: "a: {{ include \"x\" . }}:{{ .Values.b }}|c: …", feedsSecret: true,
		},
	} {
		if lines, _ := Outline("a.yaml", []byte(c.text), c.feedsSecret); strings.Join(lines, "|") != c.want {
			t.Errorf("%s: got %q", name, lines)
		}
	}
}
