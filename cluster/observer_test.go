package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	watchFor = time.Minute
	// host is never dialled, because memoryServer is the transport.
	host = "http://127.0.0.1"
)

// observed is an Observer on a memoryServer.
type observed struct {
	*Observer
	t      *testing.T
	server *memoryServer

	changesMu sync.Mutex
	changes   []string
}

// observe runs a test on synctest's clock. The server has prod/a at version 1, and that object is wanted.
func observe(t *testing.T, name string, test func(*observed)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			o := &observed{t: t, server: &memoryServer{objects: map[string]string{}, watches: map[chan string]string{}}}
			config := &Config{
				connected: &rest.Config{Host: host, Transport: o.server},
				rules:     &clientcmd.ClientConfigLoadingRules{},
				overrides: &clientcmd.ConfigOverrides{ClusterInfo: clientcmdapi.Cluster{Server: host}},
			}
			client, err := config.Connect("", ClientOptions{})
			if err != nil {
				t.Fatal(err)
			}
			o.Observer = client.Observe(t.Context(), ObserverOptions{WatchFor: watchFor, StateChanged: func() {}, Changed: func(key Key) {
				o.changesMu.Lock()
				defer o.changesMu.Unlock()
				o.changes = append(o.changes, key.Name)
			}})
			o.server.write("ADDED", "prod/a")
			o.Want(keyA)
			test(o)
		})
	})
}

// pass moves synctest's clock, and lets everything that was due finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// wantVersion gets namespace/name. want is its resourceVersion, "absent" or "error".
func (o *observed) wantVersion(path, want string) {
	o.t.Helper()
	synctest.Wait()
	namespace, name, _ := strings.Cut(path, "/")
	got := "absent"
	object, err := o.Get(o.t.Context(), configMaps, configMaps.Key(namespace, name))
	if err != nil {
		got = "error"
	} else if object != nil {
		got = object.ResourceVersion
	}
	if synctest.Wait(); got != want {
		o.t.Errorf("%s is %s, want %s (%v)", path, got, want, err)
	}
}

func (o *observed) want(what string, got, want []string) {
	o.t.Helper()
	if !slices.Equal(got, want) {
		o.t.Errorf("the %s are %q, want %q", what, got, want)
	}
}

// wantRequests and wantChanges check what has happened since their last call.
func (o *observed) wantRequests(want ...string) {
	o.t.Helper()
	synctest.Wait()
	o.want("requests", o.server.takeRequests(), want)
}

func (o *observed) wantChanges(want ...string) {
	o.t.Helper()
	synctest.Wait()
	o.changesMu.Lock()
	defer o.changesMu.Unlock()
	o.want("changes", slices.Compact(o.changes), want)
	o.changes = nil
}

// start has the informer of prod list and watch.
func (o *observed) start() {
	o.t.Helper()
	o.wantVersion("prod/a", "1")
	o.wantRequests("list prod", "watch prod from 1")
	o.wantChanges("a")
}

