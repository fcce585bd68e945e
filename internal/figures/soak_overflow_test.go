package figures

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reconsole/reconsole/internal/testenv"
)

// overflowApp is the name and the namespace of an app whose chart overflows the stack. Every replica renders it.
const overflowApp = "overflow"

// addOverflow gives it a repository of its own. In that of the fleet, a broken app would rightly hold up all prunes.
func (s *soak) addOverflow() {
	repo := testenv.NewRepo(s.t)
	repo.Write("chart/Chart.yaml", "apiVersion: v2\nname: overflow\nversion: 1.0.0\n")
	repo.Write("chart/templates/a.yaml", `{{ $_ := set .Values "root" .Values }}{{ quote .Values }}`)
	repo.Commit("Add a chart whose values hold themselves")
	s.clusters[0].Apply(s.t, "someone", overflowApp, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+overflowApp+"}\n")
	s.overflow = filepath.Join(s.t.TempDir(), "overflow.yaml")
	must(s.t, os.WriteFile(s.overflow, fmt.Appendf(nil, `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  source: {repoURL: %[2]q, targetRevision: main, path: chart}
  destination: {name: %[3]s, namespace: %[1]s}
  syncPolicy: {automated: {prune: true, selfHeal: true}}
`, overflowApp, repo.URL, soakContexts[0]), 0o600))
}

// checkOverflow checks that each replica has met the limit and logged it, and that none has overflowed itself.
func (s *soak) checkOverflow() {
	for _, r := range s.replicas {
		logged, err := os.ReadFile(r.log.Name())
		must(s.t, err)
		if !strings.Contains(string(logged), "went over the limit of 64 MiB of stack") || strings.Contains(string(logged), "fatal error") {
			s.t.Errorf("the log of %s does not name the limit of the stack, or has a fatal error", r.name)
		}
	}
}
