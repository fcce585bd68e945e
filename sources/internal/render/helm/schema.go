package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// validate checks the values against each chart's schema. Helm's own check
// would follow $ref to any URL or local file, and quote values in its errors.
func (rel *release) validate() error {
	if rel.Guessed() {
		// A stand-in fits no pattern.
		return nil
	}
	values, err := rel.effectiveValues()
	if err != nil {
		return err
	}
	return rel.validateChart(rel.chart, values, nil)
}

func (rel *release) effectiveValues() (map[string]any, error) {
	values, err := mergeValues(rel.layers)
	if err != nil {
		return nil, err
	}
	if values, err = util.CoalesceValues(rel.chart, values); err != nil {
		return nil, rel.failure("Check the values.", "%s", rel.redact(err))
	}
	return values, nil
}

func (rel *release) validateChart(c *chart.Chart, values map[string]any, prefix []string) error {
	if len(c.Schema) > 0 {
		schema, err := compileSchema(c.Schema)
		if _, external := errors.AsType[*jsonschema.LoadURLError](err); external {
			rel.Warn("the values of chart %s are not validated: its schema refers to other documents", c.Name())
		} else if err != nil {
			return rel.failure("Correct it, or set helm.skipSchemaValidation.", "the values.schema.json of %s is invalid: %v", c.Name(), err)
		} else if violation, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			return rel.explainViolation(violation, prefix)
		}
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			if err := rel.validateChart(sub, own, append(slices.Clip(prefix), sub.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func compileSchema(data []byte) (*jsonschema.Schema, error) {
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

func (rel *release) explainViolation(violation *jsonschema.ValidationError, prefix []string) error {
	for len(violation.Causes) > 0 {
		violation = slices.MinFunc(violation.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	key := slices.Concat(prefix, violation.InstanceLocation)
	reason := fmt.Sprintf("it fails the rule %q", strings.Join(violation.ErrorKind.KeywordPath(), "/"))
	// The library's other messages quote the value.
	switch rule := violation.ErrorKind.(type) {
	case *kind.Type, *kind.Required, *kind.AdditionalProperties, *kind.Enum:
		reason = rule.LocalizedString(message.NewPrinter(language.English))
	case *kind.Minimum:
		least, _ := rule.Want.Float64()
		reason = fmt.Sprint("it is below the minimum of ", least)
	case *kind.Maximum:
		most, _ := rule.Want.Float64()
		reason = fmt.Sprint("it is above the maximum of ", most)
	}
	err := toolkit.Failure("Correct the value, or set helm.skipSchemaValidation.", "value .%s does not meet the chart's schema: %s", strings.Join(key, "."), reason)
	path := manifest.Fields(key...)
	for i, name := range key {
		if index, notNumber := strconv.Atoi(name); notNumber == nil {
			path[i] = manifest.Step{Index: index}
		}
	}
	layers := rel.layers
	if defaults, unreadable := ReadValues(rel.Run, rel.home.Child(ValuesFile)); unreadable == nil {
		layers = slices.Concat([]Values{defaults}, layers)
	}
	for _, layer := range slices.Backward(layers) {
		if _, found := manifest.Get(layer.Content(), path); !found {
			continue
		}
		if len(layer.documents) == 0 {
			return err.At(layer.Name, 0)
		}
		return err.At(layer.Name, layer.documents[0].LineOf(path...))
	}
	return err
}
