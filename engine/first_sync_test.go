package engine

import (
	"path/filepath"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestAutoAsksFirstUnlessTheClusterIsLocal(t *testing.T) {
	// The proxy's certificate has this name, as a tunnel's server has that of the real cluster.
	tunnel := func(b *bench, options *Options) {
		options.Rules.ExplicitPath = b.Proxy(b.t, b.user).Kubeconfig
		editKubeconfig(b.t, options.Rules.ExplicitPath, func(config *clientcmdapi.Config) { config.Clusters["sandbox"].TLSServerName = "example.com" })
	}
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*bench, *Options)
		sign    string
	}{
		"the sandbox":         {func(*bench, *Options) {}, ""},
		"a tunnel":            {tunnel, "its TLS server name is example.com"},
		"a tunnel, and --yes": {func(b *bench, options *Options) { tunnel(b, options); options.Yes = true }, ""},
		"confirm":             {func(_ *bench, options *Options) { options.ConfirmContexts = []string{"sandbox"} }, "confirm"},
	} {
		t.Run(name, func(t *testing.T) {
			b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
			writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: v"))
			options := b.options(Console, dir)
			options.Bare.Auto = true
			c.prepare(b, &options)
			p := startEngine(t, options)
			if c.sign == "" {
				testenv.Eventually(t, "the first sync", func() bool { return b.text("configmap/a", "data", "k") == "v" })
				return
			}
			p.await("shop", "why it waits", func(app *App) bool {
				_, sign, _ := strings.Cut(app.Waiting, "may not be local: ")
				return strings.Contains(sign, c.sign)
			})
			p.loop.Apps.Get(b.id("shop")).Reconcile(t.Context())
			if writes := b.Writes(t, b.user); len(writes) > 0 {
				t.Errorf("written unasked: %v", writes)
			}
		})
	}
}
