package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

var commitHash = regexp.MustCompile(`\b[0-9a-f]{7}\b`)

func spellChange(entry ChangeEntry) string {
	spelt := fmt.Sprintf("%s %s: %s", entry.Via, entry.Who(), commitHash.ReplaceAllString(entry.What(), "#"))
	if entry.Healed {
		spelt += " (healed)"
	}
	return spelt
}

// changeList is a live list of changes.
type changeList struct {
	t      *testing.T
	latest atomic.Pointer[Changes]
}

func (p *process) watchChanges(query ChangeQuery) *changeList {
	list := &changeList{t: p.t}
	list.latest.Store(&Changes{})
	go p.WatchChanges(p.t.Context(), query, func(found *Changes, err error) {
		if err != nil {
			found = &Changes{Gaps: []string{err.Error()}}
		}
		list.latest.Store(found)
	})
	return list
}

// await waits until the list has these entries and no other, in any order, since many fall in one second.
func (l *changeList) await(want ...string) map[string]ChangeEntry {
	l.t.Helper()
	for ctx, cancel := context.WithTimeout(l.t.Context(), patience); ; {
		var got []string
		found, entries := l.latest.Load(), map[string]ChangeEntry{}
		for _, entry := range found.Entries {
			got, entries[spellChange(entry)] = append(got, spellChange(entry)), entry
		}
		if slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			cancel()
			return entries
		}
		select {
		case <-ctx.Done():
			l.t.Fatalf("got\n%s\nwant\n%s\ngaps: %s", strings.Join(got, "\n"), strings.Join(want, "\n"), found.Gaps)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (b *peerBench) pushAs(author, subject string, files ...string) {
	b.t.Helper()
	for pair := range slices.Chunk(files, 2) {
		b.repo.Write(pair[0], pair[1])
	}
	b.repo.Git("add", "--all")
	b.repo.Git("commit", "--quiet", "--message", subject, "--author", author+" <"+author+"@example.com>")
}

// awaitSuspect waits for a finding whose first suspect is this change.
func (b *peerBench) awaitSuspect(reason Reason, want string) ChangeEntry {
	b.t.Helper()
	ctx, cancel := context.WithCancel(b.context())
	defer cancel()
	var last *Findings
	var guilty *ChangeEntry
	b.WatchWhy(ctx, func(found *Findings, _ error) {
		last = found
		for _, f := range found.Findings {
			if f.Reason != reason || len(f.Suspects) == 0 || !slices.Contains(f.Apps, b.app) {
				continue
			}
			if got := spellChange(f.Suspects[0]); got == want {
				guilty = &f.Suspects[0]
				cancel()
			} else {
				b.t.Errorf("the first suspect of %s is %q, want %q", reason, got, want)
			}
		}
	})
	if guilty == nil {
		b.t.Fatalf("no %s with the suspect %q: %+v", reason, want, last)
	}
	return *guilty
}

func shopWithSettings(image, level string) []string {
	return []string{"shop/web.yaml", deployment("web", image), "shop/settings.yaml", configMap("settings", "level: "+level)}
}

// tellsWhatChanged takes an app that heals itself, and has synced shopWithSettings. setUp is the change by which it came to be.
func tellsWhatChanged(b *peerBench, setUp string) {
	b.seeSynced()
	// The list is opened only after the heal.
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/settings", "data: {level: debug}")
	b.awaitValue("info", "configmap/settings", "data", "level")
	want := []string{setUp, "commit Test Author: # Change shop/web.yaml: ConfigMap/settings, Deployment/web", "hand kubectl-edit: ConfigMap/settings data.level info → debug (healed)"}
	list := b.watchChanges(ChangeQuery{Since: time.Now().Add(-time.Hour), Apps: []AppID{b.app}})
	await := func(more ...string) map[string]ChangeEntry {
		b.t.Helper()
		want = append(want, more...)
		return list.await(want...)
	}
	await()

	b.pushAs("ada", "Use the new image", "shop/web.yaml", deployment("web", "web:missing"))
	b.pushAs("bob", "Log less", "shop/settings.yaml", configMap("settings", "level: warn"))
	b.pushAs("eve", "Write the notes", "notes.txt", "x")
	b.publish()
	const bad = "commit ada: # Use the new image: Deployment/web image web:1 → web:missing"
	b.awaitValue("warn", "configmap/settings", "data", "level")
	await(bad, "commit bob: # Log less: ConfigMap/settings data.level info → warn")
	if guilty := b.awaitSuspect(ReasonImagePull, bad); len(guilty.Undo) == 0 {
		b.t.Errorf("the commit cannot be undone: %s", guilty.NoUndo)
	}

	b.pushAs("ada", "Use a good image", "shop/web.yaml", deployment("web", "web:2"))
	b.publish()
	b.seeSynced()
	await("commit ada: # Use a good image: Deployment/web image web:missing → web:2")
	b.do(Pause{App: b.app, Reason: "to try an image"})
	b.Patch(b.t, "kubectl-set", b.ns, "deployment/web", `spec: {template: {spec: {containers: [{name: main, image: "other:missing"}]}}}`)
	const byHand = "hand kubectl-set: Deployment/web image web:2 → other:missing"
	guilty := b.awaitSuspect(ReasonImagePull, byHand)

	// A command that was not running then finds the same.
	later := *b
	later.process = b.start(Once, b.app.String())
	found, err := later.Why(b.context())
	if i := slices.IndexFunc(found.Findings, func(f Finding) bool { return f.Reason == ReasonImagePull && len(f.Suspects) > 0 }); err != nil || i < 0 || spellChange(found.Findings[i].Suspects[0]) != byHand {
		b.t.Errorf("a later command finds %+v, %v", found, err)
	}
	later.stop()

	if len(guilty.Undo) != 1 {
		b.t.Fatalf("the edit has these ways back: %v %s", guilty.Undo, guilty.NoUndo)
	}
	b.do(guilty.Undo[0].Action)
	if got := b.shown("deployment/web", "spec", "template", "spec", "containers"); !strings.Contains(got, "web:2") {
		b.t.Errorf("after the undo the containers are %s", got)
	}
}

func TestChangesAreToldAndUndone(t *testing.T) {
	t.Parallel()
	b := newPeerBench(t, testenv.Shared(t))
	b.commit(shopWithSettings("web:1", "info")...)
	b.app, b.publish = b.id("shop"), func() {}
	b.process = b.start(Console, b.shop(automated))
	b.do(Sync{App: b.app})
	tellsWhatChanged(b, "sync "+b.user.Name+": synced #")
}

func TestChangesOfNoAppAreListedForAUserOfOneNamespace(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "installer", b.ns, deployment("web", "web:1")+"---\n"+configMap("settings", "level: info, a: b, c: d")+
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {word: old-word, a: b, c: d}}")
	testenv.Eventually(t, "the first revision", func() bool {
		return b.Get(t, b.ns, "deployment/web").GetAnnotations()["deployment.kubernetes.io/revision"] == "1"
	})
	b.Patch(t, "kubectl-set", b.ns, "deployment/web", `spec: {template: {spec: {containers: [{name: main, image: "web:2"}]}}}`)
	b.Patch(t, "kubectl-edit", b.ns, "configmap/settings", "data: {level: debug}")
	b.Patch(t, "kubectl-patch", b.ns, "secret/db", "stringData: {word: new-word}")
	b.user = b.RestrictedUser(t, b.ns)
	b.Grant(t, b.user, b.ns, testenv.Rule("apps", "*", "get", "list", "watch"), testenv.Rule("", "configmaps", "get", "list", "watch"), testenv.Rule("", "secrets", "list", "watch"))

	list := b.start(Once).watchChanges(ChangeQuery{Since: time.Now().Add(-time.Hour), By: "KUBECTL"})
	list.await("hand kubectl-set: Deployment/web image web:1 → web:2", "hand kubectl-edit: ConfigMap/settings data.level = debug", "hand kubectl-patch: Secret/db data.word set")
	wantText(t, "the gaps", list.latest.Load().Gaps, "you may not list everywhere", "you may not read all that tells of changes (", "events in "+b.ns)
}

func TestAReleaseIsOneChange(t *testing.T) {
	b := newPlainHelmBench(t)
	b.release("--set", "pin=first-pin")
	b.release("--set", "tag=2,pin=second-pin")
	p := b.start(Once, b.ns+"/shop.helm")
	app := p.Snapshot().Apps[0].ID
	const upgrade = "helm helm: release 2, chart shop 1.0.0: Deployment/web, Secret/login"
	entry := p.watchChanges(ChangeQuery{Since: time.Now().Add(-time.Hour), Apps: []AppID{app}}).await("helm helm: release 1, chart shop 1.0.0: Deployment/web, Secret/login", upgrade)[upgrade]
	wantText(t, "the release", fmt.Sprint(entry.Values, entry.Objects), "pin changed", "tag added", "Deployment/web image web:1 → web:2", "Secret/login stringData.pin changed")
	p.do(entry.Undo[0].Action)
	if got := b.image(); got != "web:1" {
		t.Errorf("after the undo the image is %s", got)
	}
}
