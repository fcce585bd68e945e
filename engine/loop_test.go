package engine

import (
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestTheLoopAppliesHealsAndPrunes(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"), "shop/web.yaml", deployment("web", "web:1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.await("shop", "healthy", func(app *App) bool { return app.Health == Healthy })

	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	testenv.Eventually(t, "the edit is healed", func() bool { return b.text("configmap/a", "data", "k") == "one" })
	b.Delete(t, b.ns, "configmap/b")
	testenv.Eventually(t, "the deletion is healed", func() bool { return b.text("configmap/b", "data", "k") == "one" })

	p.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", ""))
	if got := b.text("configmap/a", "data", "k"); got != "two" || b.Get(t, b.ns, "configmap/b") != nil {
		t.Errorf("a holds %q, and b is %v; want two and pruned", got, b.Get(t, b.ns, "configmap/b"))
	}
}
