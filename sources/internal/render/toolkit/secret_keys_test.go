package toolkit

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/manifest"
)

func TestAMistypedKeyOfASecretIsNeverQuoted(t *testing.T) {
	for body, want := range map[string]string{
		"stringData: {password:hunter2}":                      "a.yaml:4: Secret/a: a key in stringData is malformed",
		"data:\n  a: eA==\n  password=hunter2:":               "a.yaml:6: Secret/a: a key in data is malformed",
		"stringData: {password hunter2: 1}":                   "a key in stringData is malformed",
		"stringdata: {password:hunter2}":                      "a key in stringdata is malformed",
		"stringData: {'${USER}': hunter2, 'a.${B:=c}': ''}":   "",
		"stringData: {'${USER}:hunter2': ''}":                 "a key in stringData is malformed",
		"password=hunter2:":                                   "a key in the Secret is malformed",
		"stringData: {.dockerconfigjson: hunter2, A_b-1: ''}": "",
	} {
		documents, err := manifest.Parse("a.yaml", []byte("apiVersion: v1\nkind: Secret\nmetadata: {name: a, labels: {example.com/team: shop}}\n"+body))
		if err == nil {
			_, err = ObjectsIn("a.yaml", documents)
		}
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestWhichKeysASecretMayHave(t *testing.T) {
	for key, want := range map[string]bool{
		"tls.crt": true, ".dockerconfigjson": true, "${USER}": true, "db-${ENV:=dev}_url": true, strings.Repeat("k", 253): true,
		"": false, "password:hunter2": false, "a b": false, "${USER": false, "..data": false, strings.Repeat("k", 254): false,
	} {
		if got := isSecretKey(key); got != want {
			t.Errorf("%q: got %t, want %t", key, got, want)
		}
	}
}
