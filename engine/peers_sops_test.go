package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestRealFluxDecryption(t *testing.T) {
	program, key := testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.SOPSKey(t)
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, program)
	b := fluxBench{newPeerBench(t, c)}
	b.publish = b.pack
	secret := func(name, data string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s}\n", name, data)
	}
	b.Apply(t, "installer", b.ns, secret("keys", fmt.Sprintf("age.agekey: %q", key.Identity))+"---\n"+secret("vars", "token: "+sealedPassword))
	env := func(value string) string { return testenv.Seal(t, "app.env", "# note\nPASSWORD="+value+"\n") }
	b.commit("shop/kustomization.yaml", `resources: [db.yaml, web.yaml, a.yaml]
secretGenerator:
- {name: app, envs: [app.env], files: [key.pem, config.json, config.yaml]}
patches:
- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {imagePullSecrets: [{name: app}]}}}}'
- path: patch.yaml
`,
		"shop/db.yaml", sealedSecret(t, "password: "+sealedPassword)+"---\n"+configMap("joined", "k: one"), "shop/web.yaml", deployment("web", "web:1"),
		"shop/a.yaml", configMap("a", `k: one, url: "db://${token}"`), "shop/app.env", env(sealedPassword), "shop/key.pem", testenv.Seal(t, "key.pem", "line one\nline two\n"),
		"shop/config.json", testenv.Seal(t, "c.json", `{"a": {"b": 1}}`), "shop/config.yaml", testenv.Seal(t, "c.yaml", "a:\n  b: [1]\n"),
		"shop/patch.yaml", testenv.Seal(t, "p.yaml", configMap("a", "patched: "+sealedPassword), "--encrypted-regex", "^data$"))
	b.create("shop", "1h", "decryption: {provider: sops, secretRef: {name: keys}}, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")

	generated := func(app *App) string {
		i := slices.IndexFunc(app.Resources, func(r *Resource) bool { return strings.HasPrefix(r.ID.Name, "app-") })
		return "Secret/" + app.Resources[i].ID.Name
	}
	app := b.seeSynced()
	first := generated(app)
	wantUnknown(t, app, "ConfigMap/a .data.patched", `Deployment/web .spec.template.spec.imagePullSecrets[0].name`,
		first+" .data.PASSWORD", first+" .data.config.json", first+" .data.config.yaml", first+" .data.key.pem", first+" .metadata.name", "Secret/db .data.password")

	// With the key, every value is Flux's. So is the hash in the generated name.
	opened := b.decrypting(Console, b.app.String())
	wantUnknown(t, opened.awaitFates("shop"))

	b.push("shop/app.env", env("rotated"))
	b.see("the new Secret", func(app *App) bool { return app.Sync == Synced && generated(app) != first })

	b.do(Pause{App: b.app, Reason: "hotfix"})
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: hot, patched: by-hand}")
	b.awaitFates("shop", "ConfigMap/a .data.k revert")
	wantNoPassword(t, "the diff", opened.awaitFates("shop", "ConfigMap/a .data.k revert", "ConfigMap/a .data.patched revert"))
	b.do(Keep{App: b.app, Branch: "kept", Push: true})
	if edit := b.repo.Git("diff", "--name-only", "HEAD", "kept"); edit != "shop/a.yaml" {
		t.Errorf("keep has edited %q", edit)
	}
	b.repo.Git("merge", "--ff-only", "kept")
	b.publish()
	if b.awaitFates("shop").SafeToResume() || len(b.preview(Resume{App: b.app}).Confirmations) == 0 {
		t.Error("resuming is called safe, although Flux reverts the sealed value")
	}
}
