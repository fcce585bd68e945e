package workloads

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
)

func TestSavedStatefulSetFormat(t *testing.T) {
	sample, err := os.ReadFile("testdata/saved-statefulset-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	key := cluster.Key{Group: "apps", Kind: "StatefulSet", Namespace: "shop", Name: "db"}
	saved, err := DecodeSaved(sample, key)
	if err != nil {
		t.Fatal(err)
	}
	var want corev1.ConfigMap
	got, err := saved.Encode(SavedKey(key))
	if err := errors.Join(err, json.Unmarshal(sample, &want)); err != nil || !reflect.DeepEqual(*got, want) {
		t.Errorf("saved again it is %v, %v", got, err)
	}
	_, err = DecodeSaved(bytes.Replace(sample, []byte(`"format": "1"`), []byte(`"format": "2"`), 1), key)
	if err == nil || !strings.Contains(err.Error(), `the format "2"`) {
		t.Errorf("got %v, want an error with %q", err, `the format "2"`)
	}
	key.Namespace = "elsewhere"
	_, err = DecodeSaved(sample, key)
	if err == nil || !strings.Contains(err.Error(), "another object") {
		t.Errorf("got %v, want an error with %q", err, "another object")
	}
}
