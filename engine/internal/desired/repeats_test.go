package desired

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources"
)

func TestLastOfEach(t *testing.T) {
	object := func(file, apiVersion, namespace, name, annotations string) *sources.Object {
		return &sources.Object{File: file, APIVersion: apiVersion, Kind: "Job", Namespace: namespace, Name: name, JSON: []byte(`{"metadata":{"annotations":{` + annotations + `}}}`)}
	}
	const hook = `"helm.sh/hook":"pre-install"`
	first := object("first", "batch/v1", "", "a", "")
	for name, c := range map[string]struct {
		objects []*sources.Object
		want    string
	}{
		"a repeat":                     {[]*sources.Object{first, object("other", "batch/v1", "", "b", ""), object("last", "batch/v2", "", "a", "")}, "other last"},
		"in the app's own namespace":   {[]*sources.Object{first, object("last", "batch/v1", "prod", "a", "")}, "last"},
		"another namespace, and group": {[]*sources.Object{first, object("dev", "batch/v1", "dev", "a", ""), object("custom", "example.com/v1", "", "a", "")}, "first dev custom"},
		"hooks":                        {[]*sources.Object{object("before", "batch/v1", "", "a", hook), first, object("after", "batch/v1", "", "a", hook)}, "before first after"},
		"generated names":              {[]*sources.Object{object("one", "batch/v1", "", "", ""), object("two", "batch/v1", "", "", "")}, "one two"},
	} {
		kept, warnings := LastOfEach(c.objects, "prod")
		var files []string
		for _, object := range kept {
			files = append(files, object.File)
		}
		if got := strings.Join(files, " "); got != c.want || len(warnings) != len(c.objects)-len(kept) {
			t.Errorf("%s: kept %q, with the warnings %q", name, got, warnings)
		}
	}
}
