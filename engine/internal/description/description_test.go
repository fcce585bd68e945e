package description

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

func TestADescriberGetsNoSecret(t *testing.T) {
	// kubectl cuts an annotation at 140 characters, which would leave a part of this.
	long := "hush-" + strings.Repeat("x", 200)
	for kind, c := range map[string]struct{ object, kept string }{
		"Secret":    {`metadata: {annotations: {kapp.k14s.io/original: hush}}, type: Opaque, data: {k: aHVzaA==}`, `"k":"KioqKg=="`},
		"ConfigMap": {`metadata: {annotations: {note: ` + long + `}}, data: {url: "db://` + long + `", tier: gold}`, `"tier":"gold"`},
	} {
		f := &filter{key: cluster.Key{Kind: kind, Name: "a"}, secrets: mask.TextsOf([]string{long}).Stencil()}
		masked, err := f.masked([]byte(kubetest.JSON(t, kubetest.Content(t, "{kind: "+kind+", "+c.object+"}"))))
		if got := string(masked); err != nil || strings.Contains(got, "hush") || strings.Contains(got, "aHVzaA") || !strings.Contains(got, c.kept) {
			t.Errorf("a %s becomes %s, %v", kind, got, err)
		}
	}
}

func TestEventsAreMaskedAndNeverFalselyNone(t *testing.T) {
	secrets := mask.TextsOf([]string{"postgres"})
	if got := finish("Name: postgres\nEvents:\n  bad password postgres\n", secrets, nil); got != "Name: postgres\nEvents:\n  bad password ********\n" {
		t.Errorf("got %q", got)
	}
	got := finish("Name: a\nEvents:  <none>\n", nil, map[string]string{"events": "forbidden"})
	if want := "Name: a\nEvents:  <unknown>\n\nLeft out, since it could not be read:\n  events: forbidden\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheResourceOfARequest(t *testing.T) {
	for path, want := range map[string]string{
		"/api/v1/namespaces/shop/events": "events", "/api/v1/events": "events", "/api/v1/namespaces/shop": "namespaces",
		"/k8s/c-1/apis/apps/v1/namespaces/shop/replicasets": "replicasets", "/apis/storage.k8s.io/v1/csinodes/a": "csinodes",
	} {
		if got := resourceOf(path); got != want {
			t.Errorf("%s gives %s", path, got)
		}
	}
}
