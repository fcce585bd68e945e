package engine

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/testenv"
)

// awaitMoments waits for a timeline that has these texts in this order, and returns it as Markdown.
func (p *process) awaitMoments(id AppID, parts ...string) (markdown string) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Log(markdown)
		}
	}()
	testenv.Eventually(p.t, fmt.Sprintf("the moments %q", parts), func() bool {
		timeline, err := p.Timeline(p.t.Context(), id)
		if err != nil {
			return false
		}
		markdown = timeline.Markdown()
		rest, found := markdown, true
		for i := 0; i < len(parts) && found; i++ {
			_, rest, found = strings.Cut(rest, parts[i])
		}
		return found
	})
	return markdown
}

func (b *bench) ownEvents() (events []string) {
	list, err := b.Client.CoreV1().Events(b.ns).List(b.t.Context(), metav1.ListOptions{FieldSelector: "source=reconsole"})
	if err != nil {
		b.t.Fatal(err)
	}
	for _, event := range list.Items {
		events = append(events, fmt.Sprint(event.Reason, ": ", event.Message, event.Annotations))
	}
	return events
}

func TestTheTimelineIsSharedAndOutlivesProcessesAndEvents(t *testing.T) {
	b, secret := newBench(t), manifestOfKind("v1", "Secret", "login", "stringData: {password: hunter2-source}")
	id, first := b.id("shop"), b.commit("shop/a.yaml", secret)
	loop := b.start(Headless, b.shop(automated))
	loop.awaitSynced("shop", first)
	b.Patch(t, "kubectl-edit", b.ns, "secret/login", "stringData: {password: hunter2-live}")
	person, user := b.teammate(Once)
	person.awaitMoments(id, "| heal |")
	person.do(Pause{App: id, Reason: "look\x1b[2J | <b>"})
	person.do(Resume{App: id})
	b.commit("shop/b.yaml", "apiVersion: v1\nkind: ConfigMap\ndata: {")
	loop.awaitMoments(id, "| pause | "+user.Name, "| failure |")
	loop.stop()
	person.stop()

	events := b.ownEvents()
	for _, reason := range []string{"Heal: ", "Pause: Pause shop", "Pause: Resume shop", "Failure: diff failed (render)"} {
		if !slices.ContainsFunc(events, func(event string) bool { return strings.HasPrefix(event, reason) }) || len(events) != 4 {
			t.Errorf("want four Events, one with %q, got %q", reason, events)
		}
	}
	if err := b.Client.CoreV1().Events(b.ns).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		t.Fatal(err)
	}
	later := b.start(Once, b.shop(automated))
	later.awaitMoments(id, "| commit |", "| sync | auto-sync |  | "+first[:7]+" Succeeded")
	markdown := later.awaitMoments(id, "| drift | kubectl-edit | Secret/", "reverted .data.password", "| pause | "+user.Name, `\| \<b\>`, "Resume shop", "| failure |")
	if all := markdown + strings.Join(events, ""); strings.Contains(all, "hunter2") || strings.Contains(all, "aHVudGVy") || strings.Contains(markdown, "\x1b") {
		t.Errorf("a Secret's value or a control code is in %s", all)
	}
}

func TestAnActionSucceedsAndIsRememberedWhereEventsAreRefused(t *testing.T) {
	b := newBench(t)
	p, proxy := b.proxiedLoop(configMap("a", "k: one"))
	proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.Resource == "events" {
			fault.Status = http.StatusForbidden
		}
		return fault
	})
	p.do(Pause{App: b.id("shop"), Reason: "no Events here"})
	p.awaitMoments(b.id("shop"), "no Events here", "The latest entries may be absent")
	person, _ := b.teammate(Once)
	person.awaitMoments(b.id("shop"), "| pause | "+b.user.Name, "no Events here")
}

