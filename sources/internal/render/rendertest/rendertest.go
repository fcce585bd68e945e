// Package rendertest holds the sample files and the checks that the tests of render and its tools share. Only
// tests may import it.
package rendertest

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Files maps paths to contents.
type Files map[string]string

const (
	// Password must appear in no error.
	Password   = "hunter2"
	Deployment = `apiVersion: apps/v1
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
	Secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: " + Password + "\n"
	Sealed = "ENC[AES256_GCM,data:c2Vj,iv:aXY=,tag:dGFn,type:str]"
)

// ConfigMap returns a manifest of four lines.
func ConfigMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// Tree returns a source in memory.
func Tree(path string, content Files) *tree.Tree {
	memory := fstest.MapFS{}
	for name, data := range content {
		memory[name] = &fstest.MapFile{Data: []byte(data)}
	}
	return &tree.Tree{FS: memory, Path: path, Revision: "0123456789abcdef"}
}

// Input returns the app shop, in the namespace prod, that renders path.
func Input(path string, content Files) render.Input {
	return render.Input{Tree: Tree(path, content), App: "shop", Namespace: "prod"}
}

// MustRender fails the test if the render fails.
func MustRender(t *testing.T, in render.Input) *render.Output {
	t.Helper()
	out, err := render.Render(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// WantPlaces checks the objects, each given as "Kind/namespace/name file:line".
func WantPlaces(t *testing.T, out *render.Output, want ...string) {
	t.Helper()
	var got []string
	for _, object := range out.Objects {
		got = append(got, fmt.Sprintf("%s %s:%d", title(object), object.File, object.Line))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got objects\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// Steps reads a.b.name=web.c, where name=web picks a list item.
func Steps(path string) []render.Step {
	var result []render.Step
	for part := range strings.SplitSeq(path, ".") {
		key, value, isItem := strings.Cut(part, "=")
		if isItem {
			result = append(result, render.Step{Keys: map[string]string{key: value}})
		} else {
			result = append(result, render.Step{Field: part})
		}
	}
	return result
}

// Container is the path to the container of Deployment.
const Container = "spec.template.spec.containers.name=web."

// WantField checks one field, as fmt prints it.
func WantField(t *testing.T, object *render.Object, path, want string) {
	t.Helper()
	if got, _ := manifest.Get(object.Value(), Steps(path)); fmt.Sprint(got) != want {
		t.Errorf("%s of %s is %v, want %s", path, title(object), got, want)
	}
}

// WantFailure checks the start of the error, and further words in it.
func WantFailure(t *testing.T, in render.Input, start string, words ...string) {
	t.Helper()
	out, err := render.Render(t.Context(), in)
	known, ok := errors.AsType[*fault.Error](err)
	if !ok || out != nil {
		t.Fatalf("got output %v and error %v, want only a fault", out, err)
	}
	t.Log(err)
	if !strings.HasPrefix(err.Error(), start) || known.Remedy == "" || strings.Contains(err.Error(), Password) || strings.Contains(err.Error(), kustomize.MountPrefix) {
		t.Errorf("got %q with remedy %q, want it to start with %q and to leak nothing", err, known.Remedy, start)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

// ChartHeader is the smallest valid Chart.yaml.
const ChartHeader = "apiVersion: v2\nname: web\nversion: 1.0.0\n"

// Overlay is an app with the given kustomization below `resources: [../base]`, which is its line 1.
func Overlay(kustomization string, more Files) render.Input {
	content := Files{
		"base/kustomization.yaml": "resources:\n- web.yaml\n",
		"base/web.yaml":           Deployment,
		"app/kustomization.yaml":  "resources: [../base]\n" + kustomization,
	}
	maps.Copy(content, more)
	return Input("app", content)
}

const (
	ScalePatch = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: 5\n"
	JSONPatch  = "- op: replace\n  path: /spec/replicas\n  value: 7\n"
)

func title(object *render.Object) string {
	if object.Namespace == "" {
		return object.Kind + "/" + object.Name
	}
	return object.Kind + "/" + object.Namespace + "/" + object.Name
}
