// Package helm renders a chart with Helm's template engine, and merges its values in Argo CD's order.
//
// It must not install a release, run a plugin, or reach a server except through the Input's Fetch and Cluster.
package helm

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

const (
	// ChartFile marks a folder as a chart.
	ChartFile = "Chart.yaml"
	// ValuesFile holds a chart's default values.
	ValuesFile = "values.yaml"
	// DefaultRelease is the name that `helm template` gives a release that has none.
	DefaultRelease = "release-name"
)

// release is one chart with all that goes into rendering it.
type release struct {
	*toolkit.Run
	options   spec.Helm
	skipHooks bool
	// next is set if the chart is rendered as helm-controller would release it.
	next *spec.Release
	// upgrades asks for the hooks of an upgrade too.
	upgrades bool
	pretence pretence
	home     toolkit.Path
	layers   []Values
	// defaults, when set, have replaced the chart's values.yaml.
	defaults []Values
	chart    *chart.Chart
	// names gives the path in the source of each file of the chart and its subcharts.
	names map[*common.File]string
	// unresolved says why each missing dependency could not be loaded. That is an error only if the dependency
	// is enabled.
	unresolved map[string]error
	lookups    map[[4]string][]byte
	// lookupFailed keeps the error of a lookup, because the template engine turns errors into plain text.
	lookupFailed error
}

// Render renders the source's own chart, with the options and values of its app.
func Render(r *toolkit.Run) ([]*toolkit.Object, error) {
	rel, err := releaseOf(r)
	if err != nil {
		return nil, err
	}
	return rel.objects()
}

// Request asks for a chart that another tool has found, such as one in a kustomization's helmCharts.
type Request struct {
	// Chart is the chart's folder.
	Chart toolkit.Path
	// Options describe the release. Their values, values files and parameters are not read.
	Options spec.Helm
	// Values go from the lowest precedence to the highest.
	Values    []Values
	SkipHooks bool
}

// Template renders a chart on behalf of another tool.
func Template(r *toolkit.Run, request Request) ([]*toolkit.Object, error) {
	return request.release(r).objects()
}

func (request Request) release(r *toolkit.Run) *release {
	return &release{Run: r, home: request.Chart, options: request.Options, layers: request.Values, skipHooks: request.SkipHooks}
}

// releaseOf prepares the release of the source's own chart.
func releaseOf(r *toolkit.Run) (*release, error) {
	rel := &release{Run: r, options: toolkit.OrZero(r.Source.Helm), home: r.Dir, next: r.Release()}
	// Argo CD calls an app outside its own namespace NAMESPACE_NAME, and the release only NAME.
	app := path.Base(cmp.Or(r.App, DefaultRelease))
	if _, name, qualified := strings.Cut(app, "_"); qualified && toolkit.OrZero(r.Source.Fallback).ArgoCD {
		app = name
	}
	rel.options.ReleaseName = cmp.Or(rel.options.ReleaseName, app)
	rel.options.Namespace = cmp.Or(rel.options.Namespace, r.Namespace)
	// Only a target on the command line has these flags. An Application renders as in Argo CD, which knows no upgrades.
	rel.upgrades = r.Source.Fallback != nil && !r.Source.Fallback.ArgoCD && rel.next == nil
	if version := rel.options.Version; version != "" && version != "v3" && version != "v4" {
		r.Warn("helm.version %s is not honoured: charts are rendered by Helm 4", version)
	}
	if rel.options.PassCredentials {
		r.Warn("helm.passCredentials is not honoured: a credential goes only to its own host")
	}
	var err error
	rel.layers, err = rel.valuesLayers()
	return rel, err
}

// load reads the chart and works out which of its dependencies are enabled.
func (rel *release) load() error {
	rel.names, rel.unresolved, rel.lookups = map[*common.File]string{}, map[string]error{}, map[[4]string][]byte{}
	var err error
	if rel.chart, err = rel.loadChart(rel.home, 0); err != nil {
		return err
	}
	if rel.next != nil {
		if err := rel.repackage(); err != nil {
			return err
		}
	}
	if rel.chart.Metadata.Type == "library" {
		return rel.failure("Point the app at a chart that uses it.", "a library chart cannot be installed")
	}
	values, err := mergeValues(rel.layers)
	if err != nil {
		return err
	}
	if err := chartutil.ProcessDependencies(rel.chart, values); err != nil {
		return rel.failure("Check the dependencies' values.", "%s", rel.redact(err))
	}
	return rel.checkDependencies(rel.chart)
}

func (rel *release) failure(remedy, format string, args ...any) error {
	return toolkit.Failure(remedy, format, args...).At(rel.home.Child(ChartFile).String(), 0)
}

