package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestRealArgoCDChanges(t *testing.T) {
	program := testenv.Program(t, "ARGOCD_BIN")
	c := testenv.Fresh(t)
	c.StartArgoCD(t, program, argoGlobal)
	b := argoBench{newPeerBench(t, c)}
	b.publish = b.refresh
	b.commit(shopWithSettings("web:1", "info")...)
	b.create("shop", "", automated)
	tellsWhatChanged(b.peerBench, "hand installer: Application/"+b.ns+" created")
}

func TestRealFluxChanges(t *testing.T) {
	program := testenv.Program(t, "FLUX_KUSTOMIZE_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, program)
	b := fluxBench{newPeerBench(t, c)}
	b.publish = b.pack
	b.commit(shopWithSettings("web:1", "info")...)
	b.create("shop", "2s", "")
	tellsWhatChanged(b.peerBench, "hand installer: Kustomization/shop created")
}

func TestRealHelmReleaseChanges(t *testing.T) {
	source, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, source, helm)
	b := releaseBench{newPeerBench(t, c)}
	web := deployment("web", "web:{{ .Values.tag }}")
	b.commit("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/templates/web.yaml", web)
	b.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
	b.install("values: {tag: one}, upgrade: {disableWait: true}, chart: {spec: {chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: repo}}}")
	list := b.watchChanges(ChangeQuery{Since: time.Now().Add(-time.Hour), Apps: []AppID{b.app}})
	release := func(number int) string {
		return fmt.Sprintf("helm helm-controller: release %d, chart shop 1.0.0+%s: ", number, b.repo.Git("rev-parse", "HEAD")[:12])
	}
	want := []string{"hand installer: HelmRelease/shop created", release(1) + "Deployment/web created"}
	list.await(want...)

	b.pushAs("ada", "Use another image", "chart/templates/web.yaml", strings.Replace(web, "image: web", "image: other", 1))
	want = append(want, release(2)+"Deployment/web image web:one → other:one")
	b.seeReleased(2)
	list.await(want...)

	b.Patch(t, "kubectl-edit", b.ns, helmRelease, "spec: {values: {tag: missing}}")
	const edit = "hand kubectl-edit: HelmRelease/shop values.tag one → missing: Deployment/web image other:one → other:missing"
	list.await(append(want, edit)...)
	b.do(b.awaitSuspect(ReasonImagePull, edit).Undo[0].Action)
	b.seeReleased(4)
}
