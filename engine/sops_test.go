package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/internal/testenv"
)

const sealedPassword = "correct-horse-battery"

func sealedSecret(t *testing.T, data string) string {
	return testenv.Seal(t, "s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {"+data+"}\n", "--encrypted-regex", "^(data|stringData)$")
}

func (b *bench) decrypting(mode Mode, target string) *process {
	options := b.options(mode, target)
	options.SOPS = true
	return startEngine(b.t, options)
}

// wantUnknown takes each value as "Kind/name path".
func wantUnknown(t *testing.T, app *App, want ...string) {
	t.Helper()
	var got []string
	for _, resource := range app.Resources {
		for _, path := range resource.Unknown {
			got = append(got, resource.ID.Kind+"/"+resource.ID.Name+" "+path)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) || app.Partial() != (want != nil) {
		t.Errorf("unknown are %q, want %q", got, want)
	}
}

func wantNoPassword(t *testing.T, what string, shown ...any) {
	t.Helper()
	for _, part := range shown {
		if err, failed := part.(error); failed {
			t.Errorf("%s: %v", what, err)
		}
	}
	if encoded, _ := json.Marshal(shown); bytes.Contains(encoded, []byte(sealedPassword)) || bytes.Contains(encoded, []byte("ENC[")) {
		t.Errorf("%s shows a secret: %s", what, encoded)
	}
}

func TestASealedAppIsComparedButNeverWritten(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/old.yaml", configMap("old", "k: one"), "shop/s.yaml", sealedSecret(t, "password: "+sealedPassword+", gone: x"))
	target, id := b.shop("automated: {prune: true, selfHeal: true}"), b.id("shop")
	db, a, old := ObjectID{Kind: "Secret", Namespace: b.ns, Name: "db"}, ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "a"}, ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "old"}
	b.start(Once, target).wantRefusal(Sync{App: id}, "shop/s.yaml are encrypted with SOPS")
	if _, err := Render(t.Context(), b.options(Once, target)); err == nil {
		t.Error("render prints stand-ins")
	}
	b.decrypting(Once, target).do(Sync{App: id})
	if got := b.text("secret/db", "data", "password"); got != "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5" {
		t.Fatalf("the Secret has %q", got)
	}

	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: 'db://app:"+sealedPassword+"@db'}")
	for _, p := range []*process{b.decrypting(Once, target), b.start(Once, target)} {
		app := p.awaitFates("shop", "ConfigMap/a .data.k revert")
		if got := app.Resource(a).Fields[0].Live; got != "db://app:********@db" {
			t.Errorf("a password that was copied by hand shows as %q", got)
		}
		wantNoPassword(t, "a sync's preview", p.preview(Sync{App: id, Objects: []ObjectID{a}}).Resources)
	}
	b.editByHand("a", "one")

	b.Patch(t, "kubectl-edit", b.ns, "secret/db", "stringData: {password: by-hand}")
	b.commit("shop/a.yaml", "# No ciphertext changes.\n"+configMap("a", "k: one"))
	app := b.start(Once, target).awaitFates("shop")
	wantUnknown(t, app, "Secret/db .data.gone", "Secret/db .data.password")
	if secret := app.Resource(db); app.Sync != Synced || secret.OwnershipOnly || !strings.Contains(secret.Note, "kubectl-edit") {
		t.Errorf("the app is %s, and its Secret %+v", app.Sync, secret)
	}

	b.commit("shop/s.yaml", sealedSecret(t, "password: rotated, gone: x"))
	b.start(Once, target).do(Sync{App: id, Objects: []ObjectID{a}})
	if app := b.start(Once, target).named("shop"); app.Sync != OutOfSync || !strings.Contains(app.Resource(db).Note, "encrypted files have changed") {
		t.Errorf("with ciphertext that was never applied, the app is %s, and its Secret %+v", app.Sync, app.Resource(db))
	}

	b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/old.yaml", "", "shop/s.yaml", sealedSecret(t, "password: "+sealedPassword+", added: x"))
	before := len(b.objectWrites())
	runner := b.start(Headless, target)
	runner.awaitFates("shop", "ConfigMap/a .data.k change", "ConfigMap/old prune", "Secret/db .data.added change", "Secret/db .data.gone change")
	runner.await("shop", "that it waits", func(app *App) bool { return strings.Contains(app.Waiting, "--sops") && app.Loop == Broken })
	if phases := runner.named("shop").Phases; phases.Diff.Problem != nil || !strings.Contains(fmt.Sprint(phases.Apply.Problem), "cannot apply without --sops") {
		t.Errorf("the diff's problem is %v, and the apply's %v", phases.Diff.Problem, phases.Apply.Problem)
	}
	runner.wantRefusal(Sync{App: id, Objects: []ObjectID{db}}, "neither applied nor pruned")
	runner.wantRefusal(Sync{App: id, Objects: []ObjectID{old}, Prune: true}, "neither applied nor pruned")
	runner.wantRefusal(Rollback{App: id, Revision: first}, "encrypted with SOPS")
	if writes := b.objectWrites(); len(writes) != before {
		t.Errorf("it has written %q", writes[before:])
	}
	runner.do(Sync{App: id, Objects: []ObjectID{a}})
	b.awaitValue("a", "two")

	// A process with the key takes the app over.
	wantUnknown(t, b.decrypting(Headless, target).awaitFates("shop"))
	if got := b.text("secret/db", "data", "password"); got != "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5" {
		t.Errorf("the Secret has %q", got)
	}
}

