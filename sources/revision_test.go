package sources

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFoldersRevisionFollowsEditsOfUnstableObjects(t *testing.T) {
	const template, patched = "charts/web/templates/all.yaml", "helmCharts: [{name: web}]\ncommonAnnotations: {team: one}"
	files := map[string]string{
		"kustomization.yaml":     patched,
		"charts/web/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0, appVersion: one}",
		"charts/web/values.yaml": "{tag: one, host: db1, nested: {}}",
		"charts/web/conf/a.ini":  "one",
		"charts/web/conf/.a.swp": "one",
		"charts/web/console.log": "line one",
		template: `{{ $_ := set .Values.nested "made" (randAlpha 8) }}
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {roll: {{ randAlpha 16 }}, coin: "{{ randInt 0 2 }}", fixed: one, tag: {{ .Values.tag }}, version: {{ .Chart.AppVersion }},
  url: "{{ randAlpha 16 }}@{{ .Values.host }}", ini: "{{ .Files.Get "conf/a.ini" }}"}`,
	}
	for name, c := range map[string]struct {
		file, old, edited string
		kustomized, same  bool
	}{
		"nothing":                      {same: true},
		"nothing in a kustomization":   {kustomized: true, same: true},
		"a value":                      {file: "charts/web/values.yaml", old: "one", edited: "two"},
		"a value in a generated text":  {file: "charts/web/values.yaml", old: "db1", edited: "db2"},
		"a template":                   {file: template, old: "one", edited: "two"},
		"the chart's metadata":         {file: "charts/web/Chart.yaml", old: "one", edited: "two"},
		"a file that the chart reads":  {file: "charts/web/conf/a.ini", old: "one", edited: "two"},
		"an editor's swap file":        {file: "charts/web/conf/.a.swp", old: "one", edited: "two", same: true},
		"a log":                        {file: "charts/web/console.log", old: "one", edited: "two", same: true},
		"a value under Kustomize":      {file: "charts/web/values.yaml", old: "one", edited: "two", kustomized: true},
		"what Kustomize changes in it": {file: "kustomization.yaml", old: "one", edited: "two", kustomized: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			render := func(files map[string]string) *Rendered {
				root := t.TempDir()
				for name, content := range files {
					write(t, filepath.Join(root, name), content)
				}
				if !c.kustomized {
					root = filepath.Join(root, "charts", "web")
				}
				return get(t, newStore(t, Options{}), request(Source{RepoURL: root}))
			}
			edited := maps.Clone(files)
			if c.file != "" {
				edited[c.file] = strings.Replace(files[c.file], c.old, c.edited, 1)
			}
			before, after := render(files), render(edited)
			if (before.Revisions[0] == after.Revisions[0]) != c.same || before.FormerRevisions[0] != after.FormerRevisions[0] {
				t.Errorf("the revisions are %v and %v, formerly %v and %v", before.Revisions, after.Revisions, before.FormerRevisions, after.FormerRevisions)
			}
		})
	}
}
