package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
)

// stopMerge leaves the repository in a merge that has written these files, and that has been at rest for long.
func (b *bench) stopMerge(files ...string) {
	b.repo.Git("checkout", "-qb", "other")
	b.commit(files...)
	b.repo.Git("checkout", "-q", "main")
	b.repo.Git("merge", "--no-ff", "--no-commit", "other")
	if err := os.Chtimes(filepath.Join(b.repo.Dir, ".git", "index"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		b.t.Fatal(err)
	}
}

func isUnfinished(problem *Problem) bool {
	return problem != nil && problem.Cause == fault.Unfinished && strings.Contains(problem.Message, "waiting for the merge")
}

func TestAStoppedMergeIsAppliedOnlyWhenItEnds(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
	options := b.options(Headless, filepath.Join(b.repo.Dir, "shop"))
	options.Bare = Bare{Auto: true, Prune: true}
	first := startEngine(t, options)
	first.await("shop", "the first sync", func(app *App) bool { return app.Sync == Synced && app.LastAppliedRevision != "" })
	first.stop()

	b.stopMerge("shop/b.yaml", "")
	p := startEngine(t, options)
	p.await("shop", "the wait", func(app *App) bool { return isUnfinished(app.Phases.Read.Problem) })
	if _, err := p.try(Sync{App: b.id("shop"), Prune: true}, true); err == nil || b.text("configmap/b", "data", "k") != "one" {
		t.Fatalf("a sync by hand gave %v", err)
	}
	options.Mode, options.ReadOnly = Once, true
	if seen := startEngine(t, options).named("shop"); seen.Sync != OutOfSync || !strings.Contains(strings.Join(seen.Warnings, ""), "mix of two states") {
		t.Errorf("one who only looks sees %s, with the warnings %q", seen.Sync, seen.Warnings)
	}

	b.repo.Commit("Merge")
	p.await("shop", "the prune", func(app *App) bool { return app.Sync == Synced && len(app.Resources) == 1 })
}

func TestApplicationsAreNotReadFromAStoppedMerge(t *testing.T) {
	b := newBench(t)
	b.commit("one/a.yaml", configMap("a", "k: one"), "two/a.yaml", configMap("a", "k: two"), "apps/shop.yaml", b.application("shop", "one", automated))
	b.stopMerge("apps/shop.yaml", b.application("shop", "two", automated))
	p := b.start(Headless, filepath.Join(b.repo.Dir, "apps"))
	if seen := p.Snapshot(); len(seen.Apps) > 0 || !slices.ContainsFunc(seen.Problems, isUnfinished) {
		t.Fatalf("it does not wait:\n%s", describeSnapshot(seen))
	}
	b.repo.Git("merge", "--abort")
	p.awaitSynced("shop", b.repo.Git("rev-parse", "HEAD"))
	if got := b.text("configmap/a", "data", "k"); got != "one" {
		t.Errorf("applied %q", got)
	}
}

func TestGeneratorsReadNothingFromAStoppedMerge(t *testing.T) {
	b := newBench(t)
	b.commit("apps/one/a.yaml", configMap("a", "k: v"))
	b.stopMerge("apps/two/b.yaml", configMap("b", "k: v"))
	p := b.start(Console, b.file(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  generators: [{git: {repoURL: %q, directories: [{path: apps/*}]}}]
  template: {metadata: {name: "{{path.basename}}"}, spec: {source: {repoURL: %q, path: "{{path}}"}, destination: {name: in-cluster}}}
`, b.repo.Dir, b.repo.URL)))
	if seen := p.Snapshot(); len(seen.Apps) > 0 || !slices.ContainsFunc(seen.Problems, isUnfinished) {
		t.Fatalf("it does not wait:\n%s", describeSnapshot(seen))
	}
	b.repo.Commit("Merge")
	p.await("two", "the new app", func(*App) bool { return true })
}