func TestWhatIsCached(t *testing.T) {
	observe(t, "a wanted object follows its events, without a request", func(o *observed) {
		o.start()
		o.server.write("MODIFIED", "prod/a")
		o.wantVersion("prod/a", "2")
		o.wantChanges("a")
		o.server.write("DELETED", "prod/a")
		o.wantVersion("prod/a", "absent")
		o.wantChanges("a")
		o.wantRequests()
	})
	observe(t, "so do objects with reconsole's marks, on every page, and no others", func(o *observed) {
		o.server.write("ADDED", "prod/b")
		o.server.write("ADDED", "prod/c")
		o.server.write("ADDED", "prod/applied", `"annotations":{"reconsole.dev/record":"prod/reconsole.shop"}`)
		o.server.write("ADDED", "prod/record", `"labels":{"reconsole.dev/record":""}`)
		kept, err := o.Kept(o.t.Context(), configMaps, "prod")
		var names []string
		for _, object := range kept {
			names = append(names, object.Key.Name)
		}
		slices.Sort(names)
		o.want(fmt.Sprint("cached objects, with the error ", err, ","), names, []string{"a", "applied", "record"})
	})
	observe(t, "every object of a kind on request", func(o *observed) {
		o.WantAll(configMaps.GroupKind())
		o.start()
		o.server.write("ADDED", "prod/b")
		o.wantChanges("b")
	})
	observe(t, "an object that is wanted later costs one get, and none if it is absent", func(o *observed) {
		o.start()
		o.server.write("ADDED", "prod/b")
		o.wantChanges()
		o.Want(configMaps.Key("prod", "b"))
		o.wantVersion("prod/b", "2")
		o.wantVersion("prod/b", "2")
		o.wantVersion("prod/c", "absent")
		o.wantRequests("get prod/b")
	})
	observe(t, "an object is dropped once all have released it", func(o *observed) {
		o.start()
		o.Want(keyA)
		for _, want := range [][]string{{"a"}, nil} {
			o.Release(keyA)
			o.server.write("MODIFIED", "prod/a")
			synctest.Wait()
			o.changes = nil
			o.server.write("MODIFIED", "prod/a")
			o.wantChanges(want...)
		}
	})
	observe(t, "the answer to a write is seen before its event", func(o *observed) {
		o.start()
		o.Wrote(configMaps, versionOfA("3"))
		o.wantChanges("a")
		o.server.write("MODIFIED", "prod/a")
		o.wantVersion("prod/a", "3")
	})
}

func TestWatchesAreResumedOrReplacedByAList(t *testing.T) {
	observe(t, "one that ends on time resumes at its bookmark", func(o *observed) {
		o.start()
		o.server.send(`{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"7"}}}`)
		pass(watchFor)
		o.wantRequests("watch prod from 7")
		o.wantChanges()
	})
	for name, text := range map[string]string{
		"an expired position": `{"type":"ERROR","object":{"kind":"Status","code":410}}`,
		"a damaged event":     `{"type":"ADDED","object":[]}`,
		"an end at once":      "",
	} {
		observe(t, name+" makes the data stale until the next list", func(o *observed) {
			o.start()
			o.server.send(text)
			if o.wantRequests(); !o.State().StaleSince.Equal(time.Now()) {
				o.t.Errorf("the state is %+v", o.State())
			}
			o.server.write("DELETED", "prod/a")
			pass(100 * time.Millisecond)
			o.wantRequests("list prod", "watch prod from 2")
			o.wantChanges("a")
			if state := o.State(); state != (State{Connected: true}) {
				o.t.Errorf("the state is %+v", state)
			}
		})
	}
	observe(t, "one that hangs is stale since its last event", func(o *observed) {
		o.server.set(faults{hangs: true})
		o.start()
		pass(10 * time.Second)
		o.server.write("MODIFIED", "prod/a")
		lastEvent := time.Now()
		if pass(watchFor - 5*time.Second); !o.State().StaleSince.Equal(lastEvent) {
			o.t.Errorf("the state is %+v, want stale since %s", o.State(), lastEvent)
		}
		pass(100 * time.Millisecond)
		o.wantRequests("list prod", "watch prod from 2")
	})
}

