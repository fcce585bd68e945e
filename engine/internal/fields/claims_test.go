package fields

import (
	"slices"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	applier  = "{manager: ci, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:a: {}, f:b: {}}}"
	editorV1 = "{manager: edit, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:a: {}}}"
	editorV2 = "{manager: edit, operation: Update, apiVersion: v2, fieldsType: FieldsV1, fieldsV1: {f:c: {}}}"
	scaler   = "{manager: edit, operation: Update, apiVersion: v2, subresource: scale, fieldsType: FieldsV1, fieldsV1: {f:d: {}}}"
)

func parseClaims(t *testing.T, entries string) Claims {
	t.Helper()
	claims, err := ParseClaims(kubetest.Object(t, "metadata: {managedFields: ["+entries+"]}").JSON)
	kubetest.Must(t, err)
	return claims
}

func TestTheOwnersOfAField(t *testing.T) {
	claims := parseClaims(t, applier+", "+editorV1)
	for field, want := range map[string][]string{"a": {"ci", "edit"}, "b": {"ci"}, "c": nil} {
		var got []string
		for _, claim := range claims.On(Named(field)) {
			got = append(got, claim.Manager)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s belongs to %q, want %q", field, got, want)
		}
	}
}

func TestPatchesOfManagedFields(t *testing.T) {
	a := fieldpath.NewSet(Named("a"))
	everyone := func(*Claim) bool { return true }
	for name, c := range map[string]struct {
		entries string
		change  func(Claims) Claims
		want    string
	}{
		"a field is taken from the chosen managers only": {
			applier + ", " + editorV1, func(c Claims) Claims { return c.Without(a, (*Claim).Applied) },
			"{manager: ci, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:b: {}}}, " + editorV1,
		},
		"an entry without fields is left out": {editorV1 + ", " + editorV2, func(c Claims) Claims { return c.Without(a, everyone) }, editorV2},
		"no entries are one empty entry":      {editorV1, func(c Claims) Claims { return c.Without(a, everyone) }, "{}"},
		"one version joins a manager's updates, but not its subresources": {
			editorV1 + ", " + editorV2 + ", " + scaler, func(c Claims) Claims { return c.In("v2") },
			"{manager: edit, operation: Update, apiVersion: v2, fieldsType: FieldsV1, fieldsV1: {f:a: {}, f:c: {}}}, " + scaler,
		},
	} {
		t.Run(name, func(t *testing.T) {
			claims := parseClaims(t, c.entries)
			patch, err := c.change(claims).Patch("7")
			kubetest.Must(t, err)
			kubetest.WantYAML(t, patch, "metadata: {resourceVersion: '7', managedFields: ["+c.want+"]}")

			// The original claims must not have changed.
			patch, err = claims.Patch("7")
			kubetest.Must(t, err)
			kubetest.WantYAML(t, patch, "metadata: {resourceVersion: '7', managedFields: ["+c.entries+"]}")
		})
	}
}

func TestDamagedManagedFieldsAreAnError(t *testing.T) {
	for _, object := range []string{`[]`, `{"metadata": {"managedFields": 1}}`, `{"metadata": {"managedFields": [{"fieldsV1": {"f:a": 1}}]}}`} {
		if claims, err := ParseClaims([]byte(object)); err == nil {
			t.Errorf("%s gave %v", object, claims)
		}
	}
}
