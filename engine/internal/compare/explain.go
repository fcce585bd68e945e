package compare

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

var (
	fieldStep  = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)
	quotedName = regexp.MustCompile(`"([^"]+)" not found|with name (\S+) was found`)
)

// Explain classifies the failure of a request about an object. It adds the line in the source, and removes a Secret's values.
func (c *Comparer) Explain(ctx context.Context, in Inputs, r *Result, err error, phase fault.Phase) *fault.Error {
	problem := *diagnose.API(err, phase, r.Key, r.Type.Plural)
	if diagnose.LacksNamespace(r.Key, err) {
		problem = *diagnose.MissingNamespace(r.Key.Namespace)
		problem.Object = r.Key.String()
	}
	values := r.secretValues()
	problem.Message, problem.Remedy = text.Scrub(problem.Message, values), text.Scrub(problem.Remedy, values)
	if r.Manifest == nil || problem.Phase == fault.Observe {
		return &problem
	}
	return c.locate(ctx, in, r.Manifest, &problem, refusedField(err))
}

// secretValues are what the server's messages about the object must not show.
func (r *Result) secretValues() (values []string) {
	isSecret := r.Key.Is("", "Secret")
	if !isSecret && (r.Manifest == nil || r.Manifest.Secrecy == nil) {
		return nil
	}
	var versions []map[string]any
	if r.Manifest != nil {
		versions = append(versions, r.Manifest.Content())
	}
	if r.Live != nil {
		versions = append(versions, r.Live.Content())
	}
	if isSecret {
		values = diff.SecretValues(versions...)
	}
	for _, content := range versions {
		values = append(values, r.Stencil().Secrets(content)...)
	}
	return values
}

// warnings are the server's latest about the object, without a Secret's values.
func (c *Comparer) warnings(r *Result) (scrubbed []string) {
	for _, warning := range c.Cache.Warnings.Of(r.Key) {
		scrubbed = append(scrubbed, text.Scrub(warning, r.secretValues()))
	}
	return scrubbed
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

func (c *Comparer) locate(ctx context.Context, in Inputs, m *desired.Manifest, problem *fault.Error, location []any) *fault.Error {
	var steps []sources.Step
	for _, step := range location {
		name, _ := step.(string)
		index, _ := step.(int)
		steps = append(steps, sources.Step{Field: name, Index: index})
	}
	if origin, err := c.Sources.Locate(ctx, in.Desired.Fetched, m.Object, steps); err == nil && origin.File != "" {
		return problem.At(origin.File, origin.Line)
	}
	return problem.At(m.File, m.Line)
}

// awaitsSibling reports whether a dry run failed only for want of an object that the same sync creates, such as a Pod's ServiceAccount.
func awaitsSibling(d *desired.State, err error) bool {
	match := quotedName.FindStringSubmatch(err.Error())
	if match == nil || strings.Contains(err.Error(), "webhook") {
		return false
	}
	for key := range d.ByKey {
		if key.Name == match[1]+match[2] {
			return true
		}
	}
	return false
}

// MissingKind is the problem of a manifest whose kind the cluster does not serve.
func MissingKind(m *desired.Manifest, unknown *cluster.UnknownKindError) *fault.Error {
	problem := fault.New(fault.Observe, fault.MissingCRD,
		fmt.Sprintf("Install the CustomResourceDefinition of %s, or correct the apiVersion and kind.", m.Key.GroupKind()), "%v", unknown)
	if unknown.Served != nil {
		problem.Remedy = "Use apiVersion " + unknown.Served.APIVersion() + ", which the cluster serves."
	}
	problem.Object = m.Key.String()
	return problem.At(m.File, m.Line)
}
