package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/internal/fault"
)

// verdict is what the observe and diff phases found for one object. It is never changed once stored.
type verdict struct {
	key ObjectID
	// manifest is nil for an object that the app only remembers.
	manifest *manifest
	served   cluster.Type
	live     *cluster.Object
	// content is live's, and is kept only while the object is being compared.
	content map[string]any
	health  health.Result
	// workloadProblem is a controller's failure to create Pods, which no sync of ours can mend.
	workloadProblem *Problem
	// lacksPods marks a workload whose controller should have made a Pod that it has not.
	lacksPods bool

	inputs inputs
	finding
	// owner is the other app that holds the object; only a person may take it.
	owner string
	// caveats say what another controller makes of a fate.
	caveats map[diff.Fate]string
	removal
}

// finding is the diff's part of a verdict, which holds for as long as its inputs do.
type finding struct {
	action  Change
	method  Method
	result  diff.Result
	problem *Problem
	note    string
	// recreate says that an immutable field differs, and the source allows deleting the object.
	recreate bool
}

type inputs struct {
	source  [sha256.Size]byte
	content [sha256.Size]byte
	// rules is the first of the compiled rules, which are replaced together.
	rules                 *ignore.Compiled
	autoscaler            string
	autoscalersUnknown    bool
	webhooks, mayRecreate bool
	creating, replaced    bool
}

func (v *verdict) has(fate diff.Fate) bool {
	return slices.ContainsFunc(v.result.Fields, func(field diff.Field) bool { return field.Fate == fate })
}

func (v *verdict) withFate(fate diff.Fate) []diff.Field {
	return slices.DeleteFunc(slices.Clone(v.result.Fields), func(field diff.Field) bool { return field.Fate != fate })
}

func (v *verdict) inSync() bool {
	return v.action == None && v.problem == nil && !v.result.OwnershipOnly && v.manifest != nil
}

func (v *verdict) fail(problem *Problem) *verdict {
	v.action, v.problem = ChangeUnknown, problem
	return v
}

// judge observes and diffs one object. previous spares the diff while its inputs are the same.
func (a *app) judge(ctx context.Context, b basis, key ObjectID, previous *verdict) *verdict {
	v := &verdict{key: key, health: health.Result{Status: health.Unknown}, finding: finding{method: Server}}
	if a.engine.options.LocalDiff {
		v.method = Local
	}
	if b.desired != nil {
		v.manifest = b.desired.byKey[key]
	}
	content, err := a.observe(ctx, v)
	switch {
	case isUnknownKind(err):
		return a.judgeUnknownKind(b, v, err)
	case err != nil:
		if previous != nil {
			// What differed a moment ago is still the best that can be shown.
			v.result = previous.result
		}
		return v.fail(diagnose.API(err, fault.Observe, key, v.served.Plural))
	case b.desired == nil:
		return v.fail(nil)
	case v.manifest == nil:
		return a.driver.judgeRemoval(ctx, b, v)
	}
	v.inputs = a.inputsOf(ctx, b, v, content)
	if previous != nil && previous.inputs == v.inputs && previous.problem == nil && previous.action != ChangeUnknown {
		v.finding = previous.finding
	} else {
		v.content = content
		v.finding = a.compare(ctx, b, v)
		v.content = nil
	}
	a.driver.review(ctx, b, v)
	return v
}

// observe is the observe phase: it fills in the live object and its health.
func (a *app) observe(ctx context.Context, v *verdict) (content map[string]any, err error) {
	kind := v.key.GroupKind().WithVersion("")
	if v.manifest != nil {
		kind = kindOf(v.manifest.Object)
	}
	if v.served, err = a.site.client.Type(ctx, kind); err != nil {
		return nil, err
	}
	if v.served.Key(cmp.Or(v.key.Namespace, a.id.Namespace), v.key.Name) != v.key {
		return nil, errors.New("its kind turned out to have another scope")
	}
	v.live, err = a.site.observer.Get(ctx, v.served, v.key)
	if apierrors.IsNotFound(err) {
		// Its CRD has gone, or has just come back.
		if _, gone := a.site.client.TypeSince(ctx, kind, time.Now().Add(-firstRetry)); gone != nil {
			return nil, gone
		}
		a.site.observer.Relist(v.served, v.key.Namespace)
		v.live, err = a.site.observer.Get(ctx, v.served, v.key)
	}
	switch {
	case err != nil:
		return nil, err
	case v.live == nil:
		v.health = health.Result{Status: health.Missing}
		return nil, nil
	}
	content = v.live.Content()
	v.health, v.workloadProblem = health.Of(content), failedCreate(v.key, content)
	v.lacksPods = health.LacksPods(content)
	return content, nil
}

