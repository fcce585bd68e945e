package engine

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/internal/testenv"
)

// threeCommits has two authors change the app, and a third something else, before the controller looks.
func (b *peerBench) threeCommits() {
	b.commitAs("ann", "shop/a.yaml", configMap("a", "k: two"))
	b.commitAs("bob", "shop/b.yaml", configMap("b", "k: one"))
	b.commitAs("cyd", "README.md", "Read me.\n")
	b.publish()
	b.seeSynced()
	b.wantAuthors(b.app, "bob, ann", "founder", "ann", "bob")
	// A command asks before the app has been read.
	command := New(b.options(Once, b.app.String()))
	defer command.Close()
	command.Start(b.t.Context())
	testenv.Eventually(b.t, "the app", func() bool { return command.loop.Apps.Get(b.app) != nil })
	(&process{Engine: command, t: b.t}).wantAuthors(b.app, "bob, ann", "founder", "ann", "bob")
}

func argoHandover(b argoBench) {
	ref, project := "applications.argoproj.io/"+b.ns, "appprojects.argoproj.io/"+b.ns
	first := b.commitAs("founder", "shop/a.yaml", configMap("a", "k: one"))
	b.Apply(b.t, "installer", argoNS, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: %s},
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}}`, b.ns))
	b.Apply(b.t, "installer", argoNS, b.manifest(b.ns, strings.Replace(b.spec("shop", "", automated), "project: default", "project: "+b.ns, 1)))
	b.open(argoNS, b.ns)
	b.seeSynced()
	b.threeCommits()
	b.awaitHandover()

	b.Patch(b.t, "argocd-server", argoNS, project, `spec: {syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"], description: freeze}]}`)
	b.awaitHandover("by argocd-server: freeze: AppProject/" + b.ns + " has a deny window open")
	b.Patch(b.t, "argocd-server", argoNS, project, `spec: {syncWindows: null}`)

	b.Patch(b.t, "kubectl-patch", argoNS, ref, `spec: {syncPolicy: {automated: {selfHeal: false}}}`)
	b.do(b.awaitHandover("self-heal-off " + b.ns + " by kubectl-patch")[0].Ends[0].Action)
	b.Patch(b.t, "kubectl-annotate", argoNS, ref, `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`)
	b.do(b.awaitHandover("pause " + b.ns + " by kubectl-annotate")[0].Ends[0].Action)
	b.awaitHandover()

	b.do(Rollback{App: b.app, Revision: first})
	b.awaitHandover("pause "+b.ns+" by "+b.user.Name, "rollback "+b.ns+" by "+b.user.Name)
	b.do(Resume{App: b.app})
	b.seeSynced()
	b.awaitHandover()

	b.Patch(b.t, "argocd-server", argoNS, ref, `spec: {syncPolicy: {automated: {enabled: false}}}`)
	b.awaitHandover("manual-sync " + b.ns + " by argocd-server")
	b.Patch(b.t, "argocd-server", argoNS, ref, `spec: {syncPolicy: {automated: null}}`)
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", "data: {k: hotfix}")
	b.do(b.awaitHandover("by unknown: unknown: auto-sync is off, and was on at", "hand-edit "+b.ns+" by kubectl-edit")[1].Ends[1].Action)
	b.awaitHandover("manual-sync")
}

func fluxHandover(b fluxBench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	b.commitAs("founder", "shop/a.yaml", configMap("a", "k: one"), "root/shop.yaml", b.manifest("shop", "shop", "2s", ""))
	b.pack()
	b.Apply(b.t, "installer", b.ns, b.manifest("root", "root", "2s", ""))
	b.awaitValue("2s", ref, "spec", "interval")
	b.app = b.id("shop")
	b.process = b.attach("shop", "root")
	b.seeSynced()
	b.threeCommits()
	b.awaitHandover()

	b.Patch(b.t, "flux", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", `spec: {suspend: true}`)
	b.awaitHandover("pause root +1 by flux: unknown: GitRepository/repo is suspended")
	b.Patch(b.t, "flux", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", `spec: {suspend: null}`)
	b.Patch(b.t, "source-controller", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", `status: {observedGeneration: 3}`, "status")

	b.do(Pause{App: b.app, Reason: "hotfix"})
	b.do(b.awaitHandover("pause shop by " + b.user.Name + ": hotfix")[0].Ends[0].Action)
	b.Patch(b.t, "flux", b.ns, ref, `spec: {suspend: true}`)
	b.do(b.awaitHandover("pause shop by flux: unknown: the Kustomization is suspended")[0].Ends[0].Action)

	b.Patch(b.t, "kubectl-annotate", b.ns, "configmap/a", `metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}`)
	b.awaitHandover("pause shop by kubectl-annotate: unknown: ConfigMap/a has kustomize.toolkit.fluxcd.io/reconcile: disabled")
	b.Patch(b.t, "kubectl-annotate", b.ns, "configmap/a", `metadata: {annotations: null}`)

	b.commitAs("dan", "root/shop.yaml", b.manifest("shop", "shop", "2s", "suspend: true"))
	b.pack()
	b.awaitHandover("pause shop by dan: By dan: the Kustomization is suspended, as declared in")
}

// fluxScaledToZero plays the controller's Deployment, on a sandbox whose other tests do not look at it.
func fluxScaledToZero(b *bench) {
	b.Apply(b.t, "installer", "", "{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}")
	b.Apply(b.t, "installer", "flux-system", strings.Replace(deployment("source-controller", "flux:1"), "spec:\n", "spec:\n  replicas: 1\n", 1))
	b.Apply(b.t, "installer", b.ns, b.kustomization("shop", ""))
	p := b.attach("shop")
	p.awaitHandover()
	b.Patch(b.t, "kubectl", "flux-system", "deployment/source-controller", "spec: {replicas: 0}")
	p.awaitHandover("manual-sync shop by kubectl: unknown: Deployment/source-controller is scaled to zero")
}
