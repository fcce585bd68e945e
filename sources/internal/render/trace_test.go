package render_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// These tests have the format of SOPS, with base64 for a cipher. The engine's tests use the real program.

var (
	toSeal   = regexp.MustCompile(`<(str|int|bool|comment):(.*?)>`)
	toUnseal = regexp.MustCompile(`ENC\[AES256_GCM,data:(.*?),iv:.*?\]`)
	metadata = regexp.MustCompile(`(?m)^sops(: |_mac=).*\n`)
)

// seal encrypts each <type:value>.
func seal(text string) string {
	return toSeal.ReplaceAllStringFunc(text, func(value string) string {
		found := toSeal.FindStringSubmatch(value)
		return fmt.Sprintf("ENC[AES256_GCM,data:%s,iv:aXY=,tag:dGFn,type:%s]", base64.StdEncoding.EncodeToString([]byte(found[2])), found[1])
	})
}

func sealYAML(text string) string { return seal(text + "sops: {mac: '<str:mac>'}\n") }

func unseal(_ context.Context, file sealed.File) ([]byte, error) {
	return toUnseal.ReplaceAllFunc(metadata.ReplaceAll(file.Data, nil), func(value []byte) []byte {
		opened, _ := base64.StdEncoding.DecodeString(string(toUnseal.FindSubmatch(value)[1]))
		return opened
	}), nil
}

// secretPlaces gives each as "Kind path".
func secretPlaces(out *render.Output, hidden bool) (places []string) {
	for _, object := range out.Objects {
		if object.Secrecy == nil {
			continue
		}
		marked := object.Secrecy.Unknown
		if hidden {
			marked = object.Secrecy.Hidden
		}
		for _, place := range marked {
			path := ""
			for _, step := range place {
				if path += "." + step.Field; step.Field == "" {
					path += fmt.Sprint(step.Index)
				}
			}
			places = append(places, object.Kind+" "+path)
		}
	}
	slices.Sort(places)
	return places
}

const (
	secretHeader = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
	ksopsHeader  = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: g}\n"
	password     = "<str:" + rendertest.Password + ">"
)

func chartWith(valueFile, values, data string, more rendertest.Files) render.Input {
	files := rendertest.Files{
		"web/Chart.yaml": rendertest.ChartHeader, "web/values.yaml": "tier: gold\n", "web/secrets.yaml": sealYAML(values),
		"web/templates/a.yaml": rendertest.ConfigMap("a") + "data:\n  tier: {{ .Values.tier }}\n" + data,
	}
	for name, content := range more {
		files[name] = content
	}
	in := rendertest.Input("web", files)
	in.Source.Helm = &spec.Helm{ValueFiles: []string{valueFile}}
	return in
}

func TestASealedValueIsFollowedToEachField(t *testing.T) {
	sealedSecret := sealYAML(secretHeader + "stringData:\n  user: app\n  password: " + password + "\n")
	env := seal("#<comment:note>\nPASSWORD=" + password + "\nsops_mac=<str:mac>\n")
	withPassword := "password: " + password + "\n"
	for name, test := range map[string]struct {
		in render.Input
		// want are the unknown places. Once decrypted, they are hidden.
		want []string
	}{
		"a folder": {rendertest.Input("app", rendertest.Files{"app/s.yaml": sealedSecret, "app/web.yaml": rendertest.Deployment}), []string{"Secret .stringData.password"}},
		"a file encrypted whole": {
			rendertest.Input("app", rendertest.Files{"app/s.yaml": sealYAML("apiVersion: <str:v1>\nkind: <str:Secret>\nmetadata:\n  name: <str:db>\nstringData:\n  " + withPassword)}),
			[]string{"Secret .metadata.name", "Secret .stringData.password"},
		},
		"a patch": {
			rendertest.Overlay("patches: [{path: p.yaml}]", rendertest.Files{"app/p.yaml": sealYAML(strings.Replace(rendertest.ScalePatch, "5", "<int:5>", 1) + "  paused: <bool:True>\n  x: " + password + "\n")}),
			[]string{"Deployment .spec.paused", "Deployment .spec.replicas", "Deployment .spec.x"},
		},
		"a generator's hash": {
			rendertest.Overlay("secretGenerator: [{name: db, envs: [db.env]}]\npatches: [{path: p.yaml}]", rendertest.Files{"app/db.env": env,
				"app/p.yaml": strings.Replace(rendertest.ScalePatch, "replicas: 5", "template: {spec: {imagePullSecrets: [{name: db}]}}", 1)}),
			[]string{"Deployment .spec.template.spec.imagePullSecrets.0.name", "Secret .data.PASSWORD", "Secret .metadata.name"},
		},
		"ksops": {rendertest.Overlay("generators: [g.yaml]", rendertest.Files{"app/g.yaml": ksopsHeader + "files: [./s.yaml]", "app/s.yaml": sealedSecret}), []string{"Secret .stringData.password"}},
		"ksops with a hash": {
			rendertest.Overlay("generators: [g.yaml]", rendertest.Files{"app/db.env": env,
				"app/g.yaml": ksopsHeader + "secretFrom: [{metadata: {name: db, annotations: {kustomize.config.k8s.io/needs-hash: 'true'}}, envs: [db.env]}]"}),
			[]string{"Secret .metadata.name", "Secret .stringData.PASSWORD"},
		},
		"ksops merging": {
			rendertest.Overlay("generators: [g.yaml]", rendertest.Files{"base/web.yaml": secretHeader + "stringData: {old: x}\n", "app/g.yaml": ksopsHeader + "files: [s.yaml]",
				"app/s.yaml": sealYAML(secretHeader + "  annotations: {kustomize.config.k8s.io/behavior: merge}\nstringData:\n  " + withPassword)}),
			[]string{"Secret .stringData.password"},
		},
		"helm-secrets": {
			chartWith("secrets+age-import:///keys/key.txt?secrets.yaml", withPassword, "  a: {{ .Values.password | quote }}\n  b: {{ .Values.password | b64enc }}\n"+
				"  c: {{ .Values.password | sha256sum | quote }}\n  d: db://app:{{ .Values.password }}@db\n", nil),
			[]string{"ConfigMap .data.a", "ConfigMap .data.b", "ConfigMap .data.c", "ConfigMap .data.d"},
		},
		"a schema, a switch and a comment": {
			chartWith("secrets://secrets.yaml", "extra: <bool:False>\nlist:\n- "+password+"\n- <comment:note>\n", "  a: {{ first .Values.list }}\n{{ if .Values.extra }}  b: x{{ end }}\n",
				rendertest.Files{"web/values.schema.json": `{"properties": {"list": {"items": {"enum": ["hunter2", "note"]}}}}`}),
			[]string{"ConfigMap .data.a"},
		},
		"a secret key": {chartWith("secrets.yaml", withPassword, "  {{ .Values.password }}: x\n", nil), []string{"ConfigMap .data"}},
	} {
		t.Run(name, func(t *testing.T) {
			guessed := rendertest.MustRender(t, test.in)
			if got := secretPlaces(guessed, false); !slices.Equal(got, test.want) || len(guessed.Sealed) != 1 {
				t.Errorf("unknown are %q, of the files %q; want %q", got, guessed.Sealed, test.want)
			}
			test.in.Decrypt = unseal
			opened := rendertest.MustRender(t, test.in)
			if got := secretPlaces(opened, true); !slices.Equal(got, test.want) || opened.Sealed != nil {
				t.Errorf("hidden are %q, with the files %q sealed; want %q", got, opened.Sealed, test.want)
			}
			var all, masked string
			for i, object := range opened.Objects {
				if public := guessed.Objects[i].Public(); string(public) != string(object.Public()) {
					t.Errorf("digests are taken of %q, and once decrypted of %q", public, object.Public())
				}
				all, masked = all+string(object.JSON), masked+string(object.Public())
			}
			has := regexp.MustCompile(rendertest.Password + "|" + base64.StdEncoding.EncodeToString([]byte(rendertest.Password))).MatchString
			if !has(all) || has(masked) || strings.Contains(all, "sops") || strings.Contains(all, "config.k") {
				t.Errorf("decrypted it is %s, and masked %q", all, masked)
			}
		})
	}
}

