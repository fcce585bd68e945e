package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

// TestOlderCRDs tries the controls on the CRDs of older controllers, each on a sandbox of its own. docs/drivers.md says where it finds them.
func TestOlderCRDs(t *testing.T) {
	root := os.Getenv("OLDER_CRDS")
	if root == "" {
		t.Skip("OLDER_CRDS names no folder")
	}
	argo := map[string]func(*bench){
		"a pause is restored exactly": olderArgoPause, "self-heal": argoSelfHeals, "a rule under a set": ruleUnderASet,
		"fates and rules": argoFates, "a wait for a sync": argoWait, "sync, cancel and rollback": argoOperations, "a resume refreshes": argoResumeRefreshes,
	}
	for folder, tests := range map[string]map[string]func(*bench){
		"argo-2.14": argo, "argo-3.3": argo,
		"flux-2.3": {"a resume refreshes": fluxResumeRefreshes, "a HelmRelease": fluxRelease, "a Kustomization": olderKustomization},
	} {
		t.Run(folder, func(t *testing.T) {
			c := testenv.Fresh(t)
			c.InstallCRDsFrom(t, filepath.Join(root, folder))
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(benchOn(t, c))
				})
			}
		})
	}
}

// argoPaused reports whether an Application's auto-sync is off, in the way of any version.
func (b *bench) argoPaused(ref string) bool {
	return b.shown(ref, "spec", "syncPolicy", "automated") == "<nil>" || b.shown(ref, "spec", "syncPolicy", "automated", "enabled") == "false"
}

func olderArgoPause(b *bench) {
	const ref = "applications.argoproj.io/old"
	set := b.applicationSet()
	b.generated("old")
	state := func() string { return b.shown(set, "spec") + b.shown(ref, "spec") }
	p, before := b.attach("old"), state()
	if p.do(Pause{App: b.id("old")}); !b.argoPaused(ref) || p.named("old").Pause == nil {
		b.t.Errorf("the pause left %s", state())
	}
	b.wantShown("/spec/syncPolicy/automated", set, "spec", "ignoreApplicationDifferences")
	if p.do(Resume{App: b.id("old")}); state() != before {
		b.t.Errorf("resuming left %s; want %s", state(), before)
	}
}

func olderKustomization(b *bench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/old"
	id := b.id("old")
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", `k: "x${unset}"`)))
	b.Apply(b.t, "installer", b.ns, b.kustomization("parent", ""))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("parent", b.kustomization("old", "suspend: false, postBuild: {substitute: {a: b}}")))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("old", configMap("a", "k: x")))
	p, before := b.attach("old"), b.shown(ref, "spec")
	p.awaitFates("old")
	p.wantRefusal(AddRules{App: id, Rules: []Rule{{Kind: "ConfigMap", Pointers: []string{"/data"}}}}, "does not keep /spec/ignore")
	p.do(Pause{App: id})
	b.wantShown("true", ref, "spec", "suspend")
	p.do(Resume{App: id})
	b.wantShown(before, ref, "spec")
	p.do(Sync{App: id})
	b.wantShown(fluxRequest, ref, "metadata", "annotations")
}
