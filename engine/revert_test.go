package engine

import (
	"slices"
	"strings"
	"testing"
)

// told is all that a preview says.
func told(p *Preview) string {
	return strings.Join(slices.Concat([]string{p.Title, p.Text}, p.Notes, p.Warnings, p.Confirmations), "\n")
}

// wantTold takes words that a preview must have or, after "!", must lack.
func wantTold(t *testing.T, p *Preview, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(told(p), part) == lacks {
			t.Errorf("%q, wanted: %t, in\n%s", part, !lacks, told(p))
		}
	}
}

// mergeRevert pushes a revert, waits until the app shows its branch, and squashes that.
func (b *bench) mergeRevert(p *process, revert Revert) (merged string) {
	b.t.Helper()
	revert.Push = true
	if _, err := p.try(revert, true); err != nil {
		b.t.Fatal(err)
	}
	branch := p.await(revert.App.Name, "the branch", func(app *App) bool { return len(app.Unmerged) == 1 }).Unmerged[0]
	b.repo.Git("merge", "--squash", branch.Name)
	return b.repo.Commit("Squash " + branch.Subject)
}

func secretWith(password string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: " + password + "}\n"
}

func TestARevertMakesARollbackLast(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: good"), "shop/login.yaml", secretWith("first-password"), "other/a.yaml", "1")
	p := b.start(Console, b.shop(automated))
	p.do(Sync{App: b.id("shop")})
	bad := b.commit("shop/a.yaml", configMap("a", "k: bad"), "shop/login.yaml", secretWith("second-password"), "other/a.yaml", "2")
	p.awaitSynced("shop", bad)

	history, err := p.History(p.context(), b.id("shop"))
	if err != nil || len(history) != 2 || history[0].Revertible || !history[1].Revertible {
		t.Fatalf("the history is %+v, %v", history, err)
	}
	next := p.do(Rollback{App: b.id("shop"), Revision: good}).Next
	if len(next) != 1 {
		t.Fatalf("the rollback offers %+v", next)
	}
	revert := next[0].Action.(Revert)
	wantTold(t, p.preview(revert), "Undoes "+bad[:7], "Restores shop/login.yaml", "the same 2 objects as "+good[:7], "- bad\n+ good", "Secret/login", "!-password", "!other/")

	merged := b.mergeRevert(p, revert)
	p.await("shop", "the end of the rollback", func(app *App) bool {
		return app.Revision == merged && app.Sync == Synced && len(app.Unmerged)+len(app.Warnings) == 0
	})
	if handover, err := p.Handover(p.context()); err != nil || len(handover.Items) > 0 || b.repo.Read("other/a.yaml") != "2" || b.text("configmap/a", "data", "k") != "good" {
		t.Errorf("after the merge, the handover has %+v, %v", handover, err)
	}
	wantTold(t, p.preview(revert), "Its files are as they were")
}

func TestARevertOfACommitThatDoesNotRenderAsksAboutItsBase(t *testing.T) {
	b := newBench(t)
	overlay := func(name string) string { return "resources: [../base]\nnamePrefix: " + name + "-\n" }
	good := b.commit("base/kustomization.yaml", "resources: [a.yaml]", "base/a.yaml", configMap("a", "k: one, v: one"),
		"shop/kustomization.yaml", overlay("shop"), "till/kustomization.yaml", overlay("till"), "far/kustomization.yaml", overlay("far"))
	// The command that reverts does not load this app.
	b.start(Once, b.file(b.application("till", "till", ""))).do(Sync{App: b.id("till")})
	b.commit("base/a.yaml", configMap("a", "k: two, v: two, added: two"))
	options := b.options(Once, b.shop(""))
	options.AllowLocalSources = true
	p := startEngine(t, options)

	fields := Revert{App: b.id("shop"), Revision: good, Object: &ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "shop-a"}, Paths: []string{".data.k", ".data.added"}}
	fields.Branch, fields.Push = "fields", true
	if _, err := p.try(fields, true); err != nil {
		t.Fatal(err)
	}
	b.repo.Git("merge", "--ff-only", "fields")
	rendered, err := Render(p.context(), b.options(Once, b.repo.URL+"//shop"))
	if err != nil || !strings.Contains(string(rendered[0].Objects[0]), `"data":{"k":"one","v":"two"}`) {
		t.Fatalf("after a revert of two fields it renders %+v, %v", rendered, err)
	}

	broken := b.commit("base/a.yaml", "{")
	p.wantRefusal(fields, "does not render now")
	whole := Revert{App: b.id("shop"), Revision: broken, Before: true}
	wantTold(t, p.preview(whole), "does not render now", "Restores base/a.yaml", "1 other app that these files are part of: "+b.ns+"/till", "that no app here has: far")
	_, err = p.try(whole, false)
	wantRefusal(t, err, "for want of a yes")
}

func TestARevertOfAChildIsInItsParentsFiles(t *testing.T) {
	b := newBench(t)
	child := func(name, value string) string {
		return strings.Replace(b.application(name, "chart", ""), "path: chart", "path: chart, helm: {valuesObject: {k: "+value+"}}", 1)
	}
	good := b.commit("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/a.yaml", configMap("'{{ .Release.Name }}'", "k: '{{ .Values.k }}'"), "apps/shop.yaml", child("shop", "good"), "apps/till.yaml", child("till", "old"))
	b.commit("apps/shop.yaml", child("shop", "bad"), "apps/till.yaml", child("till", "new"))
	options := b.options(Once, b.file(b.application("root", "apps", "")))
	options.AllowLocalSources = true
	p := startEngine(t, options)

	revert := Revert{App: b.id("shop"), Revision: good}
	preview := p.preview(revert)
	if wantTold(t, preview, "Revert the definition of shop", "Restores apps/shop.yaml", "declares it as "+good[:7], "good", "!till"); len(preview.Confirmations) > 0 {
		t.Errorf("it asks %q", preview.Confirmations)
	}
	p.do(revert)
	if p.CheckBranches(p.context()); len(p.named("shop").Unmerged) != 1 || len(p.named("till").Unmerged) != 0 {
		t.Errorf("its branch is shown as %+v, and for its sibling as %+v", p.named("shop").Unmerged, p.named("till").Unmerged)
	}
	b.commit("chart/templates/b.yaml", configMap("'{{ .Release.Name }}-b'", ""))
	wantTold(t, p.preview(revert), "Deletes chart/templates/b.yaml", "The source loses ConfigMap/shop-b", "Its definition has changed since too", "part of: "+b.ns+"/till")
}
