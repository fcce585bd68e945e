package engine

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/testenv"
)

var (
	modelSteps = flag.Int("model.steps", 60, "the length of the model test")
	modelSeed  = flag.Uint64("model.seed", 1, "the seed of the model test")
)

// model is what the design's rules say of one app of ConfigMaps. A name is never used twice.
type model struct {
	*bench
	random *rand.Rand
	target string
	runner *proxied
	person *process
	step   int

	// source has each object's value, and kept the fields that no sync may change.
	source map[string]string
	kept   map[string]map[string]string
	// ignored has the objects whose field "tuned" a rule covers.
	ignored   map[string]bool
	strangers []string
	paused    atomic.Bool
	removed   sync.Map
}

func TestARandomHistoryKeepsTheRules(t *testing.T) {
	b := newBench(t)
	m := &model{
		bench: b, random: rand.New(rand.NewPCG(*modelSeed, 0)), target: b.shop(automated),
		source: map[string]string{}, kept: map[string]map[string]string{}, ignored: map[string]bool{},
	}
	m.add()
	m.runner = b.startProxied(m.police, m.target)
	m.converge()
	m.person = b.colleague().start(Console, b.shop(""))
	moves := []func(){m.add, m.change, m.change, m.remove, m.edit, m.edit, m.deleteByHand, m.addForeignField, m.ignore, m.plant, m.togglePause, m.crash, m.converge}
	for m.step = 1; m.step <= *modelSteps && !t.Failed(); m.step++ {
		moves[m.random.IntN(len(moves))]()
		m.checkKept()
	}
	if m.paused.Load() {
		m.togglePause()
	}
	m.converge()
	m.checkKept()
	m.runner.await("shop", "in sync", func(app *App) bool { return app.Sync == Synced && app.Loop == Running })
}

// police sees each of the runner's requests before the server does.
func (m *model) police(_ *proxied, request testenv.Request) (none testenv.Fault) {
	if !request.IsWrite() || request.Resource != "configmaps" || request.Name == "" || strings.HasPrefix(request.Name, record.Prefix) {
		return none
	}
	if m.paused.Load() {
		m.t.Errorf("written while paused: %s", request)
	}
	if _, removed := m.removed.Load(request.Name); request.Verb == "delete" && !removed {
		m.t.Errorf("wrongly deleted: %s", request)
	}
	return none
}

func (m *model) pick() string {
	names := slices.Sorted(maps.Keys(m.source))
	return names[m.random.IntN(len(names))]
}

func (m *model) set(name string) {
	m.source[name] = fmt.Sprint("v", m.step)
	m.commit("shop/"+name+".yaml", configMap(name, fmt.Sprintf("k: %[1]s, tuned: %[1]s", m.source[name])))
}

func (m *model) add()    { m.set(fmt.Sprint("object", m.step)) }
func (m *model) change() { m.set(m.pick()) }

func (m *model) remove() {
	if name := m.pick(); len(m.source) > 1 {
		delete(m.source, name)
		delete(m.kept, name)
		m.removed.Store(name, true)
		m.commit("shop/"+name+".yaml", "")
	}
}

// patch sets a field by hand, and reports whether the object exists yet.
func (m *model) patch(name, field string) (value string, exists bool) {
	value = fmt.Sprint("hand", m.step)
	_, err := m.Client.CoreV1().ConfigMaps(m.ns).Patch(m.t.Context(), name, types.MergePatchType,
		fmt.Appendf(nil, `{"data":{%q:%q}}`, field, value), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	if err != nil && !apierrors.IsNotFound(err) {
		m.t.Fatal(err)
	}
	return value, err == nil
}

func (m *model) patchForGood(name, field string) {
	if value, exists := m.patch(name, field); exists {
		if m.kept[name] == nil {
			m.kept[name] = map[string]string{}
		}
		m.kept[name][field] = value
	}
}

func (m *model) edit()            { m.patch(m.pick(), "k") }
func (m *model) addForeignField() { m.patchForGood(m.pick(), "note") }

func (m *model) deleteByHand() {
	name := m.pick()
	delete(m.kept, name)
	if err := m.Client.CoreV1().ConfigMaps(m.ns).Delete(m.t.Context(), name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		m.t.Fatal(err)
	}
}

// insist is do for an action whose effect the loop may change under it.
func (m *model) insist(action Action) {
	testenv.Eventually(m.t, fmt.Sprintf("%T to be committed", action), func() bool {
		_, err := m.person.try(action, true)
		if err != nil && !errors.Is(err, ErrPreviewStale) {
			m.t.Fatalf("step %d: %T: %v", m.step, action, err)
		}
		return err == nil
	})
}

func (m *model) ignore() {
	name := m.pick()
	if !m.ignored[name] {
		m.insist(AddRules{App: m.id("shop"), Rules: []Rule{{Kind: "ConfigMap", Name: name, Pointers: []string{"/data/tuned"}}}})
		m.ignored[name] = true
	}
	m.patchForGood(name, "tuned")
}

// plant makes an object that carries the app's mark, as a copy of one of its objects would, and is in no inventory.
func (m *model) plant() {
	name := fmt.Sprint("stranger", m.step)
	m.Apply(m.t, "someone", m.ns, annotated(configMap(name, "k: theirs"), cluster.AnnotationRecord+": "+m.ns+"/reconsole.shop"))
	m.strangers = append(m.strangers, name)
}

func (m *model) togglePause() {
	if m.paused.Swap(false) {
		m.insist(Resume{App: m.id("shop")})
		return
	}
	m.insist(Pause{App: m.id("shop"), Reason: "the model says so"})
	m.paused.Store(true)
}

func (m *model) crash() {
	m.runner.kill()
	m.expireLeases()
	m.runner = m.startProxied(m.police, m.target)
}

func (m *model) live() map[string]map[string]string {
	list, err := m.Client.CoreV1().ConfigMaps(m.ns).List(m.t.Context(), metav1.ListOptions{})
	if err != nil {
		m.t.Fatal(err)
	}
	live := map[string]map[string]string{}
	for _, object := range list.Items {
		live[object.Name] = object.Data
	}
	return live
}

func (m *model) converge() {
	if m.paused.Load() {
		return
	}
	testenv.Eventually(m.t, fmt.Sprint("the cluster to match the source at step ", m.step), func() bool {
		values := map[string]string{}
		for name, data := range m.live() {
			if strings.HasPrefix(name, "object") {
				values[name] = data["k"]
			}
		}
		return maps.Equal(values, m.source)
	})
}

func (m *model) checkKept() {
	live := m.live()
	for name, kept := range m.kept {
		for field, want := range kept {
			if got := live[name][field]; got != want {
				m.t.Errorf("step %d: %s of %s has changed from %q to %q", m.step, field, name, want, got)
			}
		}
	}
	for _, name := range m.strangers {
		if live[name]["k"] != "theirs" {
			m.t.Errorf("step %d: %s now holds %v", m.step, name, live[name])
		}
	}
}