const sealedChart = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum: {{ .Values.password | sha256sum | quote }}}
    spec:
      containers:
      - name: web
        image: {{ .Values.image }}
        args: [serve, "--password={{ .Values.password }}"]
        env:
        - {name: TIER, value: gold}
        - {name: URL, value: "db://app:{{ .Values.password }}@db"}
`

// wantDescribedWithoutPassword describes a workload of sealedChart and all that it owns.
func wantDescribedWithoutPassword(t *testing.T, p *process, id AppID, workload ObjectID) {
	t.Helper()
	var root *Node
	testenv.Eventually(t, "a Pod", func() bool {
		root, _ = p.Tree(t.Context(), id, workload)
		return root != nil && len(root.Pods()) > 0
	})
	root.Walk(func(node *Node, depth int) {
		described, err := p.Describe(t.Context(), id, node.ID)
		// A rollout may have taken a Pod away meanwhile.
		if wantNoPassword(t, "describe "+node.ID.Kind, described); (err == nil || depth == 0) && !strings.Contains(described, "gold") {
			t.Errorf("%s is described as %s, %v", node.ID, described, err)
		}
	})
}

func TestSealedValuesOfAChartAreMaskedAndNeverKept(t *testing.T) {
	b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
	secrets := testenv.Seal(t, "secrets.yaml", "password: "+sealedPassword+"\nreplicas: 1\n")
	for name, content := range map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "prod.yaml": "image: web:1\n", "secrets.yaml": secrets, "templates/web.yaml": sealedChart,
	} {
		writeFile(t, filepath.Join(dir, name), content)
	}
	start := func(decrypts bool) (*process, Options) {
		options := b.options(Once, dir)
		options.SOPS, options.Bare.Values = decrypts, []string{filepath.Join(dir, "prod.yaml"), filepath.Join(dir, "secrets.yaml")}
		return startEngine(t, options), options
	}
	id, web := b.id("shop"), b.workloadID("web")
	p, options := start(true)
	p.do(Sync{App: id})
	rendered, err := Render(t.Context(), options)
	wantNoPassword(t, "render", fmt.Sprintf("%s", rendered), err)
	_ = filepath.WalkDir(filepath.Dir(options.CacheDir), func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(name)
		if bytes.Contains(data, []byte(sealedPassword)) {
			t.Errorf("%s has the password", name)
		}
		return nil
	})
	revision := p.named("shop").Revision

	const container = `.spec.template.spec.containers[name="web"]`
	b.Patch(t, "kubectl-edit", b.ns, "deployment/web", `spec: {template: {spec: {containers: [{name: web, image: "web:2", args: [serve, --debug, "--password=`+sealedPassword+`"],
  env: [{name: FIRST, value: x}, {name: TIER, value: gold}, {name: URL, value: "db://app:`+sealedPassword+`@db"}]}]}}}`)
	for _, decrypts := range []bool{true, false} {
		p, _ = start(decrypts)
		app := p.awaitFates("shop", "Deployment/web "+container+".args revert", "Deployment/web "+container+".image revert", "Deployment/web "+container+`.env[name="FIRST"].value stay`)
		live, err := p.Manifest(t.Context(), id, web, true)
		source, sourceErr := p.Manifest(t.Context(), id, web, false)
		owners, ownersErr := p.Owners(t.Context(), "", web)
		wantNoPassword(t, "the app", app, live, err, source, sourceErr, owners, ownersErr, b.storedRecord("shop").Definition)
		wantDescribedWithoutPassword(t, p, id, web)
		if !strings.Contains(live, "value: gold") || app.Revision != revision {
			t.Errorf("at %s, not %s, the live object is\n%s", app.Revision, revision, live)
		}
	}
	wantUnknown(t, p.named("shop"), "Deployment/web .spec.replicas", "Deployment/web .spec.template.metadata.annotations.checksum",
		"Deployment/web "+container+".args[1]", "Deployment/web "+container+`.env[name="URL"].value`)

	if scale := p.preview(Patch{App: id, Object: web, Edit: Scale{Replicas: 3}}); slices.Contains(scale.Notes, "Self-heal would not revert this.") {
		t.Error("a patch of a sealed value is said to last")
	}
	live, _ := p.Manifest(t.Context(), id, web, true)
	edit := Patch{App: id, Object: web, Edit: Rewrite{Before: live, After: strings.Replace(live, "web:2", "web:3", 1)}}
	wantNoPassword(t, "the edit", p.preview(edit).Text)
	p.do(edit)
	if got := b.shown("deployment/web", "spec"); strings.Count(got, sealedPassword) != 2 || !strings.Contains(got, "web:3") {
		t.Errorf("the edit has left %s", got)
	}

	p, _ = start(false)
	p.wantRefusal(Keep{App: id, Paths: []string{".spec.replicas"}}, "is sealed")
	p.wantRefusal(Keep{App: id, Paths: []string{container + ".args"}}, "cannot be kept")
	p.do(Keep{App: id, Paths: []string{container + ".image"}})
	for name, want := range map[string]string{"prod.yaml": "image: web:3\n", "secrets.yaml": secrets} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s is now %s", name, got)
		}
	}
}

func TestSOPSSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	sealed := sealedSecret(t, "password: "+sealedPassword)
	for content, want := range map[string]string{
		strings.Replace(sealed, "name: db", "name: other", 1):                                      "s.yaml: the file's MAC is wrong",
		regexp.MustCompile(`(?m)(-----BEGIN AGE.*\n +)\w{4}`).ReplaceAllString(sealed, "${1}AAAA"): "s.yaml: sops has no key",
	} {
		dir := filepath.Join(t.TempDir(), "shop")
		writeFile(t, filepath.Join(dir, "s.yaml"), content)
		if _, err := Render(t.Context(), Options{Targets: []string{dir}, SOPS: true, CacheDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeepNeverBreaksAMAC(t *testing.T) {
	b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
	for name, flags := range map[string][]string{"whole": nil, "part": {"--mac-only-encrypted"}} {
		writeFile(t, filepath.Join(dir, name+".yaml"), testenv.Seal(t, "a.yaml", configMap(name, "k: one, password: "+sealedPassword), append(flags, "--encrypted-regex", "^password$")...))
	}
	b.decrypting(Once, dir).do(Sync{App: b.id("shop")})
	b.editByHand("whole", "two")
	b.editByHand("part", "two")
	b.start(Once, dir).wantRefusal(Keep{App: b.id("shop")}, "an edit would break its MAC: change it with `sops "+filepath.Join(dir, "whole.yaml"))
	b.decrypting(Once, dir).awaitFates("shop", "ConfigMap/whole .data.k revert")
}

