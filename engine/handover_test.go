package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

// awaitHandover waits for exactly these items. Each is given by a part of "what app by who: reason: detail".
func (p *process) awaitHandover(want ...string) (items []HandoverItem) {
	p.t.Helper()
	var got []string
	defer func() {
		if p.t.Failed() {
			p.t.Logf("the handover has:\n%s", strings.Join(got, "\n"))
		}
	}()
	testenv.Eventually(p.t, fmt.Sprintf("the handover %q", want), func() bool {
		h, err := p.Handover(p.t.Context())
		if err != nil {
			p.t.Fatal(err)
		}
		got, items = nil, h.Items
		for _, item := range items {
			got = append(got, fmt.Sprintf("%s %s by %s: %s: %s", item.What, item.Subject(), item.By, item.Reason, item.Detail))
		}
		return slices.EqualFunc(got, want, strings.Contains)
	})
	return items
}

func TestEachItemOfAHandoverEndsByItsAction(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: good"), "shop/b.yaml", configMap("b", "k: one"))
	p, me := b.start(Console, b.shop(automated)), b.user.Name
	p.do(Sync{App: b.id("shop")})
	p.awaitSynced("shop", good)
	p.awaitHandover()

	bad := b.commit("shop/a.yaml", configMap("a", "k: bad"))
	p.awaitSynced("shop", bad)
	p.do(Rollback{App: b.id("shop"), Revision: good})
	p.do(p.awaitHandover("rollback shop by " + me + ": to take back " + bad[:7] + ": rolled back to " + good[:7])[0].Ends[0].Action)
	p.awaitHandover()

	p.do(Pause{App: b.id("shop"), Reason: "hotfix"})
	b.hotfix(p, "a")
	b.Delete(t, b.ns, "configmap/b")
	paused, edited, gone := "pause shop by "+me+": hotfix", "hand-edit shop by kubectl-edit: unknown: ConfigMap/a differs in data.k", "ConfigMap/b is gone"
	items := p.awaitHandover(paused, edited, gone)
	p.do(items[2].Ends[0].Action)
	keep, _ := items[1].Ends[0].Action.(Keep)
	keep.Push, keep.Branch = true, "kept"
	p.do(keep)
	p.awaitHandover(paused, edited, "Keep live changes to shop: kept awaits its merge")
	b.repo.Git("merge", "--quiet", "--squash", "kept")
	b.repo.Commit("Squash")
	p.do(p.awaitHandover(paused)[0].Ends[0].Action)
	p.awaitHandover()
}
