package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// defineInline commits a chart, and the Application shop with inline values as root/shop.yaml.
func (sh *shell) defineInline() {
	sh.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	sh.Write("chart/templates/a.yaml", configMap("a", "k: {{ .Values.word }}"))
	sh.Write("root/shop.yaml", fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  destination: {namespace: %s}
  source:
    repoURL: %s
    path: chart
    helm:
      values: |
        word: source # inline
`, sh.namespace, sh.URL))
	sh.Commit("Open the shop")
}

func TestAChildsNameIsEnoughToKeepItsInlineValues(t *testing.T) {
	sh := online(t)
	sh.defineInline()
	sh.run(0, "sync", sh.URL+"//root")
	sh.edit("configmap/a", "data: {k: hand}")
	sh.run(0, "keep", "shop", "--dry-run").prints("root/shop.yaml", "+        word: hand # inline")
	sh.run(0, "ignore", "add", "shop", "--kind", "ConfigMap", "--pointer", "/data/k", "--git", "--push", "--branch", "rule")
	if got := sh.Git("show", "rule:root/shop.yaml"); !strings.Contains(got, "ignoreDifferences") {
		t.Errorf("the branch has\n%s", got)
	}
}

func TestInlineValuesAreKeptInTheFileThatWasTheTarget(t *testing.T) {
	sh := online(t)
	sh.defineInline()
	sh.run(0, "sync", filepath.Join(sh.Dir, "root", "shop.yaml"))
	sh.edit("configmap/a", "data: {k: hand}")
	sh.run(0, "keep", "shop")
	if got := sh.Read("root/shop.yaml"); !strings.Contains(got, "word: hand # inline") {
		t.Errorf("the file has\n%s", got)
	}
}
