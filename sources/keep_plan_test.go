package sources

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// handEdit is a live value of the first object whose Kind/name starts as given. Nil removes the field.
type handEdit struct {
	object, path string
	value        any
}

const (
	firstContainer = "spec.template.spec.containers.name=web."
	webDeployment  = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2 # enough
  template:
    spec:
      containers:
        - name: web
          image: "example.com/web:1.0"
          args: [-a, -b, -c]
          env:
            - name: A
              value: a
            - name: B
              value: b
`
)

func (h handEdit) change(t *testing.T, rendered *Rendered) Change {
	t.Helper()
	index := slices.IndexFunc(rendered.Objects, func(o *Object) bool { return strings.HasPrefix(o.Kind+"/"+o.Name, h.object) })
	if index < 0 {
		t.Fatalf("there is no %s", h.object)
	}
	change := Change{Object: rendered.Objects[index], Label: h.path, Value: h.value, Remove: h.value == nil}
	for part := range strings.SplitSeq(h.path, ".") {
		step := Step{Field: part}
		if key, value, isItem := strings.Cut(part, "="); isItem {
			step = Step{Keys: map[string]string{key: value}}
		} else if position, err := strconv.Atoi(part); err == nil {
			step = Step{Index: position}
		}
		change.Path = append(change.Path, step)
	}
	return change
}

func planFor(t *testing.T, s *Store, r Request, edits ...handEdit) *KeepPlan {
	t.Helper()
	var changes []Change
	for _, h := range edits {
		changes = append(changes, h.change(t, get(t, s, r)))
	}
	fetched, err := s.Fetch(t.Context(), r)
	must(t, err)
	kept, err := s.PlanKeep(t.Context(), fetched, changes)
	must(t, err)
	return kept
}

// wantRoundTrip keeps hand edits in a folder, and checks the changed lines and what then renders.
func wantRoundTrip(t *testing.T, r Request, want string, edits ...handEdit) {
	t.Helper()
	s := newStore(t, Options{})
	kept := planFor(t, s, r, edits...)
	var lines []string
	for _, file := range kept.Files {
		lines = append(lines, filepath.Base(filepath.Dir(file.Path))+"/"+filepath.Base(file.Path))
		for _, line := range strings.Split(file.Diff, "\n")[2:] {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				lines = append(lines, line)
			}
		}
	}
	for _, refusal := range kept.Refused {
		t.Fatalf("refused %s: %s", refusal.Change.Label, refusal.Reason)
	}
	if got := strings.Join(lines, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	_, err := s.Keep(t.Context(), kept, KeepOptions{})
	must(t, err)
	for _, h := range edits {
		change := h.change(t, get(t, s, r))
		if got, _ := manifest.Get(change.Object.Value(), change.Path); !edit.Equal(got, h.value) {
			t.Errorf("%s renders as %v, want %v", h.path, got, h.value)
		}
	}
}

func wantRefusal(t *testing.T, r Request, h handEdit, reason string) {
	t.Helper()
	kept := planFor(t, newStore(t, Options{}), r, h)
	if len(kept.Files) > 0 || len(kept.Kept) > 0 || !strings.Contains(kept.Refused[0].Reason, reason) {
		t.Errorf("got %d files and refusals %+v, want %q", len(kept.Files), kept.Refused, reason)
	}
}

// appWith writes files under a new folder, and returns a request for its app/.
func appWith(t *testing.T, files map[string]string) Request {
	root := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(root, name), content)
	}
	return bare(root + "/app")
}

func TestKeepPlainFiles(t *testing.T) {
	t.Run("fields and items are set, added and removed in place", func(t *testing.T) {
		wantRoundTrip(t, appWith(t, map[string]string{"app/web.yaml": configMap("a", "b") + "---\n" + webDeployment}), `app/web.yaml
-  replicas: 2 # enough
+  replicas: 5 # enough
-          args: [-a, -b, -c]
+          args: [-a]
-            - name: A
-              value: a
+            - name: TRACE
+              value: "1"`,
			handEdit{"Deployment", "spec.replicas", 5}, handEdit{"Deployment", firstContainer + "args.1", nil}, handEdit{"Deployment", firstContainer + "args.2", nil},
			handEdit{"Deployment", firstContainer + "env.name=A", nil}, handEdit{"Deployment", firstContainer + "env.name=TRACE.value", "1"})
	})
	t.Run("a folder that Flux patches needs no kustomization", func(t *testing.T) {
		r := appWith(t, map[string]string{"app/web.yaml": webDeployment})
		patch := `{"target": {"kind": "Deployment"}, "patch": "[{\"op\": \"add\", \"path\": \"/spec/paused\", \"value\": true}]"}`
		r.Sources[0].Fallback, r.Sources[0].Kustomize = &Fallback{Flux: true}, &Kustomize{Patches: []json.RawMessage{[]byte(patch)}}
		wantRoundTrip(t, r, "app/web.yaml\n-  replicas: 2 # enough\n+  replicas: 5 # enough", handEdit{"Deployment", "spec.replicas", 5})
	})
	t.Run("an item of a JSON list is found", func(t *testing.T) {
		list := func(value string) string {
			return `{"kind":"ConfigMapList","apiVersion":"v1","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"},"data":{"value":"` + value + `"}}]}`
		}
		wantRoundTrip(t, appWith(t, map[string]string{"app/a.json": list("one")}), "app/a.json\n-"+list("one")+"\n+"+list("two"), handEdit{"ConfigMap/b", "data.value", "two"})
	})
	t.Run("a Secret's value is never written, nor shown beside an edit", func(t *testing.T) {
		r := appWith(t, map[string]string{"app/a.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData: {key: " + token + "}\n"})
		wantRefusal(t, r, handEdit{"Secret", "data.key", "eA=="}, "never written")
		wantRefusal(t, r, handEdit{"Secret", "metadata.annotations", map[string]any{"copy": "x"}}, "never written")
		if diff := planFor(t, newStore(t, Options{}), r, handEdit{"Secret", "metadata.labels.team", "a"}).Files[0].Diff; strings.Contains(diff, token) {
			t.Errorf("got\n%s", diff)
		}
	})
	t.Run("Jsonnet is refused", func(t *testing.T) {
		r := appWith(t, map[string]string{"app/a.jsonnet": "local name = 'a'; {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}"})
		wantRefusal(t, r, handEdit{"ConfigMap", "data.a", "b"}, "a.jsonnet is a program")
	})
}

func TestKeepInAnOverlay(t *testing.T) {
	const header = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
	app := func(t *testing.T, kustomization string) Request {
		return appWith(t, map[string]string{
			"base/kustomization.yaml": "resources: [all.yaml]\n",
			"base/all.yaml":           webDeployment + "---\napiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: g}\nparts: [{name: a, size: 1}, {name: b}]\n",
			"base/shared.yaml":        header + "spec:\n  paused: true\n",
			"app/kustomization.yaml":  "resources:\n- ../base\n- own.yaml\n" + kustomization,
			"app/own.yaml":            configMap("own", "one"),
			"app/patch.yaml":          header + "spec:\n  replicas: 3\n",
		})
	}
	newPatch := "+- patch: |\n+    apiVersion: apps/v1\n+    kind: Deployment\n+    metadata:\n+      name: web\n+    spec:\n"
	inContainer := "+      template:\n+        spec:\n+          containers:\n+            - name: web\n"
	for name, test := range map[string]struct {
		kustomization string
		edit          handEdit
		want          string
	}{
		"its own resource":      {"", handEdit{"ConfigMap", "data.value", "two"}, "app/own.yaml\n-  value: \"one\"\n+  value: \"two\""},
		"its patch file":        {"patches: [{path: patch.yaml}]\n", handEdit{"Deployment", "spec.replicas", 4}, "app/patch.yaml\n-  replicas: 3\n+  replicas: 4"},
		"its patch grows":       {"patchesStrategicMerge: [patch.yaml]\n", handEdit{"Deployment", "spec.paused", true}, "app/patch.yaml\n+  paused: true"},
		"its inline JSON patch": {"patches:\n- target: {kind: Deployment}\n  patch: |-\n      # why\n      - op: replace\n        path: /spec/replicas\n        value: 3\n", handEdit{"Deployment", "spec.replicas", 4}, "app/kustomization.yaml\n-        value: 3\n+        value: 4"},
		"its image entry":       {"images:\n- name: example.com/web\n  newTag: v2\n", handEdit{"Deployment", firstContainer + "image", "example.com/web:3"}, "app/kustomization.yaml\n-  newTag: v2\n+  newTag: \"3\""},
		"a new replicas entry":  {"namePrefix: dev-\n", handEdit{"Deployment", "spec.replicas", 0}, "app/kustomization.yaml\n+replicas:\n+- name: web\n+  count: 0"},
		"not a shared patch":    {"patches:\n- path: ../base/shared.yaml\n", handEdit{"Deployment", "spec.paused", false}, "app/kustomization.yaml\n" + newPatch + "+      paused: false"},
		"a new item": {"", handEdit{"Deployment", firstContainer + "env.name=C.value", "c"},
			"app/kustomization.yaml\n+patches:\n" + newPatch + inContainer + "+              env:\n+                - name: C\n+                  value: c"},
		"a base's item goes": {"", handEdit{"Deployment", firstContainer + "env.name=A", nil},
			"app/kustomization.yaml\n+patches:\n" + newPatch + inContainer + "+              env:\n+                - name: A\n+                  $patch: delete"},
		"a base's field goes": {"", handEdit{"Deployment", "spec.replicas", nil}, "app/kustomization.yaml\n+patches:\n" + newPatch + "+      replicas: null"},
		"a custom resource's list": {"", handEdit{"Gadget", "parts.name=a.size", 2},
			"app/kustomization.yaml\n+patches:\n+- target:\n+    kind: Gadget\n+    name: g\n+  patch: |\n+    - op: replace\n+      path: /parts/0/size\n+      value: 2"},
		"a generator's literal": {"configMapGenerator:\n- name: made\n  options: {disableNameSuffixHash: true}\n  literals: [a=b]\n", handEdit{"ConfigMap/made", "data.a", "c"},
			"app/kustomization.yaml\n-  literals: [a=b]\n+  literals: [a=c]"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRoundTrip(t, app(t, test.kustomization), test.want, test.edit)
		})
	}
	t.Run("a hashed name would change", func(t *testing.T) {
		wantRefusal(t, app(t, "configMapGenerator: [{name: made, literals: [a=b]}]\n"), handEdit{"ConfigMap/made", "data.a", "c"}, "would also change the name of ConfigMap/made-")
	})
	t.Run("the Application's override is named", func(t *testing.T) {
		r := app(t, "")
		r.Sources[0].Kustomize = &Kustomize{Replicas: []spec.Replica{{Name: "web", Count: "3"}}}
		wantRefusal(t, r, handEdit{"Deployment", "spec.replicas", 4}, "Application's")
	})
}

func TestKeepInAChart(t *testing.T) {
	app := func(t *testing.T, options *Helm) Request {
		r := appWith(t, map[string]string{
			"app/Chart.yaml":  "apiVersion: v2\nname: web\nversion: 1.0.0\n",
			"app/values.yaml": "size: 1\nshared: x\n",
			"app/prod.yaml":   "# Production\n",
			"team/web.yaml":   "size: 2\n",
			"app/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a{{ .Values.suffix }}}\ndata:\n  value: {{ .Values.size }}Gi\n  fixed: text\n" +
				"  one: {{ .Values.shared }}\n  two: {{ .Values.shared }}\n  random: {{ randAlpha 20 }}\n  day: {{ now | date \"Mon\" }}\n",
		})
		r.Sources[0].Helm = options
		return r
	}
	grow := handEdit{"ConfigMap", "data.value", "5Gi"}
	t.Run("the last values file takes it", func(t *testing.T) {
		wantRoundTrip(t, app(t, &Helm{ValueFiles: []string{"values.yaml", "prod.yaml"}, Values: "other: 1"}), "app/prod.yaml\n+size: 5", grow)
	})
	t.Run("also in another source", func(t *testing.T) {
		r := app(t, &Helm{ValueFiles: []string{"$team/web.yaml"}})
		r.Sources = append(r.Sources, Source{RepoURL: filepath.Join(r.Sources[0].RepoURL, "../team"), Ref: "team"})
		wantRoundTrip(t, r, "team/web.yaml\n-size: 2\n+size: 5", grow)
	})
	t.Run("also one given as a flag", func(t *testing.T) {
		r := app(t, nil)
		r.Sources[0].Fallback.ValueFiles = []string{filepath.Join(r.Sources[0].RepoURL, "../team/web.yaml")}
		wantRoundTrip(t, r, "team/web.yaml\n-size: 2\n+size: 5", grow)
	})
	t.Run("a value that feeds two fields needs both", func(t *testing.T) {
		one, two := handEdit{"ConfigMap", "data.one", "z"}, handEdit{"ConfigMap", "data.two", "z"}
		wantRefusal(t, app(t, nil), one, "would also change data.two of ConfigMap/a")
		wantRoundTrip(t, app(t, nil), "app/values.yaml\n-shared: x\n+shared: z", one, two)
	})
	t.Run("a value that also feeds a Secret is never written", func(t *testing.T) {
		r := app(t, nil)
		write(t, r.Sources[0].RepoURL+"/templates/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: {{ .Values.size }}Gi}}")
		if kept := planFor(t, newStore(t, Options{}), r, grow, handEdit{"Secret", "stringData.key", "5Gi"}); len(kept.Files) > 0 || len(kept.Refused) != 2 {
			t.Errorf("got %+v", kept)
		}
	})
	t.Run("values in the definition get advice", func(t *testing.T) {
		wantRefusal(t, app(t, &Helm{ValueFiles: []string{"prod.yaml"}, Parameters: []spec.Parameter{{Name: "size", Value: "3"}}}), grow, "set size to 5 in helm.parameters[size]")
		wantRefusal(t, app(t, &Helm{Values: "other: 1"}), grow, "set size to 5 beside helm.values")
	})
	t.Run("a constant points at its template", func(t *testing.T) {
		wantRefusal(t, app(t, nil), handEdit{"ConfigMap", "data.fixed", "other"}, "templates/a.yaml:6")
	})
}

func TestKeepPodinfo(t *testing.T) {
	copied := func(t *testing.T, folder string) string {
		dir := filepath.Join(t.TempDir(), "podinfo")
		must(t, os.CopyFS(dir, os.DirFS(testenv.Corpus(t, "podinfo/"+folder))))
		return dir
	}
	t.Run("the dev overlay", func(t *testing.T) {
		const backend = "spec.template.spec.containers.name=backend."
		wantRoundTrip(t, bare(copied(t, "deploy")+"/overlays/dev"), `dev/kustomization.yaml