func fluxSealed(b *bench) {
	t := b.t
	revision := b.commit("shop/kustomization.yaml", "resources: [a.yaml]\nsecretGenerator: [{name: db, envs: [db.env]}]\n",
		"shop/db.env", testenv.Seal(t, "db.env", "PASSWORD="+sealedPassword+"\n"), "shop/a.yaml", configMap("a", `url: "db://${password}", tier: "${tier}", k: one`))
	b.fluxFetches(revision)
	secret := func(name, data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n" + data + "\n"
	}
	b.Apply(t, "installer", b.ns, secret("vars", "stringData: {password: "+sealedPassword+"}")+"---\n"+
		b.kustomization("built", "decryption: {provider: sops}, postBuild: {substitute: {tier: gold}, substituteFrom: [{kind: Secret, name: vars}]}"))
	for _, manifest := range []string{configMap("a", "url: 'db://by-hand', tier: gold, k: 'db://"+sealedPassword+"'"), secret("db-4h8k2m9t7c", "type: Opaque\ndata: {PASSWORD: eA==}")} {
		b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("built", manifest))
	}
	b.Patch(t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/built", fmt.Sprintf(
		`status: {%s, lastAppliedRevision: "main@sha1:%s", inventory: {entries: [{id: %s_db-4h8k2m9t7c__Secret, v: v1}]}}`,
		ready("True", "ReconciliationSucceeded", "applied"), revision, b.ns), "status")

	p := b.attach("built")
	app := p.awaitFates("built", "ConfigMap/a .data.k change", "ConfigMap/a .data.url change")
	wantUnknown(t, app, "Secret/db-4h8k2m9t7c .data.PASSWORD", "Secret/db-4h8k2m9t7c .metadata.name")
	wantNoPassword(t, "the app", app)

	b.fluxFetches(b.commit("shop/db.env", testenv.Seal(t, "db.env", "PASSWORD=rotated\n")))
	p.await("built", "ciphertext that Flux has not applied", func(app *App) bool {
		secret := resourceNamed(app, "Secret/db-4h8k2m9t7c")
		return secret.Sync == OutOfSync && strings.Contains(secret.Note, "has not applied this revision")
	})
	b.fluxFetches(b.commit("shop/kustomization.yaml", "resources: [missing.yaml]\n"))
	app = p.await("built", "a render that fails", func(app *App) bool { return app.Settled && app.NotCompared != nil })
	live, err := p.Manifest(t.Context(), app.ID, ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "a"}, true)
	wantNoPassword(t, "the app without a render", app, live, err)
	b.fluxFetches(revision)

	b.user = b.RestrictedUser(t, b.ns)
	read := []string{"get", "list", "watch"}
	b.Grant(t, b.user, b.ns, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: read},
		rbacv1.PolicyRule{APIGroups: []string{"kustomize.toolkit.fluxcd.io", "source.toolkit.fluxcd.io"}, Resources: []string{"*"}, Verbs: read})
	app = b.attach("built").awaitFates("built", "ConfigMap/a .data.k change", "Secret/db-4h8k2m9t7c unknown")
	wantUnknown(t, app, "ConfigMap/a .data.url")
}