func failedCreate(key ObjectID, live map[string]any) *Problem {
	found, _ := fields.Get(live, fields.Named("status", "conditions"))
	conditions, _ := found.([]any)
	for _, entry := range conditions {
		condition, _ := entry.(map[string]any)
		if message, _ := condition["message"].(string); condition["type"] == "ReplicaFailure" && condition["status"] == "True" {
			return diagnose.Message(message, key)
		}
	}
	return nil
}

func (a *app) judgeUnknownKind(b basis, v *verdict, err error) *verdict {
	v.health = health.Result{Status: health.Missing}
	var unknown *cluster.UnknownKindError
	errors.As(err, &unknown)
	if b.desired == nil {
		return v.fail(nil)
	}
	crd, defined := b.desired.crds[v.key.GroupKind()]
	switch {
	case v.manifest == nil:
		v.action, v.gone = None, true
	case defined && unknown.Served != nil:
		v.action, v.health.Status, v.note = ChangeUnknown, health.Unknown, "is compared once "+crd.String()+" serves this version"
	case defined:
		v.action, v.note = Create, "will be created after "+crd.String()
	case v.manifest.options.SkipDryRun && unknown.Served == nil:
		v.action, v.note = Create, "will be created once the cluster has its kind"
	default:
		v.fail(missingKind(v.manifest, unknown))
		if unknown.Served == nil {
			v.action = Create
		} else {
			v.health.Status = health.Unknown
		}
	}
	return v
}

func missingKind(m *manifest, unknown *cluster.UnknownKindError) *Problem {
	problem := fault.New(fault.Observe, fault.MissingCRD,
		fmt.Sprintf("Install the CustomResourceDefinition of %s, or correct the apiVersion and kind.", m.key.GroupKind()), "%v", unknown)
	if unknown.Served != nil {
		problem.Remedy = "Use apiVersion " + unknown.Served.APIVersion() + ", which the cluster serves."
	}
	problem.Object = m.key.String()
	return problem.At(m.File, m.Line)
}

func (a *app) inputsOf(ctx context.Context, b basis, v *verdict, live map[string]any) inputs {
	in := inputs{
		source:      sha256.Sum256(v.manifest.JSON),
		webhooks:    b.def.IncludeMutationWebhook || a.engine.options.IncludeMutationWebhook,
		mayRecreate: v.manifest.options.Force,
	}
	if len(b.rules) > 0 {
		in.rules = b.rules[0]
	}
	if live == nil {
		in.creating = b.creating
		return in
	}
	if fields.Has(live, fields.Named("spec", "replicas")) && v.key.Namespace != "" {
		name, err := a.site.autoscalerOf(ctx, v.key)
		in.autoscaler, in.autoscalersUnknown = cmp.Or(name, b.desired.scaled[v.key]), err != nil
	}
	in.replaced = v.live.Record == "" && b.record.Inventory[v.key].Digest == v.manifest.digest
	in.content = contentDigest(live, v.served)
	return in
}

// contentDigest covers all of a live object but what a status update changes.
func contentDigest(live map[string]any, served cluster.Type) [sha256.Size]byte {
	live = maps.Clone(live)
	if served.HasStatus {
		delete(live, "status")
	}
	metadata, _ := live["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "resourceVersion")
	if claims, ok := metadata["managedFields"].([]any); ok {
		metadata["managedFields"] = slices.DeleteFunc(slices.Clone(claims), func(entry any) bool {
			claim, _ := entry.(map[string]any)
			return claim["subresource"] == "status"
		})
	}
	live["metadata"] = metadata
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(live)
	return sha256.Sum256(encoded)
}
