package toolkit

import (
	"strings"
	"testing"
)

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
