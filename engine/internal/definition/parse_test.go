package definition

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/sources"
)

func parseYAML(t *testing.T, document string) (*App, *Set, error) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	return Parse(data, "apps.yaml", 3, "")
}

func mustParse(t *testing.T, spec string) *App {
	t.Helper()
	app, _, err := parseYAML(t, application("shop", spec))
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func TestPolicyIsRead(t *testing.T) {
	app := mustParse(t, remote+`  destination: {server: 'https://kubernetes.default.svc', namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, Prune=confirm, ServerSideApply=true, RespectIgnoreDifferences=true]
    managedNamespaceMetadata: {labels: {team: a}}
    retry: {limit: -1, backoff: {duration: "10"}}
`)
	if !app.AutoSync || !app.SelfHeal || !app.Prune || app.AllowEmpty || !app.Destination.InCluster() || app.NamespaceLabels["team"] != "a" ||
		app.Options != (Options{CreateNamespace: true, Prune: Confirm}) || *app.Retry != (Retry{-1, 10 * time.Second, 2, 3 * time.Minute}) || app.Warnings != nil {
		t.Errorf("got %+v with %+v", app, app.Retry)
	}
	if mustParse(t, remote+"  syncPolicy: {automated: {enabled: false, selfHeal: true}}").AutoSync {
		t.Error("enabled: false leaves auto-sync on")
	}
	if !mustParse(t, remote+"  syncPolicy: {automated: {}}").AutoSync {
		t.Error("an empty automated block leaves auto-sync off")
	}
}

func TestNothingIsDroppedSilently(t *testing.T) {
	for want, spec := range map[string]string{
		"spec.syncPolicy.automated.selfheal is not a known key and has no effect; did you mean selfHeal?": remote + "  syncPolicy: {automated: {selfheal: true}}",
		"spec.sources[0].helm.valuesFiles is not a known key and has no effect; did you mean valueFiles?": "  sources: [{repoURL: 'https://git.example/x', helm: {valuesFiles: [a]}}]",
		"reconsoleFallback is not a known key": "  source: {repoURL: 'https://git.example/x', reconsoleFallback: {valueFiles: [/values.yaml]}}",
		"spec.revisionHistoryLimit":            remote + "  revisionHistoryLimit: 3",
		"Validate=false is not honoured":       remote + "  syncPolicy: {syncOptions: [Validate=false]}",
		"did you mean PruneLast?":              remote + "  syncPolicy: {syncOptions: [PrunLast=true]}",
		"Force=true is not honoured":           remote + "  syncPolicy: {syncOptions: [Force=true]}",
		"retry.refresh":                        remote + "  syncPolicy: {retry: {refresh: true}}",
		"without CreateNamespace":              remote + "  syncPolicy: {managedNamespaceMetadata: {labels: {a: b}}}",
		"names no field":                       remote + "  ignoreDifferences: [{kind: Pod}]",
	} {
		app := mustParse(t, spec)
		if len(app.Warnings) != 1 || !strings.Contains(app.Warnings[0], want) || app.Sources[0].Fallback != nil || app.Options != (Options{}) {
			t.Errorf("got %+v, want the warning %q", app, want)
		}
	}
}

func TestInvalidValuesAreErrors(t *testing.T) {
	for want, spec := range map[string]string{
		"apps.yaml:3: Application/shop: spec: there is no source": "  project: default",
		"did you mean repoURL?":                                   "  source: {repoUrl: 'https://git.example/x'}",
		"is a relative path":                                      "  source: {repoURL: ../secrets}",
		"both server and name":                                    remote + "  destination: {name: a, server: b}",
		"it names no cluster":                                     remote + "  destination: {sever: 'https://prod.example'}",
		"no valid namespace":                                      remote + "  destination: {namespace: '{{ns}}'}",
		"true, false or confirm":                                  remote + "  syncPolicy: {syncOptions: [Prune=no]}",
		"must be true or false":                                   remote + "  syncPolicy: {automated: {prune: 'yes'}}",
		`"soon" is no duration`:                                   remote + "  syncPolicy: {retry: {backoff: {duration: soon}}}",
	} {
		_, _, err := parseYAML(t, application("shop", spec))
		wantError(t, err, want)
	}
}

func TestObjectOptionsWin(t *testing.T) {
	app := Options{Prune: Confirm, Replace: true}
	got, warnings := app.Merge("Prune=true, Replace=false,Force=true,")
	if got != (Options{Force: true}) || warnings != nil {
		t.Errorf("got %+v, %v", got, warnings)
	}
	if got, warnings = (Options{}).Merge("Prune=never"); got.Prune != Never || len(warnings) != 1 {
		t.Errorf("a misspelt protection gives %+v, %v", got, warnings)
	}
}

func TestStoredHoldsNoSecret(t *testing.T) {
	app := mustParse(t, `  sources:
  - repoURL: https://me:hunter2@git.example/shop
    helm:
      values: "password: hunter2"
      valuesObject: {password: hunter2}
      parameters: [{name: password, value: hunter2}]
      valueFiles: ["https://files.example/v.yaml?token=hunter2"]
  - repoURL: ssh://git@git.example/shop
    kustomize:
      patches:
      - {patch: "[{op: add, path: /data/a, value: hunter2}]", target: {kind: Sec.*}}
      - {patch: "{kind: Secret, stringData: {a: hunter2}}"}
      - {patch: "kept", target: {kind: Deployment}}
  - repoURL: https://git.example/shop
    directory: {jsonnet: {extVars: [{name: a, value: hunter2}], tlas: [{name: b, value: hunter2}]}}
`)
	app.Sources[2].Fallback = &sources.Fallback{Set: []string{"a=hunter2"}}
	before, _ := json.Marshal(app)
	stored, _ := json.Marshal(app.Stored())
	if text := string(stored); strings.Contains(text, "hunter2") || !strings.Contains(text, "kept") || !strings.Contains(text, "ssh://git@") || !app.Stored().Incomplete {
		t.Errorf("stored %s", text)
	}
	if after, _ := json.Marshal(app); string(after) != string(before) {
		t.Error("Stored changed the original")
	}
	if !app.SameSource(app.Stored()) || app.SourceName() != "https://git.example/shop" || mustParse(t, remote).Stored().Incomplete {
		t.Errorf("the source is %s", app.SourceName())
	}
}

func TestSameSourceSeesThroughSpellings(t *testing.T) {
	app := mustParse(t, remote)
	for source, want := range map[string]bool{
		"{repoURL: 'https://token@GIT.example/shop/', path: ./base/, targetRevision: v2}": true,
		"{repoURL: 'git@git.example:shop.git', path: base}":                               true,
		"{repoURL: 'https://git.example/shop.git', path: prod}":                           false,
		"{repoURL: 'https://git.example/store.git', path: base}":                          false,
	} {
		if got := app.SameSource(mustParse(t, "  source: "+source)); got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}
