package desired

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

func TestAFolderThatChangesItsTool(t *testing.T) {
	type tools = map[string]string
	for name, c := range map[string]struct {
		stored, now tools
		lost        string
		unrecorded  bool
	}{
		"the same":                        {stored: tools{"/a": byHelm}, now: tools{"/a": byHelm}},
		"plain files all along":           {now: tools{"/a": asPlainFiles}},
		"a record of an earlier release":  {now: tools{"/a": byKustomize}, unrecorded: true},
		"a kustomization is gone":         {stored: tools{"/a": byKustomize}, now: tools{"/a": asPlainFiles}, lost: "/a has lost its kustomization"},
		"and leaves a chart":              {stored: tools{"/a": byKustomize}, now: tools{"/a": byHelm}, lost: "/a has lost its kustomization"},
		"a Chart.yaml is gone":            {stored: tools{"/a": byHelm}, now: tools{"/a": asPlainFiles}, lost: "/a has lost its Chart.yaml"},
		"a chart gains a kustomization":   {stored: tools{"/a": byHelm}, now: tools{"/a": byKustomize}, unrecorded: true},
		"a subfolder is deleted":          {stored: tools{"/a/b": byKustomize}, now: tools{"/a": asPlainFiles}, unrecorded: true},
		"the source names its tool now":   {stored: tools{"/a": byKustomize}, unrecorded: true},
		"the first of two is always told": {stored: tools{"/b": byHelm, "/a": byKustomize}, now: tools{"/a": asPlainFiles, "/b": asPlainFiles}, lost: "/a has lost its kustomization"},
	} {
		d, stored := &State{Render: &Render{Rendered: &sources.Rendered{Tools: c.now}}}, &record.Record{Tools: c.stored}
		if lost, _, _ := strings.Cut(d.LostTool(stored), ","); lost != c.lost || d.ToolsUnrecorded(stored) != c.unrecorded {
			t.Errorf("%s: lost is %q, and unrecorded is %t", name, lost, d.ToolsUnrecorded(stored))
		}
	}
}
