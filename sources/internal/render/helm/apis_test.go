package helm

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichAPIGroupsAChartMayTestFor(t *testing.T) {
	served := []string{"apps/v1", "apps/v1/Deployment", "served.example/v1", "unnamed.example/v1"}
	for template, want := range map[string]string{
		`{{ .Capabilities.APIVersions.Has "absent.example/v1beta1/Kind" }}`:     "absent.example",
		`{{ .Capabilities.APIVersions.Has (printf "%s/v1" "served.example") }}`: "served.example",
		`{{ .Capabilities.APIVersions.Has "apps/v1" }} docs.example/vital`:      "apps",
		`{{ range .Capabilities.APIVersions }}{{ end }}`:                        "*",
	} {
		if got := strings.Join(namedGroups([][]byte{[]byte(template)}, served), " "); got != want {
			t.Errorf("%s names %q, want %q", template, got, want)
		}
	}
}

func TestAnAPIThatDoesNotAnswerIsPresentAndItsKindsAreUnknown(t *testing.T) {
	for template, refused := range map[string]bool{
		`Has "down.example/v1"`:              false,
		`url: /apis/down.example/v1/nodes`:   false,
		`Has "down.example/v1/Reading"`:      true,
		`Has (print "down.example/v1/" .it)`: true,
	} {
		apis, err := answeredAPIs([][]byte{[]byte(template)}, []string{"down.example/v1", "down.example/v1/*"})
		if (err != nil) != refused || (!refused && !slices.Equal(apis, []string{"down.example/v1"})) {
			t.Errorf("%s gets %q, %v", template, apis, err)
		}
	}
}

func FuzzNamedGroups(f *testing.F) {
	f.Add(`.APIVersions.Has "a.example/v1/Kind" down.example/v1/`)
	f.Add(".APIVersions")
	f.Fuzz(func(t *testing.T, template string) {
		texts, apis := [][]byte{[]byte(template)}, []string{"apps/v1", "down.example/v1/*"}
		for _, group := range namedGroups(texts, apis) {
			if group != everyGroup && !strings.Contains(template, group) {
				t.Errorf("%q is not in %q", group, template)
			}
		}
		if answered, _ := answeredAPIs(texts, apis); len(answered) > 1 {
			t.Errorf("a mark has reached the chart: %q", answered)
		}
	})
}