func (rel *release) objects() ([]*toolkit.Object, error) {
	if err := rel.load(); err != nil {
		return nil, err
	}
	if err := chartutil.ValidateReleaseName(rel.options.ReleaseName); err != nil {
		return nil, rel.failure("Give the app another name, or set helm.releaseName.", "release name %q: %v", rel.options.ReleaseName, err)
	}
	capabilities, err := rel.capabilities()
	if err != nil {
		return nil, err
	}
	if !rel.options.SkipSchemaValidation {
		if err := rel.validate(); err != nil {
			return nil, err
		}
	}
	crds, err := rel.crds()
	if err != nil {
		return nil, err
	}
	now := time.Now
	if rel.Trial.Later {
		now = later
	}
	objects, err := rel.templates(capabilities, now)
	if err != nil {
		return nil, err
	}
	// Render again at another time. An object that then differs holds something random or a date.
	second := *rel
	second.pretence.reversedMaps = true
	again, err := second.templates(capabilities, later)
	if err != nil {
		return nil, err
	}
	found := markUnstable(objects, again)
	if err := rel.studyHooks(objects, capabilities, found); err != nil {
		return nil, err
	}
	found.nameSharers()
	if err := rel.noteInputs(objects); err != nil {
		return nil, err
	}
	return rel.withCRDs(crds, objects), nil
}

func (rel *release) templates(capabilities *common.Capabilities, now func() time.Time) ([]*toolkit.Object, error) {
	top, err := rel.scope(capabilities)
	if err != nil {
		return nil, err
	}
	return rel.execute(top, now)
}

// scope is what the top chart's templates see as their dot.
func (rel *release) scope(capabilities *common.Capabilities) (common.Values, error) {
	values, err := mergeValues(rel.layers)
	if err != nil {
		return nil, err
	}
	next := toolkit.OrZero(rel.next)
	upgrade := rel.pretence.upgrade || next.Upgrade
	top, err := util.ToRenderValuesWithSchemaValidation(rel.chart, values, common.ReleaseOptions{
		Name: rel.options.ReleaseName, Namespace: cmp.Or(rel.options.Namespace, "default"),
		Revision: max(next.Number, 1), IsInstall: !upgrade, IsUpgrade: upgrade,
	}, capabilities, true)
	if err != nil {
		return nil, rel.failure("Check the values.", "%s", rel.redact(err))
	}
	return top, nil
}

func (rel *release) execute(top common.Values, now func() time.Time) ([]*toolkit.Object, error) {
	templates := map[string]*common.File{}
	eachChart(rel.chart, func(c *chart.Chart) {
		for _, file := range c.Templates {
			templates[path.Join(c.ChartFullPath(), file.Name)] = file
		}
	})
	outputs, err := toolkit.Evaluate(rel.Run, rel.home.Child(ChartFile), func(ctx context.Context) (map[string]string, error) {
		functions := loopFunctions(ctx)
		functions["lookup"], functions["now"] = rel.lookup, now
		addMapFunctions(functions, rel.pretence.reversedMaps)
		outputs, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, rel.chart, top)
		if err != nil {
			return nil, cmp.Or(rel.lookupFailed, rel.explain(err, templates))
		}
		return outputs, nil
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(outputs, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	endAsHelm(outputs)
	var objects []*toolkit.Object
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		found, err := rel.parseOutput(templates[name], outputs[name])
		if err != nil {
			return nil, toolkit.InOutput(err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func eachChart(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, dependency := range c.Dependencies() {
		eachChart(dependency, visit)
	}
}

// gluedSeparator matches a --- with the next document on the same line. A template gives that when `{{-`
// follows `---`, and Helm accepts it.
var gluedSeparator = regexp.MustCompile(`(?m)^---[ \t]*([^\s#])`)

// strayIndent is the space before a document's first line, which Helm trims.
var strayIndent = regexp.MustCompile(`(\A|(?m:^)---[ \t]*\n)((?:[ \t]*\n)*)[ \t]+`)

func (rel *release) parseOutput(file *common.File, output string) ([]*toolkit.Object, error) {
	name := rel.names[file]
	output = gluedSeparator.ReplaceAllString(output, "---\n$1")
	output = strayIndent.ReplaceAllString(output, "$1$2")
	if !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	documents, err := manifest.ParseLenient(name, []byte(output))
	if err != nil {
		return nil, err
	}
	documents = slices.DeleteFunc(documents, func(document manifest.Document) bool {
		hooks := manifest.StringAt(document.Value, "metadata", "annotations", "helm.sh/hook")
		return hooks != "" && rel.skipHooks || onlyTests(hooks) || string(document.JSON) == "{}"
	})
	objects, err := toolkit.ObjectsIn(name, documents)
	seen := map[string]int{}
	for _, object := range objects {
		object.Line = lineOfKind(file.Data, object.Kind, seen[object.Kind])
		seen[object.Kind]++
	}
	return objects, err
}

var templatePlace = regexp.MustCompile(`(?:(?:parse|execution) error (?:at|in) \(|template: )?([^\s():]+/templates/[^():\n]+):(\d+)(?::\d+)?\)?:?\s*`)

func (rel *release) explain(err error, templates map[string]*common.File) error {
	const remedy = "Correct the template, or the value that it reads."
	message := rel.redact(err)
	found := templatePlace.FindStringSubmatch(message)
	if found == nil || templates[found[1]] == nil {
		return toolkit.Failure(remedy, "%s", message).At(rel.home.Child(ChartFile).String(), 0)
	}
	line, _ := strconv.Atoi(found[2])
	words := strings.Fields(strings.Replace(message, found[0], "", 1))
	// A template that includes itself gives a trace a thousand levels deep.
	const most = 60
	if len(words) > most {
		words = slices.Concat(words[:most/2], []string{"..."}, words[len(words)-most/2:])
	}
	return toolkit.Failure(remedy, "%s", strings.Join(words, " ")).At(rel.names[templates[found[1]]], line)
}
