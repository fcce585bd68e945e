package engine

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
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

// model is what the design's rules say of two apps of ConfigMaps: shop, which follows a Git repository, and desk.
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
	// removed has the last value of each object that has ever left the source. revived has those that have come back.
	removed, revived sync.Map
	// pruned has the objects that the runner has asked to delete.
	pruned sync.Map
	// outage is how many more of the runner's requests fail.
	outage atomic.Int32
	desk   *desk
}

func TestARandomHistoryKeepsTheRules(t *testing.T) {
	b := newBench(t)
	m := &model{
		bench: b, random: rand.New(rand.NewPCG(*modelSeed, 0)), target: b.shop(automated),
		source: map[string]string{}, kept: map[string]map[string]string{}, ignored: map[string]bool{},
	}
	m.add()
	m.desk = newDesk(b)
	m.startRunner()
	m.converge()
	m.person = b.colleague().start(Console, b.shop(""))
	moves := []func(){
		m.add, m.add, m.change, m.change, m.remove, m.remove, m.revive, m.edit, m.edit, m.deleteByHand, m.addForeignField, m.ignore, m.plant,
		m.togglePause, m.crash, m.converge, m.finalize, m.finalize, m.desk.checkOut, m.desk.checkOut, m.loseServer,
	}
	for m.step = 1; m.step <= *modelSteps && !t.Failed(); m.step++ {
		moves[m.random.IntN(len(moves))]()
		m.checkKept()
	}
	if m.paused.Load() {
		m.togglePause()
	}
	m.desk.api = testenv.API{Group: deskGroup}
	m.restart()
	m.converge()
	m.checkKept()
	for _, name := range []string{"shop", "desk"} {
		m.runner.await(name, "in sync", func(app *App) bool { return app.Sync == Synced && app.Loop == Running })
	}
}

func (m *model) startRunner() {
	api := m.desk.api
	m.runner = m.startProxied(func(p *proxied, request testenv.Request) testenv.Fault {
		if p.proxy.ShowAPI(api); m.outage.Load() > 0 && m.outage.Add(-1) >= 0 {
			return testenv.Fault{Status: http.StatusServiceUnavailable}
		}
		return m.police(request)
	}, m.target, m.desk.target)
}

// police sees each of the runner's requests before the server does.
func (m *model) police(request testenv.Request) (none testenv.Fault) {
	if !request.IsWrite() || request.Resource != "configmaps" || request.Name == "" || strings.HasPrefix(request.Name, record.Prefix) {
		return none
	}
	if strings.HasPrefix(request.Name, "desk-") {
		m.desk.police(request)
		return none
	}
	if m.paused.Load() {
		m.t.Errorf("written while paused: %s", request)
	}
	if _, removed := m.removed.Load(request.Name); request.Verb == "delete" && !removed {
		m.t.Errorf("wrongly deleted: %s", request)
	}
	if request.Verb == "delete" {
		m.checkTurn(request.Name)
		m.pruned.Store(request.Name, true)
	}
	return none
}

// waveOf puts every other object in wave 1.
func waveOf(name string) int { return int(name[len(name)-1]) % 2 }

// checkTurn fails if an object is pruned while one of a later wave is still being finalized after its own prune.
func (m *model) checkTurn(name string) {
	list, err := m.Client.CoreV1().ConfigMaps(m.ns).List(m.t.Context(), metav1.ListOptions{})
	if err != nil {
		return // the test has ended
	}
	for _, other := range list.Items {
		_, pruned := m.pruned.Load(other.Name)
		if _, revived := m.revived.Load(other.Name); pruned && !revived && other.DeletionTimestamp != nil && waveOf(other.Name) > waveOf(name) {
			m.t.Errorf("%s was pruned while %s was being finalized", name, other.Name)
		}
	}
}

func (m *model) pick() string {
	names := slices.Sorted(maps.Keys(m.source))
	return names[m.random.IntN(len(names))]
}