func TestALostEventIsFound(t *testing.T) {
	reread := func(o *observed) {
		if _, err := o.Reread(o.t.Context(), configMaps, keyA); err != nil {
			o.t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		event   string
		find    func(*observed)
		version string
		lists   bool
	}{
		"by the list after ten watches":       {"MODIFIED", func(*observed) { pass(10 * watchFor) }, "2", true},
		"by a list on request":                {"MODIFIED", func(o *observed) { o.Relist(configMaps, "prod") }, "2", true},
		"by a get, which may only be ahead":   {"MODIFIED", reread, "2", false},
		"by a get that finds the object gone": {"DELETED", reread, "absent", false},
		"by a get that the watch has passed, which calls for a list": {"MODIFIED", func(o *observed) {
			o.server.send(`{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"2"}}}`)
			synctest.Wait()
			reread(o)
		}, "2", true},
	} {
		observe(t, name, func(o *observed) {
			o.start()
			o.server.set(faults{losesEvents: true})
			o.server.write(c.event, "prod/a")
			o.wantVersion("prod/a", "1")
			c.find(o)
			o.wantVersion("prod/a", c.version)
			o.wantChanges("a")
			if requests := o.server.takeRequests(); slices.Contains(requests, "list prod") != c.lists {
				o.t.Errorf("the requests are %q", requests)
			}
		})
	}
}

func TestAListThatFailsIsNeverTakenForAbsence(t *testing.T) {
	refusing := func(code int) faults { return faults{refusals: map[string]int{"list": code}} }
	for name, c := range map[string]struct {
		faults
		connected, connectionFault bool
		// pause is the longest between two tries.
		pause time.Duration
	}{
		"an error of the server":    {refusing(http.StatusInternalServerError), false, true, 5 * time.Second},
		"a refused login":           {refusing(http.StatusUnauthorized), false, true, 5 * time.Second},
		"a list that was cut short": {faults{cutsLists: true}, false, true, 5 * time.Second},
		"one API that is down":      {refusing(http.StatusServiceUnavailable), false, false, 5 * time.Second},
		"missing rights":            {refusing(http.StatusForbidden), true, false, watchFor / 4},
		"a kind that is not served": {refusing(http.StatusNotFound), true, false, watchFor / 4},
	} {
		observe(t, name, func(o *observed) {
			o.server.set(c.faults)
			o.wantVersion("prod/a", "error")
			o.wantChanges("a")
			if state := o.State(); state.Connected != c.connected || (state.Err != nil) != c.connectionFault {
				o.t.Errorf("the state is %+v", state)
			}
			pass(time.Minute)
			o.server.takeRequests()
			pass(3 * c.pause)
			o.wantRequests("list prod", "list prod", "list prod")

			// Whoever got the error is told, even of an object that does not exist.
			o.server.write("DELETED", "prod/a")
			o.server.set(faults{})
			pass(c.pause)
			o.wantChanges("a")
			o.wantVersion("prod/a", "absent")
		})
	}
}

func TestWhichNamespacesAreWatched(t *testing.T) {
	leases := Type{GroupVersionKind: schema.GroupVersionKind{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, Plural: "leases", Namespaced: true}
	onlyNamespaces := faults{refusals: map[string]int{"list *": http.StatusForbidden}}
	for name, c := range map[string]struct {
		kind     Type
		expected int
		faults
		asked, watched string
	}{
		"up to four, one by one":       {configMaps, 4, faults{}, "a b c d a", "a b c d"},
		"the fifth starts one for all": {configMaps, 0, faults{}, "a b c d e f", "* a b c d"},
		"at once if many are expected": {configMaps, 5, faults{}, "a b", "*"},
		"not without the rights":       {configMaps, 5, onlyNamespaces, "a b", "a b"},
		"never for Leases":             {leases, 5, faults{}, "a b c d e", "a b c d e"},
	} {
		observe(t, name, func(o *observed) {
			o.server.set(c.faults)
			o.ExpectNamespaces(c.expected)
			for namespace := range strings.FieldsSeq(c.asked) {
				if _, err := o.Kept(o.t.Context(), c.kind, namespace); err != nil {
					o.t.Fatal(err)
				}
			}
			synctest.Wait()
			o.want("watches", o.server.openWatches(), strings.Fields(c.watched))
		})
	}
	observe(t, "one for all takes over once the rights are given", func(o *observed) {
		o.server.set(onlyNamespaces)
		o.ExpectNamespaces(5)
		o.wantVersion("prod/a", "1")
		o.server.set(faults{})
		pass(time.Second)
		o.want("watches", o.server.openWatches(), []string{"*"})
		o.server.write("MODIFIED", "prod/a")
		o.wantVersion("prod/a", "2")
	})
}