func argoSealed(b *bench) {
	revision := b.commit("shop/kustomization.yaml", "generators: [g.yaml]\n", "shop/g.yaml", "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: g}, files: [a.yaml]}",
		"shop/a.yaml", testenv.Seal(b.t, "a.yaml", configMap("a", "k: two, password: rotated"), "--encrypted-regex", "^password$"))
	b.argoApp("shop", automated)
	b.argoApplies("shop", "a", `"k":"one","password":"`+sealedPassword+`"`)
	b.argoLists("shop", revision, "a")
	p := b.attach("shop")
	app := p.awaitFates("shop", "ConfigMap/a .data.k change")
	wantUnknown(b.t, app, "ConfigMap/a .data.password")
	live, err := p.Manifest(b.t.Context(), app.ID, app.Resources[0].ID, true)
	wantNoPassword(b.t, "the app", app, live, err)

	p.do(Pause{App: app.ID})
	p.await("shop", "the pause", func(app *App) bool { return app.Settled && app.Pause != nil })
	resume := p.preview(Resume{App: app.ID})
	if strings.Count(fmt.Sprint(resume.Warnings), "encrypted with SOPS") != 1 || !slices.Equal(resume.Confirmations, []string{actions.ResumePartly}) {
		b.t.Errorf("a resume warns %q, and asks %q", resume.Warnings, resume.Confirmations)
	}
}
