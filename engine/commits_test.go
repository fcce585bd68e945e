package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/commits"
)

// commitAs is commit by an author, whose name is the subject too.
func (b *bench) commitAs(author string, files ...string) string {
	for i := 0; i < len(files); i += 2 {
		b.repo.Write(files[i], files[i+1])
	}
	b.repo.Git("add", "--all")
	b.repo.Git("commit", "--quiet", "--author", author+" <a@example.com>", "--message", "By "+author)
	return b.repo.Git("rev-parse", "HEAD")
}

// wantAuthors checks who the timeline has commits of, oldest first, and who the last sync is put down to.
func (p *process) wantAuthors(id AppID, ofLastSync string, onTimeline ...string) {
	p.t.Helper()
	timeline, err := p.Timeline(p.context(), id)
	if err != nil {
		p.t.Fatal(err)
	}
	var got []string
	for _, moment := range timeline.Moments {
		if moment.Kind == "commit" {
			got = append(got, moment.By)
		}
	}
	if !slices.Equal(got, onTimeline) {
		p.t.Errorf("the timeline of %s has commits by %q, want %q", id.Name, got, onTimeline)
	}
	if history, err := p.History(p.context(), id); err != nil || history[0].Author != ofLastSync {
		p.t.Errorf("the history of %s is %+v, %v; want its last sync put down to %q", id.Name, history, err, ofLastSync)
	}
}

func TestSixCommitsInOnePollAreEachPutDownToTheirApp(t *testing.T) {
	b := newBench(t)
	overlay := func(name string) string { return "resources: [../base]\nnamePrefix: " + name + "-\n" }
	first := b.commitAs("founder",
		"base/kustomization.yaml", "resources: [map.yaml]\n", "base/map.yaml", configMap("base", "k: one"),
		"eu/kustomization.yaml", overlay("eu"), "us/kustomization.yaml", overlay("us"),
		"cart/web.yaml", deployment("cart", "cart:1"), "mail/a.yaml", configMap("mail", "k: one"))
	names := []string{"eu", "us", "cart", "mail"}
	var applications []string
	for _, name := range names {
		applications = append(applications, strings.Replace(b.application(name, name, automated), "targetRevision: HEAD", "targetRevision: main", 1))
	}
	p := b.start(Headless, b.file(applications...))
	for _, name := range names {
		p.awaitSynced(name, first)
	}

	secret := "{apiVersion: v1, kind: Secret, metadata: {name: mail}, stringData: {password: %s}}\n"
	b.repo.Git("switch", "--quiet", "--create", "batch")
	b.commitAs("ann", "base/map.yaml", configMap("base", "k: two"))
	b.commitAs("bob", "eu/kustomization.yaml", overlay("eu")+"commonAnnotations: {region: eu}\n")
	image := b.commitAs("cyd", "cart/web.yaml", deployment("cart", "cart:2"))
	b.commitAs("dan", "mail/secret.yaml", fmt.Sprintf(secret, "first-password"))
	password := b.commitAs("eve", "mail/secret.yaml", fmt.Sprintf(secret, "second-password"))
	head := b.commitAs("fay", "README.md", "Read me.\n")
	b.repo.Git("branch", "--force", "main")
	b.repo.Git("switch", "--quiet", "main")

	for name, want := range map[string][]string{"eu": {"bob", "ann"}, "us": {"ann"}, "cart": {"cyd"}, "mail": {"eve", "dan"}} {
		if app := p.awaitSynced(name, head); app.LastChange.Author != want[0] {
			t.Errorf("the last change of %s is %+v", name, app.LastChange)
		}
		var got []string
		entries, _ := commits.Entries(t.Context(), p.loop.Apps.Get(b.id(name)), time.Time{})
		for _, entry := range entries {
			got = append(got, entry.By)
		}
		all := append(slices.Clone(want), "founder")
		if !slices.Equal(got, all) {
			t.Errorf("%s has changes by %q, want %q", name, got, all)
		}
		slices.Reverse(all)
		p.wantAuthors(b.id(name), strings.Join(want, ", "), all...)
	}

	var effects commits.Effects
	for _, test := range []struct{ app, commit, want string }{
		{"cart", image, `Deployment .spec.template.spec.containers[name="main"].image cart:1 cart:2`},
		{"mail", password, "Secret .stringData.password ******** ++++++++"},
	} {
		entries, err := effects.Of(t.Context(), p.loop.Apps.Get(b.id(test.app)), test.commit)
		if err != nil || len(entries) != 1 || len(entries[0].Fields) != 1 {
			t.Fatalf("%s: got %+v, %v", test.app, entries, err)
		}
		field := entries[0].Fields[0]
		if got := strings.Join([]string{entries[0].Object.Kind, field.Path, *field.Before, *field.After}, " "); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