func (m *model) set(name, value string) {
	m.source[name] = value
	m.commit("shop/"+name+".yaml", inWave(configMap(name, fmt.Sprintf("k: %[1]s, tuned: %[1]s", value)), waveOf(name)))
}

func (m *model) add()    { m.set(fmt.Sprint("object", m.step), fmt.Sprint("v", m.step)) }
func (m *model) change() { m.set(m.pick(), fmt.Sprint("v", m.step)) }
func (m *model) remove() { m.drop(m.pick()) }

func (m *model) drop(name string) {
	if len(m.source) > 1 {
		m.removed.Store(name, m.source[name])
		delete(m.source, name)
		delete(m.kept, name)
		m.commit("shop/"+name+".yaml", "")
	}
}

// revive brings the newest object back that has left the source, just as it was. Its prune may be at any stage.
func (m *model) revive() {
	for step := m.step; step >= 0; step-- {
		name := fmt.Sprint("object", step)
		if value, removed := m.removed.Load(name); removed && m.source[name] == "" {
			m.revived.Store(name, true)
			m.set(name, value.(string))
			return
		}
	}
}

// finalize gives an object a finalizer, which stays until the model next converges. Most such objects are then deleted.
func (m *model) finalize() {
	name := m.pick()
	// An object that is being deleted takes no new finalizer.
	m.mergePatch(name, `{"metadata":{"finalizers":["example.com/hold"]}}`, apierrors.IsInvalid)
	switch m.random.IntN(4) {
	case 0:
	case 1:
		m.deleteNamed(name)
	default:
		m.drop(name)
	}
}

// mergePatch gives nil if the object does not exist, or the error is one that is expected.
func (m *model) mergePatch(name, patch string, expected ...func(error) bool) *corev1.ConfigMap {
	live, err := m.Client.CoreV1().ConfigMaps(m.ns).Patch(m.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	if err == nil {
		return live
	}
	if !slices.ContainsFunc(append(expected, apierrors.IsNotFound), func(is func(error) bool) bool { return is(err) }) {
		m.t.Fatal(err)
	}
	return nil
}

// patch sets a field by hand. It reports whether the object exists, and no deletion is or may be under way.
func (m *model) patch(name, field string) (value string, lasts bool) {
	value = fmt.Sprint("hand", m.step)
	live := m.mergePatch(name, fmt.Sprintf(`{"data":{%q:%q}}`, field, value))
	_, revived := m.revived.Load(name)
	return value, live != nil && live.DeletionTimestamp == nil && !revived
}

func (m *model) patchForGood(name, field string) {
	if value, lasts := m.patch(name, field); lasts {
		if m.kept[name] == nil {
			m.kept[name] = map[string]string{}
		}
		m.kept[name][field] = value
	}
}

func (m *model) edit()            { m.patch(m.pick(), "k") }
func (m *model) addForeignField() { m.patchForGood(m.pick(), "note") }

func (m *model) deleteByHand() { m.deleteNamed(m.pick()) }

func (m *model) deleteNamed(name string) {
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

// crash also changes the state of desk's API, since a new process is the first to read discovery again.
func (m *model) crash() {
	m.desk.api = []testenv.API{{Group: deskGroup}, {Group: deskGroup, Down: true}, {}}[m.random.IntN(3)]
	m.restart()
}

// loseServer has the API server refuse the runner's next few requests, whatever they are.
func (m *model) loseServer() { m.outage.Store(1 + m.random.Int32N(3)) }

func (m *model) restart() {
	m.runner.kill()
	m.expireLeases()
	m.startRunner()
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
	for name := range m.live() {
		if strings.HasPrefix(name, "object") {
			m.mergePatch(name, `{"metadata":{"finalizers":null}}`)
		}
	}
	testenv.Eventually(m.t, fmt.Sprint("the cluster to match the source at step ", m.step), func() bool {
		values, live := map[string]string{}, m.live()
		for name, data := range live {
			if strings.HasPrefix(name, "object") {
				values[name] = data["k"]
			}
		}
		return maps.Equal(values, m.source) && m.desk.isApplied(live)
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
