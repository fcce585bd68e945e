package helmstore

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
)

func secretWith(stored string) *cluster.Object {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(stored))
	_ = zipper.Close()
	encoded, _ := json.Marshal(map[string]any{"data": map[string][]byte{"release": []byte(base64.StdEncoding.EncodeToString(packed.Bytes()))}})
	return &cluster.Object{Key: Name{"shop", "web"}.Secret(2), JSON: encoded}
}

func TestDecode(t *testing.T) {
	// Helm 3 writes an empty text for a time that is not set.
	got, err := Decode(secretWith(`{"name":"web","namespace":"shop","version":2,"apply_method":"ssa","config":{"a":1},
		"info":{"deleted":"","last_deployed":"2026-01-02T03:04:05Z","status":"failed","description":"no"},
		"chart":{"metadata":{"name":"podinfo","version":"6.1.0"}},"hooks":[{"kind":"Job","name":"undo","events":["pre-rollback"]}],
		"manifest":"---\n# Source: a\n---\nkind: List\nitems:\n- {apiVersion: v1, kind: Service, metadata: {name: web}}\n"}`))
	if err != nil {
		t.Fatal(err)
	}
	if got.Number != 2 || got.Status != Failed || !got.ServerSide || got.ChartVersion != "6.1.0" || got.Deployed.Year() != 2026 || got.Values["a"] != 1.0 || len(got.HooksAt("pre-rollback")) != 1 {
		t.Errorf("decoded %+v", got)
	}
	if objects, err := got.Objects(); err != nil || len(objects) != 1 || objects[0].Kind != "Service" {
		t.Errorf("objects: %v, %v", objects, err)
	}
	for _, damaged := range []*cluster.Object{secretWith(`{"name":"web","version":"hunter2"}`), secretWith(`{}`), {JSON: []byte(`{}`)}} {
		if _, err := Decode(damaged); err == nil || !strings.Contains(err.Error(), "is damaged") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a damaged release gave %v", err)
		}
	}
}

func TestHistories(t *testing.T) {
	secret := func(name, owner, status string) *cluster.Object {
		return &cluster.Object{Key: Secrets.Key("shop", name), JSON: fmt.Appendf(nil, `{"metadata":{"labels":{"owner":%q,"status":%q},
			"managedFields":[{"manager":"Helm","fieldsV1":{"f:type":{}}},{"manager":"helm-controller","fieldsV1":{"f:data":{}}},{"manager":"velero","fieldsV1":{"f:metadata":{}}}]}}`, owner, status)}
	}
	got := Histories([]*cluster.Object{
		secret("sh.helm.release.v1.api.v2.v9", "helm", "superseded"), secret("sh.helm.release.v1.api.v2.v10", "helm", "deployed"),
		secret("sh.helm.release.v1.old.v1", "helm", "uninstalled"), secret("sh.helm.release.v1.taken.v1", "other", "deployed"), secret("tls", "helm", ""),
	})
	api := got[Name{"shop", "api.v2"}]
	if len(got) != 2 || len(api) != 2 || api[0].Number != 10 || api[0].Writer != "helm" || !api.Installed() || got[Name{"shop", "old"}].Installed() {
		t.Errorf("histories: %+v", got)
	}
}

func TestMasking(t *testing.T) {
	masker, err := NewMasker([]string{"from-sops"}, &Release{
		Manifest: "kind: Secret\nmetadata: {name: a}\ndata: {pin: MTIzNDU2Nzg=}\nstringData: {url: 'db?u=maria&p=a\\u003cbcd', one: x}",
		Hooks:    []Hook{{Manifest: "kind: Secret\nmetadata: {name: b}\nstringData: {k: in-a-hook}"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	parse := func(text string) (values map[string]any) {
		if err := yaml.Unmarshal([]byte(strings.NewReplacer("SAME", `"********"`, "OTHER", `"++++++++"`).Replace(text)), &values); err != nil {
			t.Fatal(err)
		}
		return values
	}
	for _, c := range []struct{ name, before, after, wantBefore, wantAfter string }{
		{"ordinary values", "{n: 2, tag: v1, on: true}", "{n: 3}", "{n: 2, tag: v1, on: true}", "{n: 3}"},
		{"what ends up in a Secret", "{a: maria, b: 12345678, c: x, d: in-a-hook, e: a<bcd}", "{a: maria}", "{a: SAME, b: SAME, c: SAME, d: SAME, e: SAME}", "{a: SAME}"},
		{"a changed credential", "{db: {rootPassword: a}}", "{db: {rootPassword: b}}", "{db: {rootPassword: SAME}}", "{db: {rootPassword: OTHER}}"},
		{"secret in only one release", "{a: earlier}", "{a: maria}", "{a: SAME}", "{a: OTHER}"},
		{"env", "{}", "{env: [{name: API_TOKEN, value: t}, {name: MODE, value: m}]}", "{}", "{env: [{name: API_TOKEN, value: OTHER}, {name: MODE, value: m}]}"},
		{"credentials inside a text", "{a: 'redis://:pw@host', b: 'password = pw', c: from-sops}", "{}", "{a: SAME, b: SAME, c: SAME}", "{}"},
		{"references and blanks", "{existingSecret: db, password: '', key: zone}", "{}", "{existingSecret: db, password: '', key: zone}", "{}"},
	} {
		before, after := masker.Pair(parse(c.before), parse(c.after))
		if !reflect.DeepEqual(before, parse(c.wantBefore)) || !reflect.DeepEqual(after, parse(c.wantAfter)) {
			t.Errorf("%s: got %v and %v", c.name, before, after)
		}
	}
}
