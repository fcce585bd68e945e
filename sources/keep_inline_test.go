package sources

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func TestInlineEditsOfAPublishedChart(t *testing.T) {
	charts := servers.NewCharts(t)
	charts.Add("web", "1.0.0", map[string]string{
		"values.yaml": "replicas: 2\nimage: {repository: example.com/web, tag: '1.0'}\n", "prod.yaml": "replicas: 3\n",
		"templates/web.yaml": strings.NewReplacer("2 # enough", "{{ .Values.replicas }}", "example.com/web:1.0", "{{ .Values.image.repository }}:{{ .Values.image.tag }}").Replace(webDeployment),
	})
	replicas, image := handEdit{"Deployment", "spec.replicas", 5}, handEdit{"Deployment", firstContainer + "image", "example.com/web:7"}
	for name, test := range map[string]struct {
		options string
		edit    handEdit
		want    string
	}{
		"an app without values gets some":       {`{}`, replicas, `"valuesObject":{"replicas":5}`},
		"also over the chart's own values file": {`{"helm": {"valueFiles": ["prod.yaml"]}}`, replicas, `"valuesObject":{"replicas":5}`},
		"a parameter that looks like a number":  {`{"helm": {"parameters": [{"name": "image.tag", "value": "v1"}]}}`, image, `{"name":"image.tag","value":"7","forceString":true}`},
		"a post-renderer's image": {
			`{"reconsoleFallback": {"release": {"postRenderers": [{"kustomize": {"images": [{"name": "example.com/web", "newTag": "v1"}]}}]}}}`, image, `"newTag":"7"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := Source{RepoURL: charts.URL, Chart: "web", TargetRevision: "1.0.0"}
			must(t, json.Unmarshal([]byte(test.options), &source))
			s, r := newStore(t, Options{}), Request{App: "web", Sources: []Source{source}}
			fetched, err := s.Fetch(t.Context(), r)
			must(t, err)
			kept, err := s.PlanKeepDefined(t.Context(), fetched, []Change{test.edit.change(t, get(t, s, r))}, DefinitionOptions{Inline: true})
			must(t, err)
			_, after := kept.Redefinition(fetched)
			if got, _ := json.Marshal(after); !strings.Contains(string(got), test.want) || kept.Files != nil {
				t.Errorf("the sources become %s; refused: %v", got, kept.Refused)
			}
		})
	}
}
