package sources

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// outcomeOf plans hand edits, and gives the changed lines, the side effects and the refusals.
func outcomeOf(t *testing.T, r Request, options PlanOptions, edits ...handEdit) string {
	t.Helper()
	s := newStore(t, Options{})
	var changes []Change
	for _, h := range edits {
		changes = append(changes, h.change(t, get(t, s, r)))
	}
	fetched, err := s.Fetch(t.Context(), r)
	must(t, err)
	kept, err := s.PlanKeepWith(t.Context(), fetched, changes, options)
	must(t, err)
	var lines []string
	for _, file := range kept.Files {
		lines = append(lines, filepath.Base(file.Path))
		for _, line := range strings.Split(file.Diff, "\n")[2:] {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				lines = append(lines, line)
			}
		}
	}
	for _, effect := range kept.SideEffects {
		lines = append(lines, "also "+effect.String()+map[bool]string{true: " (restarts)"}[effect.Restarts])
	}
	for range kept.Misplaced {
		lines = append(lines, "misplaced")
	}
	for _, refusal := range kept.Refused {
		lines = append(lines, map[bool]string{true: "needs a yes: ", false: "refused: "}[refusal.OnlySideEffects]+refusal.Reason)
	}
	return strings.Join(lines, "\n")
}

// wantOutcome takes "…" in want for any text.
func wantOutcome(t *testing.T, got, want string) {
	t.Helper()
	parts := strings.Split(want, "…")
	rest, matches := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		matches = matches && found
	}
	if !matches || rest != "" && !strings.HasSuffix(want, "…") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// chartWith is a chart of one template, whose app has the values file own.yaml.
func chartWith(t *testing.T, defaults, template, own string) Request {
	r := appWith(t, map[string]string{
		"app/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "app/values.yaml": defaults, "app/templates/all.yaml": template, "app/own.yaml": "# Ours\n" + own,
	})
	r.Sources[0].Helm = &Helm{ValueFiles: []string{"own.yaml"}}
	return r
}

// workloadWith is the template of a Deployment, with further lines for its spec and for its container.
func workloadWith(name, spec, container string) string {
	return fmt.Sprintf("---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\nspec:\n%s\n  template:\n    spec:\n      containers:\n      - name: web\n        %s\n",
		name, spec, strings.ReplaceAll(container, "\n", "\n        "))
}

