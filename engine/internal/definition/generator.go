package definition

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsole/reconsole/internal/manifest"
)

// params are one app's template parameters: nested for Go templates, and
// otherwise strings under dotted keys.
type params = map[string]any

type generator struct {
	List     *listGenerator        `json:"list"`
	Git      *gitGenerator         `json:"git"`
	Clusters *clustersGenerator    `json:"clusters"`
	Matrix   *matrixGenerator      `json:"matrix"`
	Selector *metav1.LabelSelector `json:"selector"`
}

type listGenerator struct {
	Elements     []params       `json:"elements"`
	ElementsYAML string         `json:"elementsYaml"`
	Template     map[string]any `json:"template"`
}

type clustersGenerator struct {
	Selector *metav1.LabelSelector `json:"selector"`
	Values   map[string]string     `json:"values"`
	FlatList bool                  `json:"flatList"`
	Template map[string]any        `json:"template"`
}

type matrixGenerator struct {
	Generators []json.RawMessage `json:"generators"`
	Template   map[string]any    `json:"template"`
}

func (g generator) template() map[string]any {
	switch {
	case g.List != nil:
		return g.List.Template
	case g.Git != nil:
		return g.Git.Template
	case g.Clusters != nil:
		return g.Clusters.Template
	}
	return g.Matrix.Template
}

func (r *reader) generator(field string, data []byte) (generator, error) {
	const remedy = "Each entry is one generator: list, git, clusters or matrix."
	var g generator
	var entry map[string]json.RawMessage
	if err := r.decode(field, data, &entry); err != nil {
		return g, err
	}
	delete(entry, "selector")
	kinds := slices.Sorted(maps.Keys(entry))
	if len(kinds) != 1 {
		return g, r.fail(field, remedy, "found %d generators in one entry: %s", len(kinds), strings.Join(kinds, ", "))
	}
	if !slices.Contains([]string{"list", "git", "clusters", "matrix"}, kinds[0]) {
		return g, r.fail(field, remedy, "the %s generator is not supported", kinds[0])
	}
	switch err := r.decode(field, data, &g); {
	case err != nil:
		return g, err
	case g.List == nil && g.Git == nil && g.Clusters == nil && g.Matrix == nil:
		return g, r.fail(field, "Write "+kinds[0]+": {} for one without options.", "the %s generator is empty", kinds[0])
	case g.Matrix != nil && len(g.Matrix.Generators) != 2:
		return g, r.fail(field+".matrix", "Nest a matrix to combine more.", "a matrix takes exactly two generators, not %d", len(g.Matrix.Generators))
	case g.Git != nil && (len(g.Git.Directories) == 0) == (len(g.Git.Files) == 0):
		return g, r.fail(field+".git", "Give one of the two.", "it needs either directories or files%s", r.misspellings())
	case g.Git != nil:
		r.unhonoured(map[string]json.RawMessage{field + ".git.requeueAfterSeconds": g.Git.RequeueAfterSeconds})
	}
	return g, nil
}

// generation is one run of a Set's generators.
type generation struct {
	reader
	set       *Set
	from      Generators
	templates *templates
	// strict fails on any parameter that is missing.
	strict *templates
}

// generate runs one generator. Inside a matrix, outer holds the parameters so far.
func (run *generation) generate(ctx context.Context, field string, g generator, outer params) (all []params, err error) {
	switch {
	case g.List != nil:
		all, err = run.list(field+".list", g.List)
	case g.Git != nil:
		all, err = run.git(ctx, field+".git", g.Git, outer)
	case g.Clusters != nil:
		all, err = run.clusters(field+".clusters", g.Clusters, outer)
	default:
		all, err = run.matrix(ctx, field+".matrix", g.Matrix, outer)
	}
	if err != nil {
		return nil, err
	}
	selects, err := run.selector(field, g.Selector)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(values params) bool { return !selects(flatten(values)) }), ctx.Err()
}

// selector builds a matcher that takes any text as a value. A Kubernetes label selector would refuse a URL or a path.
func (run *generation) selector(field string, selector *metav1.LabelSelector) (func(labels.Set) bool, error) {
	terms := termsOf(selector)
	for _, term := range terms {
		if !slices.Contains([]string{"In", "NotIn", "Exists", "DoesNotExist"}, string(term.Operator)) {
			return nil, run.fail(field+".selector", "Use In, NotIn, Exists or DoesNotExist.", "%q is no operator", term.Operator)
		}
	}
	return func(set labels.Set) bool {
		return !slices.ContainsFunc(terms, func(term metav1.LabelSelectorRequirement) bool {
			value, holds := set[term.Key]
			if term.Operator == metav1.LabelSelectorOpIn || term.Operator == metav1.LabelSelectorOpNotIn {
				holds = holds && slices.Contains(term.Values, value)
			}
			return holds == (term.Operator == metav1.LabelSelectorOpNotIn || term.Operator == metav1.LabelSelectorOpDoesNotExist)
		})
	}, nil
}

func (run *generation) list(field string, list *listGenerator) ([]params, error) {
	more, err := readParams(field+".elementsYaml", []byte(list.ElementsYAML))
	if err != nil {
		return nil, run.wrap(field+".elementsYaml", err)
	}
	var all []params
	for _, element := range slices.Concat(list.Elements, more) {
		all = append(all, run.templates.shape(element))
	}
	return all, nil
}

func termsOf(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	terms := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	return terms
}

// readParams reads a map, or a list of maps.
func readParams(name string, data []byte) ([]params, error) {
	documents, err := manifest.Parse(name, data)
	var all []params
	for _, document := range documents {
		items, isList := document.Value.([]any)
		if !isList {
			items = []any{document.Value}
		}
		for _, item := range items {
			values, isMap := item.(map[string]any)
			if !isMap {
				return nil, place{file: name, line: document.Line}.fail("", "Write the parameters as keys and values.", "expected a map, or a list of maps")
			}
			all = append(all, values)
		}
	}
	return all, err
}

