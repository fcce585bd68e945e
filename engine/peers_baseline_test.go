package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// closed serves the repository only to those who have the password "sesame", which the console has not.
func (b *peerBench) closed() {
	server := servers.NewGit(b.t, b.repo.Dir)
	server.RequireLogin("controller", "sesame")
	b.url = server.URL
}

func (b argoBench) withoutALogin(folder string) {
	top, _, _ := strings.Cut(folder, "/")
	b.repo.Copy(testenv.Corpus(b.t, top), top)
	b.repo.Commit("Add the app")
	b.closed()
	b.Apply(b.t, "installer", argoNS, fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: repository}}
stringData: {url: %q, username: controller, password: sesame}`, b.ns, b.url))
	b.create(folder, "", "automated: {}")
	matches := func(app *App) bool {
		return app.Settled && app.Baseline == BaselineApplied && app.Verdict() == "Argo CD says Synced" && !app.Partial() &&
			!slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.Action != None })
	}
	for _, r := range b.see("that all is as it was applied", matches).Resources {
		if len(r.Fields) > 0 {
			b.t.Errorf("nobody has touched %s, which has %+v", r.ID, r.Fields)
		}
	}
	b.meddle()
	b.see("the drift", func(app *App) bool { return app.Sync == OutOfSync })
	b.wantFatesComeTrue(func() {
		if _, err := b.try(Sync{App: b.app, Wait: true}, true); err != nil {
			b.t.Fatal(err)
		}
	})
	b.see("that all is as it was applied", matches)
}

// TestRealFluxSources has the real source-controller fetch, and the console read its artifacts by a port-forward.
func TestRealFluxSources(t *testing.T) {
	sourceController, kustomizeController := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, sourceController, kustomizeController)
	source := func(b fluxBench, kind, name, spec string) {
		b.Apply(b.t, "installer", b.ns, fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %s}, spec: {interval: 1h, %s}}", kind, name, spec))
	}
	for name, test := range map[string]struct {
		// fetch makes the source named repo, and returns its kind.
		fetch         func(fluxBench) string
		more, objects string
		artifact      bool
	}{
		"a repository that we have no login for": {func(b fluxBench) string {
			b.closed()
			b.Apply(b.t, "installer", b.ns, "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: controller, password: sesame}}")
			source(b, "GitRepository", "repo", fmt.Sprintf("url: %q, ref: {branch: main}, secretRef: {name: login}", b.url))
			return "GitRepository"
		}, "", "a b web", true},
		"an include": {func(b fluxBench) string {
			b.commit("extra/c.yaml", configMap("c", "k: v"))
			source(b, "GitRepository", "other", fmt.Sprintf("url: %q, ref: {branch: main}", b.url))
			source(b, "GitRepository", "repo", fmt.Sprintf("url: %q, ref: {branch: main}, include: [{repository: {name: other}, fromPath: extra, toPath: shop/extra}]", b.url))
			return "GitRepository"
		}, "", "a b c web", true},
		"a Bucket": {func(b fluxBench) string {
			s3 := servers.NewS3(b.t)
			s3.Put("shop/a.yaml", configMap("a", "k: v"))
			b.Apply(b.t, "installer", b.ns, "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {accesskey: "+servers.AccessKey+", secretkey: any}}")
			source(b, "Bucket", "repo", fmt.Sprintf("bucketName: manifests, endpoint: %q, region: us-east-1, insecure: true, secretRef: {name: login}", s3.Host()))
			return "Bucket"
		}, "", "a", true},
		"ignore patterns and buildMetadata": {func(b fluxBench) string {
			b.commit(".sourceignore", "b.yaml\ndrafts/", "shop/drafts/x.yaml", "no: manifest", "shop/drafts/c.yaml", configMap("c", "k: v"))
			source(b, "GitRepository", "repo", fmt.Sprintf("url: %q, ref: {branch: main}, ignore: '!c.yaml'", b.url))
			return "GitRepository"
		}, "buildMetadata: [originAnnotations, transformerAnnotations]", "a c web", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fluxBench{newPeerBench(t, c)}
			b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/b.yaml", configMap("b", "k: v"), "shop/deep/web.yaml", deployment("web", "web:1"))
			kind := test.fetch(b)
			b.Apply(t, "installer", b.ns, strings.Replace(b.manifest("shop", "shop", "1h", test.more), "GitRepository", kind, 1))
			b.open(b.ns, "shop")
			synced := func(app *App) bool {
				return app.Settled && app.Baseline == BaselineSource && app.Sync == Synced && app.LastAppliedRevision == app.Revision
			}
			app := b.see("that it is in sync", synced)
			var names []string
			for _, r := range app.Resources {
				names = append(names, r.ID.Name)
			}
			if got := strings.Join(names, " "); got != test.objects || len(names) != len(b.controllerState(b.app).Objects) || (app.BaselineName != "") != test.artifact {
				t.Errorf("we render %s from %q, and Flux has applied %v", got, app.BaselineName, b.controllerState(b.app).Objects)
			}
			b.meddle()
			b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: hot}")
			b.see("the drift", func(app *App) bool { return app.Sync == OutOfSync })
			b.wantFatesComeTrue(b.sync)
			b.see("that it is in sync again", synced)
		})
	}
}
