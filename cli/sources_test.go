package cli

import (
	"testing"

	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func TestOneAppSyncsFromEachKindOfSource(t *testing.T) {
	manifest := configMap("a", "k: fetched")
	chart := map[string]string{"values.yaml": "k: fetched", "templates/a.yaml": configMap("a", "k: {{ .Values.k }}")}
	// Each serves the app, and returns it as a bare target and as an Application's source.
	for name, serve := range map[string]func(*shell) (target, source string){
		"Git over SSH": func(sh *shell) (string, string) {
			sh.Write("shop/a.yaml", manifest)
			sh.Commit("Open the shop")
			server, home := servers.NewSSH(sh.t, sh.Dir), sh.t.TempDir()
			server.Trust(sh.t, home)
			sh.env = append(sh.env, "HOME="+home)
			return server.URL + "//shop?ref=main", "{repoURL: '" + server.URL + "', path: shop}"
		},
		"a Helm repository": func(sh *shell) (string, string) {
			server := servers.NewCharts(sh.t)
			server.Add("shop", "1.2.0", chart)
			return server.URL + "?chart=shop&ref=1.x", "{repoURL: '" + server.URL + "', chart: shop, targetRevision: 1.2.0}"
		},
		"an OCI chart": func(sh *shell) (string, string) {
			server := servers.NewRegistry(sh.t)
			server.PushChart("charts", "shop", "1.2.0", chart)
			return server.URL + "/charts/shop:1.2.0", "{repoURL: '" + server.Host() + "/charts', chart: shop, targetRevision: 1.2.0}"
		},
		"an OCI artifact": func(sh *shell) (string, string) {
			server := servers.NewRegistry(sh.t)
			server.PushArtifact("shop", "v1", map[string]string{"a.yaml": manifest})
			return server.URL + "/shop?ref=v1", "{repoURL: '" + server.URL + "/shop', path: ., targetRevision: v1}"
		},
		"S3": func(sh *shell) (string, string) {
			server := servers.NewS3(sh.t)
			server.Put("shop/a.yaml", manifest)
			for name, value := range server.Env() {
				sh.env = append(sh.env, name+"="+value)
			}
			return server.URL + "/shop", "{repoURL: '" + server.URL + "/shop'}"
		},
	} {
		t.Run(name, func(t *testing.T) {
			sh := online(t)
			target, source := serve(sh)
			sh.run(0, "sync", target)
			equal(t, "the value", sh.data("a", "k"), "fetched")
			sh.run(0, "diff", sh.namespace+"/shop")
			sh.Write("apps.yaml", sh.application("shop", source))
			sh.run(0, "diff", "apps.yaml")
		})
	}
}
