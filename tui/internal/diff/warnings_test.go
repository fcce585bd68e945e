package diff

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestAWarningIsShownOnAnObjectThatMatches(t *testing.T) {
	app := withFields()
	app.Resources[0].Warnings = []string{"would violate \x1b[2JPodSecurity"}
	var preview string
	for _, line := range Preview(app.Resources, nil, true, fixture.Now, 80) {
		preview += line.String()
	}
	for where, got := range map[string]string{"the pane": pane(app).text(), "a preview": preview, "a copy": Text(app.Resources, fixture.Now)} {
		if _, below, _ := strings.Cut(got, "settings"); !strings.Contains(below, "PodSecurity") || strings.Contains(got, "\x1b[2J") {
			t.Errorf("%s has:\n%s", where, got)
		}
	}
}
