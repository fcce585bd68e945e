package compare

import (
	"errors"
	"reflect"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

func manifestWith(options definition.Options) *desired.Manifest {
	return &desired.Manifest{Object: &sources.Object{}, Options: options}
}

func TestConclude(t *testing.T) {
	immutable, invalid := &fault.Error{Cause: fault.Immutable}, &fault.Error{Cause: fault.Validation}
	for name, c := range map[string]struct {
		fate            diff.Fate
		problem         *fault.Error
		force, recreate bool
		want            api.Change
	}{
		"an added field is in sync":            {diff.Stay, nil, false, false, api.None},
		"so is an ignored one":                 {diff.Ignored, nil, false, false, api.None},
		"a conflict is not":                    {diff.Conflict, nil, false, false, api.Update},
		"an immutable field is a problem":      {diff.Change, immutable, false, false, api.Update},
		"Force recreates the object for it":    {diff.Change, immutable, true, true, api.Update},
		"but not for another refusal":          {diff.Change, invalid, true, false, api.Update},
		"nor for a change that can be applied": {diff.Change, nil, true, false, api.Update},
	} {
		t.Run(name, func(t *testing.T) {
			got := Finding{Problem: c.problem, Diff: diff.Result{Fields: []diff.Field{{Fate: c.fate}}}}.conclude(manifestWith(definition.Options{Force: c.force}))
			if got.Action != c.want || got.Recreate != c.recreate || (got.Problem != nil) != (c.problem != nil && !c.recreate) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAKindThatIsNotServed(t *testing.T) {
	plain, skipping, otherVersion := manifestWith(definition.Options{}), manifestWith(definition.Options{SkipDryRun: true}), &cluster.Type{}
	without, withCRD := &desired.State{}, &desired.State{CRDs: map[schema.GroupKind]cluster.Key{{}: {}}}
	for name, c := range map[string]struct {
		state    *desired.State
		manifest *desired.Manifest
		served   *cluster.Type
		action   api.Change
		health   health.Status
		problem  bool
	}{
		"is a problem":                           {without, plain, nil, api.Create, health.Missing, true},
		"unless the app brings its CRD":          {withCRD, plain, nil, api.Create, health.Missing, false},
		"or the dry run may be skipped":          {without, skipping, nil, api.Create, health.Missing, false},
		"may exist in another version":           {without, skipping, otherVersion, api.ChangeUnknown, health.Unknown, true},
		"waits for the app's CRD to add its own": {withCRD, plain, otherVersion, api.ChangeUnknown, health.Unknown, false},
		"is forgotten if the source lacks it":    {without, nil, nil, api.None, health.Missing, false},
		"but not while the source is unread":     {nil, nil, nil, api.ChangeUnknown, health.Missing, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := ofUnknownKind(c.state, &Result{Manifest: c.manifest}, &cluster.UnknownKindError{Served: c.served})
			if r.Action != c.action || r.Health.Status != c.health || (r.Problem != nil) != c.problem || r.Gone() != (c.action == api.None) {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestOnlyAStatusUpdateLeavesTheContentDigestAlone(t *testing.T) {
	const before = "{metadata: {resourceVersion: '1', managedFields: []}, spec: 1, status: 1}"
	for name, c := range map[string]struct {
		after           string
		hasStatus, same bool
	}{
		"a status update":                 {"{metadata: {resourceVersion: '2', managedFields: [{subresource: status}]}, spec: 1, status: 2}", true, true},
		"a status that is no subresource": {"{metadata: {managedFields: []}, spec: 1, status: 2}", false, false},
		"a new spec":                      {"{metadata: {managedFields: []}, spec: 2, status: 1}", true, false},
		"a new owner":                     {"{metadata: {managedFields: [{manager: kubectl}]}, spec: 1, status: 1}", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			served, after := cluster.Type{HasStatus: c.hasStatus}, kubetest.Content(t, c.after)
			if same := contentDigest(kubetest.Content(t, before), served) == contentDigest(after, served); same != c.same {
				t.Errorf("same is %t", same)
			}
			kubetest.WantYAML(t, after, c.after)
		})
	}
}

func TestARefusalNamesItsField(t *testing.T) {
	err := apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{field.Required(field.NewPath("spec", "ports").Index(1).Key("a.b"), "")})
	if got := refusedField(err); !reflect.DeepEqual(got, []any{"spec", "ports", 1, "a.b"}) {
		t.Errorf("got %v", got)
	}
}

func TestAwaitsSibling(t *testing.T) {
	d := &desired.State{ByKey: map[cluster.Key]*desired.Manifest{{Name: "web"}: nil}}
	for message, want := range map[string]bool{
		`serviceaccount "web" not found`:           true,
		`no PriorityClass with name web was found`: true,
		`serviceaccount "other" not found`:         false,
		`calling webhook: service "web" not found`: false,
	} {
		if awaitsSibling(d, errors.New(message)) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