func (run *generation) clusters(field string, g *clustersGenerator, outer params) ([]params, error) {
	selects, err := run.selector(field, g.Selector)
	if err != nil {
		return nil, err
	}
	const secretType = argoPrefix + "secret-type"
	terms := termsOf(g.Selector)
	for _, term := range terms {
		// Refuse it. Without the labels, the set could deploy to a cluster that the selector is meant to leave out, or
		// to none.
		if term.Key != secretType {
			return nil, run.fail(field+".selector", "Name the clusters in a list generator.", "kubeconfig contexts have no label %s to select on", term.Key)
		}
	}
	var all []params
	for _, cluster := range run.from.Clusters {
		set := labels.Set{secretType: "cluster"}
		if cluster.Local {
			cluster.Name, cluster.Server, set = inClusterName, InClusterServer, labels.Set{}
		}
		// As in Argo CD, any selector leaves the local cluster out.
		if !selects(set) || (cluster.Local && len(terms) > 0) {
			continue
		}
		values := run.templates.shape(params{
			"name": cluster.Name, "nameNormalized": normalize(cluster.Name), "server": cluster.Server, "project": "",
			"metadata": params{"labels": map[string]string(set), "annotations": map[string]string{}},
		})
		if values, err = run.withValues(field, values, g.Values, outer); err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	if g.FlatList {
		return []params{{"clusters": all}}, nil
	}
	return all, nil
}

// withValues adds a generator's values, which are templates over its other parameters.
func (run *generation) withValues(field string, own params, values map[string]string, outer params) (params, error) {
	if len(values) == 0 {
		return own, nil
	}
	filled, outer := params{}, copyParams(outer)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var err error
		if filled[key], err = run.fillValue(values[key], own, outer); err != nil {
			return nil, run.fail(field+".values", templateRemedy, "%v", err)
		}
	}
	return combine(run.templates.shape(params{"values": filled}), own), nil
}

// fillValue fills in one value. As in Argo CD, the parameters of a matrix's first generator win. In the default style
// that is decided for each tag. In a Go template they win only if they are enough for the whole value.
func (run *generation) fillValue(value string, own, outer params) (string, error) {
	if !run.templates.goStyle {
		return run.templates.text(value, combine(outer, own))
	}
	if len(outer) > 0 {
		if text, err := run.strict.text(value, outer); err == nil {
			return text, nil
		}
	}
	return run.templates.text(value, combine(own, outer))
}

// copyParams makes a deep copy. The apps of a matrix share parameters, and functions such as set, merge and sortAlpha
// change their arguments.
func copyParams(values params) params {
	copied := make(params, len(values))
	for key, value := range values {
		copied[key] = copyParam(value)
	}
	return copied
}

func copyParam(value any) any {
	switch value := value.(type) {
	case params:
		return copyParams(value)
	case []params:
		items := make([]params, len(value))
		for i, item := range value {
			items[i] = copyParams(item)
		}
		return items
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = copyParam(item)
		}
		return items
	case []string:
		return slices.Clone(value)
	}
	return value
}

// combine merges parameters deeply; the first wins.
func combine(first, second params) params {
	merged := maps.Clone(second)
	if merged == nil {
		merged = params{}
	}
	for key, value := range first {
		above, isMap := value.(params)
		if below, bothMaps := merged[key].(params); isMap && bothMaps {
			value = combine(above, below)
		}
		merged[key] = value
	}
	return merged
}

func (run *generation) matrix(ctx context.Context, field string, matrix *matrixGenerator, outer params) ([]params, error) {
	firsts, err := run.child(ctx, field+".generators[0]", matrix.Generators[0], outer)
	if err != nil {
		return nil, err
	}
	var all []params
	for _, first := range firsts {
		seconds, err := run.child(ctx, field+".generators[1]", matrix.Generators[1], combine(outer, first))
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			if key := run.clash(first, second); key != "" {
				return nil, run.fail(field, "Rename it in one of them; for two git generators, set pathParamPrefix.", "both generators set the parameter %s", key)
			}
			all = append(all, combine(first, second))
		}
		if len(all) > maxGenerated {
			return nil, run.fail(field, "Narrow the generators, or split the set.", "it yields more than %d apps", maxGenerated)
		}
	}
	return all, nil
}

func (run *generation) clash(first, second params) string {
	if run.set.spec.GoTemplate {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(first)) {
		if other, both := second[key]; both && fmt.Sprint(other) != fmt.Sprint(first[key]) {
			return key
		}
	}
	return ""
}

// child runs one generator of a matrix, with the parameters so far filled in.
func (run *generation) child(ctx context.Context, field string, data []byte, outer params) ([]params, error) {
	if len(outer) > 0 {
		var err error
		if data, err = run.fillGenerator(data, copyParams(outer)); err != nil {
			return nil, run.fail(field, templateRemedy, "%v", err)
		}
	}
	g, err := run.generator(field, data)
	if err != nil {
		return nil, err
	}
	return run.generate(ctx, field, g, outer)
}

// fillGenerator fills the parameters so far into a generator. It skips the parts that may also use parameters of that
// generator itself.
func (run *generation) fillGenerator(data []byte, outer params) ([]byte, error) {
	var entry map[string]map[string]any
	if err := unmarshal(data, &entry); err != nil {
		return nil, err
	}
	for _, options := range entry {
		for key, value := range options {
			if key == "values" || key == "generators" || key == "template" {
				continue
			}
			var err error
			if options[key], err = run.templates.fill(value, outer); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(entry)
}
