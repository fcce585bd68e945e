package render_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

const corpus = "../../../../shared/corpus"

// program finds a reference tool on PATH, or skips the test.
func program(t *testing.T, name string) string {
	t.Helper()
	found, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not on PATH", name)
	}
	return found
}

// foldersWith lists the corpus's folders that hold a file of the given name.
func foldersWith(t *testing.T, name string) []string {
	t.Helper()
	var folders []string
	err := fs.WalkDir(os.DirFS(corpus), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			folders = append(folders, filepath.Dir(file))
		}
		return err
	})
	if err != nil {
		t.Skipf("no corpus: %v", err)
	}
	return folders
}

// sameAs checks that a render gives the objects that a command prints, or that both fail.
func sameAs(t *testing.T, in render.Input, command *exec.Cmd) {
	t.Helper()
	printed, theirs := command.Output()
	out, ours := render.Render(t.Context(), in)
	if theirs != nil || ours != nil {
		if theirs == nil || ours == nil {
			t.Fatalf("%s gave error %v, and Render %v", command, theirs, ours)
		}
		t.Logf("both fail: %v", ours)
		return
	}
	documents, err := manifest.ParseLenient("output", printed)
	if err != nil {
		t.Fatal(err)
	}
	want, err := toolkit.ObjectsIn("output", documents)
	if err != nil {
		t.Fatal(err)
	}
	if len(want) != len(out.Objects) {
		t.Errorf("got %d objects, want %d", len(out.Objects), len(want))
	}
	got := map[string]bool{}
	for _, object := range out.Objects {
		got[string(object.JSON)] = true
	}
	for _, object := range want {
		if !got[string(object.JSON)] {
			t.Errorf("missing or different: %s", object.JSON)
		}
	}
}

func TestCorpusRendersAsKustomizeDoes(t *testing.T) {
	kustomize := program(t, "kustomize")
	for _, dir := range foldersWith(t, "kustomization.yaml") {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			sameAs(t, render.Input{Tree: &tree.Tree{FS: os.DirFS(corpus), Path: dir}}, exec.Command(kustomize, "build", filepath.Join(corpus, dir)))
		})
	}
}

func TestCorpusRendersAsHelmDoes(t *testing.T) {
	helmProgram := program(t, "helm")
	for _, dir := range foldersWith(t, helm.ChartFile) {
		valueFiles, _ := fs.Glob(os.DirFS(filepath.Join(corpus, dir)), "values*.yaml")
		for _, values := range valueFiles {
			t.Run(dir+"/"+values, func(t *testing.T) {
				t.Parallel()
				in := render.Input{Tree: &tree.Tree{FS: os.DirFS(corpus), Path: dir}, App: "shop", Namespace: "prod"}
				in.Source.Helm = &spec.Helm{ValueFiles: []string{values}, KubeVersion: "1.34.0"}
				sameAs(t, in, exec.Command(helmProgram, "template", "shop", filepath.Join(corpus, dir), "--skip-tests", "--include-crds",
					"--namespace", "prod", "--kube-version", "1.34.0", "--values", filepath.Join(corpus, dir, values)))
			})
		}
	}
}
