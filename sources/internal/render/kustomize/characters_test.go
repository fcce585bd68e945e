package kustomize_test

import (
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

func TestKustomizeKeepsControlCharacters(t *testing.T) {
	for _, document := range []string{
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"v":"a\u0085b\u0080\u007f"}}`,
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {v: \"a\\x85b\\x80\\x7f\"}\n",
	} {
		out := rendertest.MustRender(t, rendertest.Overlay("namePrefix: web-\n", rendertest.Files{"base/web.yaml": document}))
		rendertest.WantField(t, out.Objects[0], "data.v", "a\u0085b\u0080\x7f")
	}
}
