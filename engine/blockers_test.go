package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

const migrationsLog = "column price already exists"

// failingMigration is a Job that writes migrationsLog and fails.
func failingMigration() string {
	return strings.Replace(jobManifest("migrate", "migrate:crash", ""), "template: {", "template: {metadata: {annotations: {sandbox.reconsole.dev/log: "+migrationsLog+"}}, ", 1)
}

// blockersIn has a line for each finding: its reason, its object and its apps.
func blockersIn(found *Findings) string {
	var lines []string
	for _, finding := range found.Findings {
		var apps []string
		for _, app := range finding.Apps {
			apps = append(apps, app.Name)
		}
		slices.Sort(apps)
		lines = append(lines, fmt.Sprintf("%s %s/%s %v", finding.Reason, finding.Object.Kind, finding.Object.Name, apps))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// awaitBlockers waits until the findings are as blockersIn gives them, and say all of some texts. It returns the first.
func (p *process) awaitBlockers(want string, texts ...string) Finding {
	p.t.Helper()
	ctx, cancel := context.WithCancel(p.context())
	defer cancel()
	var last *Findings
	done := false
	p.WatchWhy(ctx, func(found *Findings, _ error) {
		said := fmt.Sprintf("%+v", found.Findings)
		if last, done = found, blockersIn(found) == want && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }); done {
			cancel()
		}
	})
	if !done {
		p.t.Fatalf("the findings are %+v; want %s with %q\n%s", last, want, texts, describeSnapshot(p.Snapshot()))
	}
	p.t.Logf("%+v", last.Findings)
	return append(last.Findings, Finding{})[0]
}

// wantFailedMigration checks all that shows the hook of failingMigration.
func (p *process) wantFailedMigration(id AppID, stage string) Finding {
	p.t.Helper()
	finding := p.awaitBlockers("hook-failed Job/migrate ["+id.Name+"]", migrationsLog, stage+" hook Job/migrate failed")
	root, err := p.Tree(p.context(), id, ObjectID{})
	if err != nil {
		p.t.Fatal(err)
	}
	if hook := root.Children[0]; hook.ID != finding.Object || !hook.Hook || hook.Health != Degraded || len(hook.Pods()) != 1 || finding.Since.IsZero() {
		p.t.Errorf("the tree starts with %+v, and the finding began at %s", hook, finding.Since)
	}
	for _, key := range []ObjectID{{}, finding.Object} {
		var log strings.Builder
		err := p.Logs(p.context(), id, key, LogOptions{}, func(line LogLine) { log.WriteString(line.Text) })
		wantText(p.t, "the log", fmt.Sprint(log.String(), err), migrationsLog)
		testenv.Eventually(p.t, "the Job's Event", func() bool {
			events, _ := p.Events(p.context(), id, key)
			return slices.ContainsFunc(events, func(e Event) bool { return e.Reason == "BackoffLimitExceeded" })
		})
	}
	return finding
}

// wantDeletedMigration is wantFailedMigration once a delete policy has removed the Job.
func (p *process) wantDeletedMigration(id AppID) {
	p.t.Helper()
	finding := p.awaitBlockers("hook-failed Job/migrate ["+id.Name+"]", "has been deleted with its log", "Event of Job/migrate: BackoffLimitExceeded")
	if root, err := p.Tree(p.context(), id, ObjectID{}); err != nil || root.Children[0].ID != finding.Object || !root.Children[0].Gone {
		p.t.Errorf("the tree is %+v, with the error %v", root, err)
	}
	wantText(p.t, "the log", p.Logs(p.context(), id, finding.Object, LogOptions{}, func(LogLine) {}), "has no log to read", "has been deleted")
}

func TestAFailedHookIsNamedWithItsLogAlsoByAnotherProcess(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/migrate.yaml", asHook(failingMigration(), "PreSync", "BeforeHookCreation"))
	id, target := b.id("shop"), b.shop("")
	syncing := b.start(Once, target)
	_, err := syncing.try(Sync{App: id}, true)
	wantRefusal(t, err, "PreSync hook failed")
	syncing.wantFailedMigration(id, "PreSync")
	syncing.stop()

	p := b.start(Console, target)
	finding := p.wantFailedMigration(id, "PreSync")
	if once, err := p.Why(p.context(), id); err != nil || !strings.Contains(fmt.Sprint(once.Findings), migrationsLog) {
		t.Errorf("asked once, the findings are %+v, with the error %v", once, err)
	}
	b.Delete(t, b.ns, "job/migrate")
	p.wantDeletedMigration(id)

	revision := b.commit("shop/migrate.yaml", strings.Replace(asHook(jobManifest("migrate", "migrate:2", ""), "PreSync", "BeforeHookCreation"), "name: migrate", "generateName: migrate-", 1))
	p.await("shop", "the fix", func(app *App) bool { return app.Settled && app.Revision == revision })
	p.do(finding.Offers[0].Action)
	p.awaitBlockers("")
	root, err := p.Tree(p.context(), id, ObjectID{})
	if err != nil || len(root.Children) != 2 || root.Children[1].Reason != "PreSync hook: completed" || len(root.Pods()) != 1 || root.Health != Healthy {
		t.Errorf("after the fix the tree is %+v, with the error %v", root, err)
	}
}

func TestAHookThatCannotStartIsNamedWhileTheSyncWaits(t *testing.T) {
	b := newBench(t)
	job := strings.Replace(jobManifest("migrate", "migrate:1", ""), `"}]`, `", volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, secret: {secretName: absent}}]`, 1)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/migrate.yaml", asHook(job, "PreSync", "BeforeHookCreation"))
	b.start(Headless, b.shop(automated)).awaitBlockers("hook-failed Job/migrate [shop]", "the sync waits for it", `secret "absent" not found`)
}

func TestAHooksLogOutlastsItsJobWhileItIsWatched(t *testing.T) {
	b := newBench(t)
	b.commit("shop/migrate.yaml", asHook(failingMigration(), "PreSync", "BeforeHookCreation"), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Console, b.shop(""))
	var said atomic.Value
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go p.WatchWhy(ctx, func(found *Findings, _ error) { said.Store(fmt.Sprint(found)) })
	says := func(text string) func() bool {
		return func() bool { return strings.Contains(fmt.Sprint(said.Load()), text) }
	}
	_, err := p.try(Sync{App: b.id("shop")}, true)
	wantRefusal(t, err, "PreSync hook failed")
	testenv.Eventually(t, "the log", says(migrationsLog))
	b.Delete(t, b.ns, "job/migrate")
	if testenv.Eventually(t, "the deletion", says("has been deleted")); !says(migrationsLog)() {
		t.Errorf("the log is lost: %s", said.Load())
	}
}

func TestAFailedHookOfAHelmReleaseIsNamed(t *testing.T) {
	b := newPlainHelmBench(t, annotated(failingMigration(), "helm.sh/hook: pre-upgrade"))
	b.release()
	if output, err := b.tryHelm("upgrade", "shop", b.chart); err == nil {
		t.Fatalf("the upgrade succeeded: %s", output)
	}
	p := b.start(Console, b.ns+"/shop")
	p.do(p.wantFailedMigration(b.id("shop"), "pre-upgrade").Offers[0].Action)
	p.awaitBlockers("")
}
