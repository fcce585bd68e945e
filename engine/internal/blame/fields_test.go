package blame

import (
	"strings"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

func TestAPathPicksFields(t *testing.T) {
	at := func(value any, elements ...any) leaf {
		path := fieldpath.MakePathOrDie(elements...)
		return leaf{spelt: path.String(), segments: fields.Segments(path), path: path, value: value}
	}
	web, proxy := fieldpath.KeyByFields("name", "web"), fieldpath.KeyByFields("name", "proxy")
	leaves := []leaf{
		at("x", "metadata", "labels", "acme.io/image"),
		at([]any{"-v"}, "spec", "containers", web, "args"), at("a", "spec", "containers", web, "image"), at("b", "spec", "containers", proxy, "image"),
		at(map[string]any{"app": "web"}, "spec", "selector"),
	}
	const first, second = `.spec.containers[name="web"].`, `.spec.containers[name="proxy"].`
	for path, want := range map[string]string{
		first + "image":                     first + "image",
		"spec.containers[name=proxy].image": second + "image",
		"spec.containers[proxy].image":      second + "image",
		"spec.containers[1].image":          second + "image",
		"image":                             first + "image " + second + "image",
		"containers[web]":                   first + "args " + first + "image",
		"args[0]":                           first + "args[0]",
		"spec.selector":                     ".spec.selector",
		"spec.selector.app":                 ".spec.selector.app",
		`metadata.labels.acme\.io/image`:    ".metadata.labels.acme.io/image",
		"spec.select":                       "",
	} {
		picked, err := pick(leaves, path)
		var got []string
		for _, l := range picked {
			got = append(got, l.spelt)
		}
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s picks %q, %v", path, got, err)
		}
	}
}