+patches:
+  - patch: |
+      apiVersion: apps/v1
+      kind: Deployment
+      metadata:
+        name: backend
+      spec:
+        template:
+          spec:
+            containers:
+              - name: backend
+                resources:
+                  limits:
+                    memory: 1Gi
+                image: example.com/podinfo:7`,
			handEdit{"Deployment/backend", backend + "resources.limits.memory", "1Gi"}, handEdit{"Deployment/backend", backend + "image", "example.com/podinfo:7"})
	})
	const podinfo = "spec.template.spec.containers.name=podinfo."
	for name, test := range map[string]struct {
		edit handEdit
		want string
	}{
		"replicas":        {handEdit{"Deployment", "spec.replicas", 3}, "+replicaCount: 3"},
		"a new limit":     {handEdit{"Deployment", podinfo + "resources.limits.memory", "1Gi"}, "+resources:\n+  limits:\n+    memory: 1Gi"},
		"a default goes":  {handEdit{"Deployment", podinfo + "resources.requests.cpu", nil}, "+resources:\n+  requests:\n+    cpu: null"},
		"an image":        {handEdit{"Deployment", podinfo + "image", "example.com/web:7"}, "+image:\n+  repository: example.com/web\n+  tag: \"7\""},
		"a variable":      {handEdit{"Deployment", podinfo + "env.name=PODINFO_UI_COLOR.value", "red"}, "+ui:\n+  color: red"},
		"a new variable":  {handEdit{"Deployment", podinfo + "env.name=TRACE.value", "1"}, "+extraEnvs:\n+  - name: TRACE\n+    value: \"1\""},
		"a flag":          {handEdit{"Deployment", podinfo + "command.7", "--level=debug"}, "+logLevel: debug"},
		"an annotation":   {handEdit{"Deployment", "spec.template.metadata.annotations.team", "a"}, "+podAnnotations:\n+  team: a"},
		"a probe":         {handEdit{"Deployment", podinfo + "readinessProbe.timeoutSeconds", 9}, "+probes:\n+  readiness:\n+    timeoutSeconds: 9"},
		"a node selector": {handEdit{"Deployment", "spec.template.spec.nodeSelector.disk", "ssd"}, "+nodeSelector:\n+  disk: ssd"},
	} {
		t.Run("the chart: "+name, func(t *testing.T) {
			dir := copied(t, "charts/podinfo")
			write(t, dir+"/own.yaml", "# Ours\n")
			wantRoundTrip(t, request(Source{RepoURL: dir, Helm: &Helm{ValueFiles: []string{"own.yaml"}}}), "podinfo/own.yaml\n"+test.want, test.edit)
		})
	}
}

func TestKeepShowsNoValueThatFeedsASecret(t *testing.T) {
	t.Parallel()
	kept := planFor(t, newStore(t, Options{}), appWith(t, map[string]string{
		"app/Chart.yaml":         "apiVersion: v2\nname: c\nversion: 1.0.0\n",
		"app/values.yaml":        "replicas: 2\npw: hunter2\n",
		"app/templates/web.yaml": strings.Replace(webDeployment, "2 # enough", "{{ .Values.replicas }}", 1),
		"app/templates/pw.yaml":  "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  pw: {{ .Values.pw }}\n",
	}), handEdit{"Deployment", "spec.replicas", 3})
	if len(kept.Files) != 1 || strings.Contains(kept.Files[0].Diff, "hunter2") {
		t.Errorf("got %+v", kept)
	}
}
