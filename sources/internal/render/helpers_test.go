package render

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

type files map[string]string

const (
	// password must appear in no error.
	password   = "hunter2"
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web:1.0
          resources:
            limits:
              memory: 1Gi
`
	secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: " + password + "\n"
	sealed = "ENC[AES256_GCM,data:c2Vj,iv:aXY=,tag:dGFn,type:str]"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func treeOf(path string, content files) *tree.Tree {
	memory := fstest.MapFS{}
	for name, data := range content {
		memory[name] = &fstest.MapFile{Data: []byte(data)}
	}
	return &tree.Tree{FS: memory, Path: path, Revision: "0123456789abcdef"}
}

func input(path string, content files) Input {
	return Input{Tree: treeOf(path, content), App: "shop", Namespace: "prod"}
}

func mustRender(t *testing.T, in Input) *Output {
	t.Helper()
	out, err := Render(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// wantPlaces checks the objects, each given as "Kind/namespace/name file:line".
func wantPlaces(t *testing.T, out *Output, want ...string) {
	t.Helper()
	var got []string
	for _, object := range out.Objects {
		got = append(got, fmt.Sprintf("%s %s:%d", object.title(), object.File, object.Line))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got objects\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// steps reads a.b.name=web.c, where name=web picks a list item.
func steps(path string) []Step {
	var result []Step
	for part := range strings.SplitSeq(path, ".") {
		key, value, isItem := strings.Cut(part, "=")
		result = append(result, pick(isItem, Step{Keys: map[string]string{key: value}}, Step{Field: part}))
	}
	return result
}

const container = "spec.template.spec.containers.name=web."

func wantField(t *testing.T, object *Object, path, want string) {
	t.Helper()
	if got, _ := manifest.Get(object.Value(), steps(path)); fmt.Sprint(got) != want {
		t.Errorf("%s of %s is %v, want %s", path, object.title(), got, want)
	}
}

// wantFailure checks the start of the error, and further words in it.
func wantFailure(t *testing.T, in Input, start string, words ...string) {
	t.Helper()
	out, err := Render(t.Context(), in)
	known, ok := errors.AsType[*fault.Error](err)
	if !ok || out != nil {
		t.Fatalf("got output %v and error %v, want only a fault", out, err)
	}
	t.Log(err)
	if !strings.HasPrefix(err.Error(), start) || known.Remedy == "" || strings.Contains(err.Error(), password) || strings.Contains(err.Error(), mountPrefix) {
		t.Errorf("got %q with remedy %q, want it to start with %q and to leak nothing", err, known.Remedy, start)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}
