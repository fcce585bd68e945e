package helm_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

func TestAnErrorLeavesOutTheValue(t *testing.T) {
	const password = rendertest.Password
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	subchart := rendertest.Files{"web/charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n"}
	for name, c := range map[string]struct {
		template, set string
		more          rendertest.Files
		// want is what the error must still say.
		want string
	}{
		"range":                     {`{{ range .Values.p }}{{ end }}`, "p=" + password, nil, "<.Values.p>: range can't iterate over a value of this type"},
		"range over a changed form": {`{{ range upper .Values.p }}{{ end }}`, "p=" + password, nil, "range can't iterate"},
		"range with two variables":  {`{{ range $k, $v := .Values.p }}{{ end }}`, "p=271828", nil, "more than one variable"},
		"a value that is run":       {`{{ tpl .Values.p . }}`, "p=" + password + " {{ .a.b }}", nil, "<.a.b>: nil pointer"},
		"and does not parse":        {`{{ tpl .Values.p . }}`, "p=a{{" + password, nil, "<tpl .Values.p .>: error calling tpl: the value is not a valid template"},
		"a function that quotes":    {`{{ mustToDate "2006" (upper .Values.p) }}`, "p=" + password, nil, "error calling mustToDate"},
		"a part of the value":       {`{{ mustRegexMatch (trimSuffix "!" .Values.p) "" }}`, "p=(" + password + "!", nil, "missing closing )"},
		"the chart's own message":   {`{{ fail (printf "%s is weak for a host: %s" .Values.p (b64enc .Values.p)) }}`, "q=host,p=" + password, nil, "*** is weak for a host: ***"},
		"a number in it":            {`{{ fail (printf "%v is weak" .Values.p) }}`, "p=271828", nil, "*** is weak"},
		"a default":                 {`{{ fail .Values.p }}`, "q=1", rendertest.Files{"web/values.yaml": "p: " + password}, "a.yaml:5: ***"},
		"a Secret that it found":    {`{{ fail (b64dec (lookup "v1" "Secret" "prod" "a").data.p) }}`, "q=1", nil, "a.yaml:5: ***"},
		"a subchart's values":       {`{}`, "db=" + password, subchart, "type mismatch on db"},
		"a schema's maximum":        {`{}`, "p=271828", rendertest.Files{"web/values.schema.json": `{"properties": {"p": {"maximum": 9}}}`}, "above the maximum of 9"},
	} {
		t.Run(name, func(t *testing.T) {
			in := chartWith(c.template, c.more)
			in.Source.Fallback = &spec.Fallback{Set: []string{c.set}}
			in.Cluster = fakeCluster{object: map[string]any{"data": map[string]any{"p": encoded}}}
			_, err := render.Render(t.Context(), in)
			message := fmt.Sprint(err)
			for _, secret := range []string{password, strings.ToUpper(password), encoded, "271828", "271,828"} {
				if strings.Contains(message, secret) || !strings.Contains(message, c.want) {
					t.Fatalf("got %q, want %q and no value", message, c.want)
				}
			}
		})
	}
}

// FuzzAValueInAnError puts arbitrary text around a password, and has a chart fail on it in several ways.
func FuzzAValueInAnError(f *testing.F) {
	templates := []string{`{{ range .Values.p }}{{ end }}`, `{{ fail .Values.p }}`, `{{ fail (quote .Values.p) }}`, `{{ mustToDate "2006" .Values.p }}`, `{{ mustRegexMatch .Values.p "" }}`, `{{ .Values.p }}`}
	for _, around := range []string{"", `": "`, "\n", "`'", " template: x/templates/a.yaml:1 ", "!!int "} {
		for way := range templates {
			f.Add(uint8(way), around, around)
		}
	}
	f.Fuzz(func(t *testing.T, way uint8, before, after string) {
		in := chartWith(templates[int(way)%len(templates)], rendertest.Files{"web/p.txt": before + rendertest.Password + after})
		in.Source.Helm = &spec.Helm{FileParameters: []spec.FileParameter{{Name: "p", Path: "p.txt"}}}
		if _, err := render.Render(t.Context(), in); err != nil && strings.Contains(err.Error(), rendertest.Password) {
			t.Errorf("got %q", err)
		}
	})
}
