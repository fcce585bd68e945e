package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

var (
	configMaps = Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Plural: "configmaps", Namespaced: true}
	keyA       = configMaps.Key("prod", "a")
)

func versionOfA(version string) *Object {
	return &Object{Key: keyA, ResourceVersion: version, JSON: fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, version)}
}

// A storeStep changes a store, and reports whether subscribers must be told.
type storeStep func(*store) bool

func event(kind watch.EventType, version string, keep bool) storeStep {
	return func(s *store) bool { return s.apply(kind, versionOfA(version), keep) }
}

func modified(version string) storeStep { return event(watch.Modified, version, true) }
func deleted(version string) storeStep  { return event(watch.Deleted, version, true) }
func bookmark(version string) storeStep { return event(watch.Bookmark, version, true) }

// reply is the server's answer to a write or a get.
func reply(version string) storeStep {
	return func(s *store) bool { return s.putAhead(versionOfA(version)) }
}

// listed is a list at a position, which began some time ago. An empty version means that it lacks the object.
func listed(position, version string, ago time.Duration) storeStep {
	return func(s *store) bool {
		fresh := newStore()
		if fresh.position = position; version != "" {
			fresh.put(versionOfA(version), true)
		}
		return slices.Contains(s.replace(fresh, time.Now().Add(-ago)), keyA)
	}
}

func TestStore(t *testing.T) {
	const absent, uncached = "absent", "exists, but is not cached"
	for name, c := range map[string]struct {
		steps []storeStep
		want  string
		// told is the result of the last step.
		told bool
	}{
		"an event is news":                         {[]storeStep{modified("1"), modified("2")}, "2", true},
		"a bookmark is none":                       {[]storeStep{modified("1"), bookmark("2")}, "1", false},
		"a deletion":                               {[]storeStep{modified("1"), deleted("2")}, absent, true},
		"an object that nobody wants":              {[]storeStep{event(watch.Added, "1", false)}, uncached, false},
		"and its deletion":                         {[]storeStep{event(watch.Added, "1", false), event(watch.Deleted, "2", false)}, absent, false},
		"an object that loses its marks":           {[]storeStep{modified("1"), event(watch.Modified, "2", false)}, uncached, true},
		"a reply ahead of the watch":               {[]storeStep{modified("9"), reply("10")}, "10", true},
		"an older event does not undo it":          {[]storeStep{reply("3"), modified("2")}, "3", false},
		"nor does an older deletion":               {[]storeStep{reply("3"), deleted("2")}, "3", false},
		"its own event is no news":                 {[]storeStep{reply("3"), modified("3")}, "3", false},
		"a later deletion counts":                  {[]storeStep{reply("3"), deleted("4")}, absent, true},
		"a late reply does not undo an event":      {[]storeStep{modified("3"), reply("2")}, "3", false},
		"nor bring a deleted object back":          {[]storeStep{modified("1"), deleted("3"), reply("2")}, absent, false},
		"a reply fills in an object newly wanted":  {[]storeStep{event(watch.Added, "1", false), bookmark("5"), reply("1")}, "1", true},
		"versions without an order count as newer": {[]storeStep{modified("z"), reply("a")}, "a", true},
		"a list brings an object":                  {[]storeStep{listed("5", "1", 0)}, "1", true},
		"a list with nothing new":                  {[]storeStep{modified("1"), listed("5", "1", 0)}, "1", false},
		"a list shows a lost change":               {[]storeStep{modified("1"), listed("5", "2", 0)}, "2", true},
		"a list shows a lost deletion":             {[]storeStep{modified("1"), listed("5", "", 0)}, absent, true},
		"a reply during a list outlives it":        {[]storeStep{reply("6"), listed("5", "1", time.Hour)}, "6", false},
		"and the events that follow that list":     {[]storeStep{reply("7"), listed("5", "", time.Hour), modified("6")}, "7", false},
		"unless the list is newer":                 {[]storeStep{reply("4"), listed("5", "", time.Hour)}, absent, true},
		"a restore from a backup lowers versions":  {[]storeStep{reply("6"), listed("5", "1", 0)}, "1", true},
	} {
		s, told := newStore(), false
		for _, step := range c.steps {
			told = step(&s)
		}
		got := absent
		if object, exists := s.lookUp(keyA); object != nil {
			got = object.ResourceVersion
		} else if exists {
			got = uncached
		}
		if got != c.want || told != c.told {
			t.Errorf("%s: got %q and told %t, want %q and %t", name, got, told, c.want, c.told)
		}
	}
}

func TestAFreshListKeepsNoSecondCopyOfWhatIsUnchanged(t *testing.T) {
	for item, reused := range map[string]bool{`{"metadata":{},"data":{}}`: true, `{"metadata":{},"data":{"new":"default"}}`: false} {
		watched := &Object{Key: keyA, ResourceVersion: "1", JSON: []byte(`{"kind":"ConfigMap","apiVersion":"v1","metadata":{},"data":{}}` + "\n")}
		s, fresh := newStore(), newStore()
		s.put(watched, true)
		fresh.put(&Object{Key: keyA, ResourceVersion: "1", JSON: []byte(item)}, true)
		s.replace(fresh, time.Now())
		if got, _ := s.lookUp(keyA); (got == watched) != reused {
			t.Errorf("after listing %s the store has %s", item, got.JSON)
		}
	}
}