func TestTheLoopsEventsAreBoundedAndCannotPushOutWhatPeopleDid(t *testing.T) {
	b := newBench(t)
	p, began := b.twoConfigMaps(), time.Now()
	p.do(Pause{App: b.id("shop"), Reason: "kept"})
	a := p.loop.Apps.Get(b.id("shop"))
	for i := range 200 {
		a.Timeline().Add(timeline.Entry{Moment: Moment{Time: time.Now(), Kind: record.Heal, Text: fmt.Sprint("heal ", i)}, Event: corev1.EventTypeNormal})
	}
	p.stop()
	if got, most := len(b.ownEvents()), 1+timeline.EventBurst+int(time.Since(began)/timeline.EventGap); got < 2 || got > most {
		t.Errorf("%d Events were written, want at most %d", got, most)
	}
	if markdown := b.start(Once, b.shop(automated)).awaitMoments(b.id("shop"), "kept", "heal 199"); strings.Contains(markdown, "heal 50") {
		t.Errorf("the journal has no bound:\n%s", markdown)
	}
}

func TestAnOutageThatHitsManyObjectsIsOneMoment(t *testing.T) {
	b := newBench(t)
	names := []string{"a", "b", "c", "d"}
	var manifests []string
	for _, name := range names {
		manifests = append(manifests, configMap(name, "k: one"))
	}
	p, proxy := b.proxiedLoop(manifests...)
	proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.Verb == "patch" && request.Resource == "configmaps" {
			fault.Status = http.StatusUnauthorized
		}
		return fault
	})
	began := time.Now()
	for _, name := range names {
		b.editByHand(name, "edited")
	}
	p.await("shop", "a problem with each object", func(app *App) bool {
		return !slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.Problem == nil })
	})
	markdown := p.awaitMoments(b.id("shop"), "| failure | "+strings.ReplaceAll(clustercache.LocalUser(), "_", `\_`), "(credentials)")
	if got := strings.Count(markdown, "(credentials)"); got > 1+int(time.Since(began)/timeline.OneOutage) {
		t.Errorf("the outage has %d entries:\n%s", got, markdown)
	}
}

func TestTheTimelineIsHeldOnceAndOutlivesItsRecord(t *testing.T) {
	b := newBench(t)
	p := b.twoConfigMaps()
	b.editByHand("a", "edited")
	p.awaitMoments(b.id("shop"), "| drift |")
	b.colleague().start(Once, b.shop(automated)).do(Pause{App: b.id("shop"), Reason: "stored"})
	a := p.loop.Apps.Get(b.id("shop"))
	testenv.Eventually(t, "the drift to be in the record alone", func() bool {
		stored, unsaved := a.Timeline().Journal.Entries()
		isDrift := func(m Moment) bool { return m.Kind == record.Drift }
		return slices.ContainsFunc(stored, isDrift) && !slices.ContainsFunc(unsaved, isDrift)
	})
	b.Delete(t, b.ns, "configmap/"+record.Prefix+"shop")
	p.await("shop", "the loss of the record", func(app *App) bool { return app.Waiting != "" })
	p.awaitMoments(b.id("shop"), "| drift |")
}

func TestAnyTwoRevisionsAreComparedWithSecretsMasked(t *testing.T) {
	b := newBench(t)
	secret := func(password string) string {
		return manifestOfKind("v1", "Secret", "login", "stringData: {password: "+password+", user: hunter2-user}")
	}
	first := b.commit("shop/s.yaml", secret("hunter2-old"), "shop/a.yaml", configMap("a", "k: one"), "shop/same.yaml", configMap("same", "k: one"))
	second := b.commit("shop/s.yaml", secret("hunter2-new"), "shop/a.yaml", "", "shop/b.yaml", configMap("b", "k: two"))
	p := b.start(Once, b.shop(""))
	differences, err := p.Compare(p.context(), b.id("shop"), first[:7], second)
	if err != nil {
		t.Fatal(err)
	}
	var changes []string
	for _, difference := range differences {
		changes = append(changes, difference.Object.Name+" "+string(difference.Action))
		for _, line := range difference.Lines {
			if strings.Contains(line, " k:") || strings.Contains(line, "password") || strings.Contains(line, "user") || line == "+ " || line == "- " {
				changes = append(changes, line)
			}
		}
	}
	want := []string{"a prune", "-   k: one", "b create", "+   k: two", "login update", "-   password: '********'", "+   password: ++++++++", "    user: '********'"}
	if !slices.Equal(changes, want) {
		t.Errorf("got %q\nwant %q", changes, want)
	}
	if _, err := p.Compare(p.context(), b.id("shop"), first, "0123abc"); err == nil {
		t.Error("a revision outside the history was compared")
	}
}
