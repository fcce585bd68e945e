package clustercache

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
)

func version(name string, number int, content string) *cluster.Object {
	return &cluster.Object{Key: cluster.Key{Kind: "ConfigMap", Name: name}, UID: name, ResourceVersion: fmt.Sprint(number), JSON: []byte(content)}
}

func TestWhichVersionsAreKept(t *testing.T) {
	before := version("a", 1, `{"metadata":{"resourceVersion":"1"},"data":{"k":"old"},"status":{"n":1}}`)
	edited := version("a", 2, `{"kind":"ConfigMap","metadata":{"resourceVersion":"2"},"data":{"k":"new"},"status":{"n":1}}`)
	for name, test := range map[string]struct {
		after *cluster.Object
		only  cluster.ListOptions
		want  int
	}{
		"an edit, once":                     {after: edited, want: 1},
		"a new label":                       {after: version("a", 2, `{"metadata":{"labels":{"a":"b"}},"data":{"k":"old"}}`), want: 1},
		"a new status":                      {after: version("a", 2, `{"kind":"ConfigMap","metadata":{"resourceVersion":"2"},"data":{"k":"old"},"status":{"n":2}}`)},
		"an edit without its values":        {after: edited, only: cluster.ListOptions{MetadataOnly: true}},
		"a deletion":                        {only: cluster.ListOptions{MetadataOnly: true}, want: 1},
		"an object that leaves a selection": {only: cluster.ListOptions{Labels: "a=b"}},
	} {
		c := &Cache{Versions: NewVersions(func() {})}
		for range 2 {
			c.noteVersions(cluster.ObserverOptions{Only: test.only})(before, test.after)
		}
		if all, _ := c.Versions.All(); len(all) != test.want {
			t.Errorf("%s: %d are kept, want %d", name, len(all), test.want)
		}
	}
}

func TestVersionsAreBounded(t *testing.T) {
	vs, later := NewVersions(func() {}), time.Now().Add(time.Hour)
	vs.add(&Version{Time: later, Before: version("quiet", 1, "{}")})
	for i := range 3 * versionsOfOne {
		vs.add(&Version{Time: later, Before: version("busy", i, "{}"), After: version("busy", i+1, "{}")})
	}
	if all, since := vs.All(); len(all) != versionsOfOne+1 || all[0].Before.Key.Name != "quiet" || since.Equal(later) {
		t.Errorf("a busy object leaves %d versions, from %s", len(all), all[0].Before.Key)
	}
	large := strings.Repeat("x", 1<<20)
	for i := range 30 {
		vs.add(&Version{Time: later, Before: version(fmt.Sprint(i), 1, large)})
	}
	if all, since := vs.All(); len(all) != versionBytes>>20 || len(vs.byKey) != len(all) || !since.Equal(later) {
		t.Errorf("%d versions of a megabyte are kept, complete since %s", len(all), since)
	}
}