func TestKeepSeveralValuesOrAPartOfOne(t *testing.T) {
	t.Parallel()
	const (
		digested = "global: {registry: a.io}\nimage: {image: team/web, tag: v1, digest: 'sha256:aa'}"
		merged   = "image: {{ with merge .Values.image .Values.global }}{{ .registry }}/{{ .image }}:{{ .tag }}{{ with .digest }}@{{ . }}{{ end }}{{ end }}"
		preset   = "resources: {{ if .Values.resources }}{{ toJson .Values.resources }}{{ else }}{limits: {cpu: 1m, memory: 1Mi}}{{ end }}"
		flags    = "args:\n- --a\n{{- range $k, $v := .Values.extraArgs }}\n- --{{ $k }}={{ $v }}\n{{- end }}"
	)
	for name, test := range map[string]struct {
		defaults, container, path string
		value                     any
		want                      string
	}{
		"a tag and its digest":     {digested, merged, "image", "a.io/team/web:v2@sha256:bb", "+image:\n+  tag: v2\n+  digest: sha256:bb"},
		"a mirror, with no digest": {digested, merged, "image", "b.io/cache/team/web:v1", "+image:\n+  registry: b.io/cache\n+  digest: \"\""},
		"a digest in place of the tag": {"image: {repository: web, tag: v1, sha: ''}", "image: {{ with .Values.image }}{{ .repository }}{{ if .sha }}@sha256:{{ .sha }}{{ else }}:{{ .tag }}{{ end }}{{ end }}",
			"image", "web@sha256:bb", "+image:\n+  sha: bb"},
		"a name and a tag side by side": {"image: web\nimageTag: v1", "image: {{ .Values.image }}:{{ .Values.imageTag }}", "image", "other:v2", "+image: other\n+imageTag: v2"},
		"a block in place of a preset":  {"resources: {}", preset, "resources.limits.memory", "1Gi", "+resources:\n+  limits:\n+    cpu: 1m\n+    memory: 1Gi"},
		"a flag in a map":               {"extraArgs: {}", flags, "args", []any{"--a", "--v=2"}, "+extraArgs:\n+  v: \"2\""},
		"a default flag goes":           {"extraArgs: {v: 1}", flags, "args", []any{"--a"}, "+extraArgs:\n+  v: null"},
		"a flag in a list": {"extraFlags: [b]", "args:\n- --a\n{{- range .Values.extraFlags }}\n- --{{ . }}\n{{- end }}",
			"args", []any{"--a", "--b", "--c"}, "+extraFlags:\n+  - b\n+  - c"},
		"a variable in a map": {"env: {}", "env:\n- {name: A, value: a}\n{{- range $k, $v := .Values.env }}\n- {name: {{ $k }}, value: {{ quote $v }}}\n{{- end }}",
			"env.name=B.value", "b", "+env:\n+  B: b"},
		"a switch": {"interactive: false", "{{- if .Values.interactive }}\ntty: true\n{{- end }}", "tty", true, "+interactive: true"},
	} {
		t.Run(name, func(t *testing.T) {
			r := chartWith(t, test.defaults, workloadWith("web", "", test.container), "")
			wantOutcome(t, outcomeOf(t, r, PlanOptions{}, handEdit{"Deployment", firstContainer + test.path, test.value}), "own.yaml\n"+test.want)
		})
	}
	const file = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  conf: |\n    start:\n"
	for name, test := range map[string]struct{ defaults, lines, value, want string }{
		"indented lines":    {"body: |\n  a 1\n  b 2\n", "{{ .Values.body | trim | indent 6 }}", "start:\n  a 1\n  b 3\n  c 4\n", "+body: |\n+  a 1\n+  b 3\n+  c 4"},
		"the first lines":   {"more: ''", "{{ with .Values.more }}{{ indent 6 . }}\n{{ end }}    end", "start:\n  a 1\nend\n", "+more: a 1"},
		"a new key of YAML": {"start: {a: 1}", "{{ toYaml .Values.start | indent 6 }}", "start:\n  a: 1\n  b: 2\n", "+start:\n+  b: 2"},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutcome(t, outcomeOf(t, chartWith(t, test.defaults, file+test.lines+"\n", ""), PlanOptions{}, handEdit{"ConfigMap", "data.conf", test.value}), "own.yaml\n"+test.want)
		})
	}
	t.Run("an item of a list that the template ranges over", func(t *testing.T) {
		r := chartWith(t, "", "{{ range .Values.apps }}\n---\napiVersion: example.com/v1\nkind: App\nmetadata: {name: {{ .name }}}\nspec: {size: {{ .size }}, settings: {{ toJson .settings }}}\n{{ end }}",
			"apps:\n- name: cart\n  size: 1\n  settings: {a: 1}\n- name: shop\n  size: 1 # small\n")
		wantOutcome(t, outcomeOf(t, r, PlanOptions{}, handEdit{"App/shop", "spec.size", 2}, handEdit{"App/shop", "spec.settings.b", 3}, handEdit{"App/cart", "spec.settings.a", 4}),
			"own.yaml\n-  settings: {a: 1}\n+  settings: {a: 4}\n-  size: 1 # small\n+  size: 2 # small\n+  settings:\n+    b: 3")
	})
	t.Run("the chart's own objection is passed on", func(t *testing.T) {
		r := chartWith(t, "image: {repository: web, tag: v1}", workloadWith("web", "", `image: {{ if ne .Values.image.repository "web" }}{{ fail "set allowOthers" }}{{ end }}web:{{ .Values.image.tag }}`), "")
		wantOutcome(t, outcomeOf(t, r, PlanOptions{}, handEdit{"Deployment", firstContainer + "image", "other:v1"}), "refused: the chart does not render if you set image.repository to other alone: …set allowOthers…")
	})
	t.Run("a list with a Secret's value is not copied", func(t *testing.T) {
		r := chartWith(t, "env: [{name: DB, value: 'db://hunter22'}]\nword: hunter22", workloadWith("web", "", "env: {{ toJson .Values.env }}")+
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {word: {{ b64enc .Values.word }}}}", "")
		wantOutcome(t, outcomeOf(t, r, PlanOptions{}, handEdit{"Deployment", firstContainer + "env.name=B.value", "b"}),
			"refused: change env by hand, where it is set: it also holds a secret value, which is never copied")
	})
}

