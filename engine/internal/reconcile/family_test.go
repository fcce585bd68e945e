package reconcile

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestAFamilyStaysWithinItsLimits(t *testing.T) {
	root, team := api.AppID{Namespace: "ops", Name: "root"}, api.AppID{Namespace: "ops", Name: "team"}
	var f family
	for _, step := range []struct {
		name             string
		brood            brood
		generation, size int
		want             string
	}{
		{"a first brood", brood{parent: root}, 1, 4000, ""},
		{"the same brood counts once", brood{parent: root}, 1, 4000, ""},
		{"a set counts beside the list", brood{parent: root, generated: true}, 1, 6000, ""},
		{"one more at any depth", brood{parent: team}, 2, 1, "the apps under ops/root would be over the limit of 10000"},
		{"a smaller brood makes room", brood{parent: root}, 1, 3999, ""},
		{"the refused brood took none", brood{parent: team}, maxGenerations, 1, ""},
		{"too deep", brood{parent: team}, maxGenerations + 1, 1, "child apps nest over the limit of 10 levels under ops/root"},
		{"no children at any depth", brood{parent: team}, maxGenerations + 1, 0, ""},
	} {
		err := f.admit(root, step.brood, step.generation, step.size)
		if (err == nil) != (step.want == "") || err != nil && !strings.Contains(err.Error(), step.want) {
			t.Errorf("%s: got %v, want %q", step.name, err, step.want)
		}
	}
}
