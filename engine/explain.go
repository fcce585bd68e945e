package engine

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

var (
	fieldStep  = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)
	quotedName = regexp.MustCompile(`"([^"]+)" not found|with name (\S+) was found`)
)

// explain classifies the failure of a request about an object, without a Secret's values and with its place in the source.
func (a *app) explain(ctx context.Context, b basis, v *verdict, err error, phase fault.Phase) *Problem {
	problem := *diagnose.API(err, phase, v.key, v.served.Plural)
	if lacksNamespace(v.key, err) {
		problem = *missingNamespace(v.key.Namespace)
		problem.Object = v.key.String()
	}
	if v.key.Is("", "Secret") {
		var secrets []map[string]any
		if v.manifest != nil {
			secrets = append(secrets, v.manifest.content())
		}
		if v.live != nil {
			secrets = append(secrets, v.live.Content())
		}
		values := diff.SecretValues(secrets...)
		problem.Message, problem.Remedy = diagnose.Scrub(problem.Message, values), diagnose.Scrub(problem.Remedy, values)
	}
	if v.manifest == nil || problem.Phase == fault.Observe {
		return &problem
	}
	return a.locate(ctx, b, v.manifest, &problem, refusedField(err))
}

// refusedField is the location of the first field that a refusal names.
func refusedField(err error) []any {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil || len(status.Status().Details.Causes) == 0 {
		return nil
	}
	var location []any
	for _, match := range fieldStep.FindAllStringSubmatch(status.Status().Details.Causes[0].Field, -1) {
		if index, err := strconv.Atoi(match[1]); err == nil {
			location = append(location, index)
		} else {
			location = append(location, match[1]+match[2])
		}
	}
	return location
}

func (a *app) locate(ctx context.Context, b basis, m *manifest, problem *Problem, location []any) *Problem {
	var steps []sources.Step
	for _, step := range location {
		name, _ := step.(string)
		index, _ := step.(int)
		steps = append(steps, sources.Step{Field: name, Index: index})
	}
	if origin, err := a.engine.store.Locate(ctx, b.desired.fetched, m.Object, steps); err == nil && origin.File != "" {
		return problem.At(origin.File, origin.Line)
	}
	return problem.At(m.File, m.Line)
}

func refersTo(err error, resource string) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Details != nil && status.Status().Details.Kind == resource
}

func lacksNamespace(key ObjectID, err error) bool {
	return key.Namespace != "" && apierrors.IsNotFound(err) && refersTo(err, "namespaces")
}

func missingNamespace(name string) *Problem {
	return fault.New(fault.Apply, fault.Validation,
		"Create it, add it to the source, or set the sync option CreateNamespace=true.", "the namespace %s does not exist", name)
}

// awaitsSibling reports whether a dry run failed only for want of an object that the same sync creates, such as a Pod's ServiceAccount.
func awaitsSibling(d *desired, err error) bool {
	match := quotedName.FindStringSubmatch(err.Error())
	if match == nil || strings.Contains(err.Error(), "webhook") {
		return false
	}
	for key := range d.byKey {
		if key.Name == match[1]+match[2] {
			return true
		}
	}
	return false
}

// isMoved reports whether a write or dry run failed because the object has changed since it was read.
func isMoved(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}