func TestKeepWithSideEffects(t *testing.T) {
	t.Parallel()
	allowed := PlanOptions{SideEffects: true}
	const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {level: {{ .Values.level }}}}\n"
	level := handEdit{"ConfigMap", "data.level", "debug"}
	t.Run("a checksum", func(t *testing.T) {
		r := chartWith(t, "level: info", settings+workloadWith("web", "", "env: [{name: SUM, value: {{ sha256sum .Values.level }}}]"), "")
		const sum = "spec.template.spec.containers[0].env[0].value of Deployment/web"
		wantOutcome(t, outcomeOf(t, r, PlanOptions{}, level), "needs a yes: setting level to debug would also change "+sum)
		wantOutcome(t, outcomeOf(t, r, allowed, level), "own.yaml\n+level: debug\nalso "+sum+" (restarts)")
	})
	for name, test := range map[string]struct{ more, want string }{
		"a new object":             {`{{ if eq .Values.level "debug" }}{apiVersion: v1, kind: Service, metadata: {name: debug}}{{ end }}`, "own.yaml\n+level: debug\nalso Service/debug, which would be new"},
		"never a Secret":           {"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: {{ .Values.level }}}}", "refused: …feeds a Secret is never written"},
		"nor a generated password": {`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: {{ eq .Values.level "info" | ternary (randAlpha 9) .Values.level }}}}`, "refused: …feeds a Secret is never written"},
		"never a deletion":         {"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-{{ .Values.level }}}}", "refused: …no object is deleted for a field's sake"},
		"never a selector":         {workloadWith("web", "  selector: {matchLabels: {level: {{ .Values.level }}}}", ""), "refused: …cannot be changed"},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutcome(t, outcomeOf(t, chartWith(t, "level: info", settings+"---\n"+test.more, ""), allowed, level), test.want)
		})
	}
	t.Run("the chart's own layout of YAML", func(t *testing.T) {
		r := chartWith(t, "rules: {}", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  rules: |\n{{ toYaml .Values.rules | indent 4 }}\n", "")
		wantOutcome(t, outcomeOf(t, r, allowed, handEdit{"ConfigMap", "data.rules", "groups: [up] # new\n"}),
			"own.yaml\n+rules:\n+  groups:\n+    - up\nalso the layout of data.rules of ConfigMap/web, which loses any comments")
		wantOutcome(t, outcomeOf(t, r, allowed, handEdit{"ConfigMap", "data.rules", "{} # only a comment\n"}), "refused: no value…")
	})
	t.Run("a shared value", func(t *testing.T) {
		const image = "image: web:{{ .Values.tag }}"
		r := chartWith(t, "tag: v1", workloadWith("a", "", image)+workloadWith("b", "", image), "")
		on := func(name, image string) handEdit {
			return handEdit{"Deployment/" + name, firstContainer + "image", image}
		}
		const edit, effect = "own.yaml\n+tag: v2", "\nalso spec.template.spec.containers[0].image of Deployment/b (restarts)"
		wantOutcome(t, outcomeOf(t, r, allowed, on("a", "web:v2")), edit+effect)
		wantOutcome(t, outcomeOf(t, r, allowed, on("a", "web:v2"), on("b", "web:v2")), edit)
		wantOutcome(t, outcomeOf(t, r, allowed, on("a", "web:v2"), on("b", "web:v3")), edit+effect+"\nrefused: …would undo another change that is kept")
	})
	overlay := func(t *testing.T, generator string) Request {
		return appWith(t, map[string]string{
			"base/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: shared, literals: [a=b], files: [conf]}]\n", "base/conf": "one\ntwo\n",
			"base/web.yaml":          workloadWith("web", "", "envFrom: [{configMapRef: {name: shared}}]"),
			"app/kustomization.yaml": "resources:\n- ../base\n" + generator, "app/own.env": "# Ours\na=b\nc=d\n", "app/own.txt": "one\ntwo\n",
		})
	}
	const own, renamed = "configMapGenerator:\n- name: own\n  ", "\nalso the name of ConfigMap/own-…"
	const followed = "\nalso the name of ConfigMap/shared-…\nalso spec.template.spec.containers[0].envFrom[0].configMapRef.name of Deployment/web (restarts)"
	key := func(object, key string, value any) handEdit {
		return handEdit{"ConfigMap/" + object, "data." + key, value}
	}
	for name, test := range map[string]struct {
		generator string
		edits     []handEdit
		want      string
	}{
		"two literals": {own + "literals: [a=b]\n", []handEdit{key("own", "a", "x"), key("own", "c", "y")}, "kustomization.yaml\n-  literals: [a=b]\n+  literals: [a=x, c=y]" + renamed},
		"an env file":  {own + "envs: [own.env]\n", []handEdit{key("own", "a", "$1"), key("own", "c", nil), key("own", "e", "f")}, "own.env\n-a=b\n-c=d\n+a=$1\n+e=f" + renamed},
		"a file":       {own + "files: [conf=own.txt]\n", []handEdit{key("own", "conf", "one\nthree\n")}, "own.txt\n-two\n+three" + renamed},
		"a base's key": {"", []handEdit{key("shared", "a", "x")}, "kustomization.yaml\n+configMapGenerator:\n+- name: shared\n+  behavior: merge\n+  literals:\n+  - a=x" + followed},
		"a base's file": {"", []handEdit{key("shared", "conf", "one\nthree\n")},
			"kustomization.yaml\n+patches:\n+- patch: |\n…name: shared\n+    data:\n+      conf: |\n+        one\n+        three\n+    # This line…" + followed},
	} {
		t.Run("a generator: "+name, func(t *testing.T) {
			wantOutcome(t, outcomeOf(t, overlay(t, test.generator), allowed, test.edits...), test.want)
		})
	}
}