func TestKsopsReplacesTheDataOfABase(t *testing.T) {
	in := rendertest.Overlay("generators: [g.yaml]", rendertest.Files{"base/web.yaml": secretHeader + "stringData: {old: x}\ndata: {older: eA==}\n", "app/g.yaml": ksopsHeader + "files: [s.yaml]",
		"app/s.yaml": sealYAML(secretHeader + "  annotations: {kustomize.config.k8s.io/behavior: replace}\nstringData:\n  new: <str:value>\n")})
	in.Decrypt = unseal
	secret := rendertest.MustRender(t, in).Objects[0]
	rendertest.WantField(t, secret, "stringData", "map[new:value]")
	rendertest.WantField(t, secret, "data", "<nil>")
}

func TestCiphertextOfNoFileStaysUnknown(t *testing.T) {
	operated := sealYAML("apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nmetadata:\n  name: a\nspec:\n  a: " + password + "\n")
	in := rendertest.Input("app", rendertest.Files{"app/a.yaml": rendertest.ConfigMap("a") + "data:\n  a: " + rendertest.Sealed, "app/b.yaml": operated})
	in.Decrypt = unseal
	out := rendertest.MustRender(t, in)
	if got := secretPlaces(out, false); !slices.Equal(got, []string{"ConfigMap .data.a"}) || !slices.Equal(out.Sealed, []string{"app/a.yaml"}) {
		t.Errorf("unknown are %q, of the files %q", got, out.Sealed)
	}
	rendertest.WantField(t, out.Objects[1], "spec.a", seal(password))
}

func TestAChartThatRefusesStandIns(t *testing.T) {
	in := chartWith("secrets.yaml", "password: "+password+"\n", `{{ if not (hasPrefix "hunter" .Values.password) }}{{ fail "weak" }}{{ end }}  a: x{{ .Values.password }}`, nil)
	rendertest.WantFailure(t, in, "web/templates/a.yaml", "weak")
	in.Decrypt = unseal
	if got := secretPlaces(rendertest.MustRender(t, in), true); !slices.Equal(got, []string{"ConfigMap .data.a"}) {
		t.Errorf("hidden are %q", got)
	}
}

func TestAnErrorQuotesNoDecryptedValue(t *testing.T) {
	in := rendertest.Overlay("patches: [{path: p.yaml}]", rendertest.Files{"app/p.yaml": sealYAML(strings.Replace(rendertest.ScalePatch, "replicas: 5", "$patch: "+password, 1))})
	in.Decrypt = unseal
	rendertest.WantFailure(t, in, "app/kustomization.yaml")
}

func TestValuesOfAnotherBackendAreRefused(t *testing.T) {
	in := chartWith("secrets://vals.yaml", "", "", rendertest.Files{"web/vals.yaml": "password: ref+vault://secret/db#/password\n"})
	rendertest.WantFailure(t, in, "web/vals.yaml", "vals")
}
