package mask

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

var secret = cluster.Key{Kind: "Secret"}

func TestObject(t *testing.T) {
	for name, c := range map[string]struct {
		key           cluster.Key
		content, want string
	}{
		"values are hidden, and keys are not": {secret, "{type: Opaque, data: {a: eA==}, stringData: {b: x}}", "{type: Opaque, data: {a: '********'}, stringData: {b: '********'}}"},
		"a misspelt field is hidden too":      {secret, "{stringdata: {a: x}}", "{stringdata: {a: '********'}}"},
		"an empty map stays one":              {secret, "{data: {}}", "{data: {}}"},
		"a ConfigMap is shown":                {cluster.Key{Kind: "ConfigMap"}, "{data: {a: x}}", "{data: {a: x}}"},
		"kubectl's copy is hidden": {
			secret, "metadata: {name: a, annotations: {team: shop, kubectl.kubernetes.io/last-applied-configuration: x}}",
			"metadata: {name: a, annotations: {team: shop, kubectl.kubernetes.io/last-applied-configuration: '********'}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			content := kubetest.Content(t, c.content)
			Object(c.key, content)
			kubetest.WantYAML(t, content, c.want)
		})
	}
}

func TestPairShowsWhichValuesHaveChanged(t *testing.T) {
	before, after := kubetest.Content(t, "data: {same: a, changed: b}"), kubetest.Content(t, "data: {same: a, changed: c, new: d}")
	Pair(secret, before, after)
	kubetest.WantYAML(t, before, "data: {same: '********', changed: '********'}")
	kubetest.WantYAML(t, after, "data: {same: '********', changed: '++++++++', new: '++++++++'}")

	created := kubetest.Content(t, "data: {new: d}")
	Pair(secret, nil, created)
	kubetest.WantYAML(t, created, "data: {new: '++++++++'}")
}

func TestAnAbsentValueStaysAbsent(t *testing.T) {
	if got := Value(secret, fields.Named("data", "a"), nil, Live); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestAnAppsOwnSecretsAreScrubbed(t *testing.T) {
	texts := TextsOf(OwnValues([]map[string]any{
		{"data": map[string]any{"password": "aHVudGVyMjI="}},
		{"stringData": map[string]any{"token": "correct-horse\n", "user": "postgres", "port": "5432"}},
	}, []string{"postgres-0"}))
	if got, want := texts.Scrub("postgres:hunter22@db:5432 correct-horse aHVudGVyMjI="), "postgres:********@db:5432 ******** ********"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