func TestRemoveAField(t *testing.T) {
	t.Parallel()
	options, replicas := PlanOptions{Omit: true, SideEffects: true}, handEdit{"Deployment", "spec.replicas", nil}
	t.Run("plain YAML", func(t *testing.T) {
		wantOutcome(t, outcomeOf(t, appWith(t, map[string]string{"app/web.yaml": webDeployment}), options, replicas), "web.yaml\n-  replicas: 2 # enough")
	})
	const entry, counted = "replicas:\n- name: web\n  count: 3\n", "  replicas: 2"
	const patch = "+patches:\n+- patch: |\n…+    spec:\n+      replicas: null"
	for name, test := range map[string]struct{ base, kustomization, want string }{
		"a base's":                      {counted, "", patch},
		"an entry":                      {"", entry, "-replicas:\n-- name: web\n-  count: 3"},
		"an entry and the base's":       {counted, entry, "-replicas:\n-- name: web\n-  count: 3\n" + patch},
		"a patch's and the base's":      {counted, "patches:\n- patch: |\n    apiVersion: apps/v1\n    kind: Deployment\n    metadata: {name: web}\n    spec:\n      replicas: 3\n", "-      replicas: 3\n+      replicas: null"},
		"a JSON patch's and the base's": {counted, "patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: replace\n      path: /spec/replicas\n      value: 3\n", "-    - op: replace\n+    - op: remove\n-      value: 3"},
	} {
		t.Run("an overlay: "+name, func(t *testing.T) {
			r := appWith(t, map[string]string{
				"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": workloadWith("web", test.base, ""), "app/kustomization.yaml": "resources:\n- ../base\n" + test.kustomization,
			})
			wantOutcome(t, outcomeOf(t, r, options, replicas), "kustomization.yaml\n"+test.want)
		})
	}
	const count = "  replicas: {{ .Values.count }}"
	const autoscaler = "---\n{{ if .Values.autoscaling.enabled }}{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}}{{ end }}"
	for name, test := range map[string]struct{ spec, want string }{
		"a value that may be absent":  {"{{- if .Values.count }}\n" + count + "\n{{- end }}", "own.yaml\n+count: null"},
		"the chart's own autoscaler":  {"{{- if not .Values.autoscaling.enabled }}\n" + count + "\n{{- end }}", "own.yaml\n+autoscaling:\n+  enabled: true\nalso HorizontalPodAutoscaler/web, which would be new"},
		"a null would still be there": {count, "refused: no value of the chart was found that makes the template leave it out: see …all.yaml:3"},
	} {
		t.Run("a chart: "+name, func(t *testing.T) {
			r := chartWith(t, "count: 2\nautoscaling: {enabled: false}", workloadWith("web", test.spec, "")+autoscaler, "")
			wantOutcome(t, outcomeOf(t, r, options, replicas), test.want)
			if strings.Contains(test.want, "also") {
				wantOutcome(t, outcomeOf(t, r, PlanOptions{Omit: true}, replicas), "needs a yes: setting autoscaling.enabled to true would also change HorizontalPodAutoscaler/web…")
			}
		})
	}
}

func TestKeepInLiveOrder(t *testing.T) {
	t.Parallel()
	options := PlanOptions{LiveOrder: true}
	added := func(name string) handEdit {
		return handEdit{"Deployment", firstContainer + "env.name=" + name + ".value", "x"}
	}
	t.Run("an overlay appends, where its merge patch would not", func(t *testing.T) {
		r := appWith(t, map[string]string{
			"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": webDeployment,
			"app/kustomization.yaml": "resources:\n- ../base\npatches:\n- path: env.yaml\n", "app/env.yaml": workloadWith("web", "", "env: [{name: REGION, value: eu}]"),
		})
		const appended = "path: /spec/template/spec/containers/0/env/-\n…name: "
		wantOutcome(t, outcomeOf(t, r, options, added("NEW"), added("NEWER")), "kustomization.yaml\n…"+appended+"NEW\n…"+appended+"NEWER\n…value: x")
	})
	const extra, own = "{{ range .Values.extraEnv }}{{ toJson . }}, {{ end }}", "{name: OWN, value: a}, "
	for env, want := range map[string]string{own + extra: "own.yaml\n…value: x", extra + own: "own.yaml\n…value: x\nmisplaced"} {
		wantOutcome(t, outcomeOf(t, chartWith(t, "extraEnv: []", workloadWith("web", "", "env: ["+env+"]"), ""), options, added("NEW")), want)
	}
}
