package cluster

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAKindWithTwoResourcesIsServedByTheOneThatCanBeListed(t *testing.T) {
	stored := metav1.APIResource{Name: "templates", Kind: "Template", Verbs: []string{"create", "list", "patch", "watch"}}
	processed := metav1.APIResource{Name: "processedtemplates", Kind: "Template", Verbs: []string{"create"}}
	alone := metav1.APIResource{Name: "reviews", Kind: "Review", Verbs: []string{"create"}}
	gv := schema.GroupVersion{Group: "template.openshift.io", Version: "v1"}
	for _, resources := range [][]metav1.APIResource{{processed, stored, alone}, {alone, stored, processed}} {
		table := &kindTable{byVersion: map[schema.GroupVersionKind]Type{}, preferred: map[schema.GroupKind]Type{}, byName: map[string]Type{}}
		table.add(gv, resources)
		exact, _ := table.find(gv.WithKind("Template"))
		preferred, _ := table.find(schema.GroupVersionKind{Group: gv.Group, Kind: "Template"})
		review, _ := table.find(gv.WithKind("Review"))
		if exact.Plural != "templates" || preferred != exact || table.byName["template"] != exact || review.Plural != "reviews" {
			t.Errorf("got %+v, %+v, %+v and %+v", exact, preferred, table.byName["template"], review)
		}
	}
}

func TestAKindThatCannotBeListed(t *testing.T) {
	observe(t, "is no fault of the connection", func(o *observed) {
		o.server.set(faults{refusals: map[string]int{"list": http.StatusMethodNotAllowed}})
		if _, err := o.Kept(o.t.Context(), nodeType, ""); err == nil || o.State().Err != nil || !o.State().Connected {
			o.t.Errorf("got %v, and the state %+v", err, o.State())
		}
	})
}
