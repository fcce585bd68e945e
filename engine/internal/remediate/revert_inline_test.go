package remediate

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestWhichValuesOfADefinitionMayFeedASecret(t *testing.T) {
	none, some := secretContents{known: true}, secretContents{known: true, texts: []string{"db://ada:hunter2@db"}}
	for _, c := range []struct {
		secrets         secretContents
		path, now, then string
		want            bool
	}{
		{some, ".spec.chart.spec.version", "2", "1", false},
		{some, ".spec.values.image.tag", "1.3", "1.1", false},
		{some, ".spec.values.word", "hunter2", "hunter1", true},
		{some, ".spec.values.word", "", "hunter1", true},
		{some, ".spec.source.helm.values", "a: 1\nb: x", "a: 3\nb: x", true},
		{some, ".data.values.yaml", "word: other", "word: hunter1", true},
		{none, ".spec.source.helm.values", "a: 1\nb: x", "a: 3\nb: x", false},
		{none, ".spec.values.adminPassword", "", "hunter1", true},
		{secretContents{}, ".spec.values.word", "a", "b", true},
	} {
		if got := c.secrets.mayFeed(api.ChangedField{Path: c.path, Before: &c.now, After: &c.then}); got != c.want {
			t.Errorf("%s from %q to %q, with the Secrets %v: got %t", c.path, c.now, c.then, c.secrets, got)
		}
	}
}
