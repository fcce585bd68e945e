package helm

import (
	"maps"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// The ranks of a chart's settings. Those of the app's values follow, in their order.
const (
	rankTemplate = iota
	rankRelease
	rankChart
	rankValues
)

// trial renders one template of a loaded chart again and again. It implements blame.Stage.
type trial struct {
	rel    *release
	object *toolkit.Object
	top    common.Values
	now    time.Time
	// template gives the object. owners are the charts that have it: a subchart may be used under several aliases.
	template *common.File
	owners   []owner
	// rest are the objects of the other templates.
	rest []*toolkit.Object

	values, release *blame.Input
	settings        []*blame.Setting
	reader          *templateReader
}

// owner is a chart, with the key of its values and the input for its Chart.yaml.
type owner struct {
	*chart.Chart
	key      []string
	metadata *blame.Input
}

// Subject prepares the source's own chart for package blame. It is nil if no template gives the object.
func Subject(r *toolkit.Run, object *toolkit.Object) (*blame.Subject, error) {
	rel, err := releaseOf(r)
	if err != nil {
		return nil, err
	}
	return rel.subject(object)
}

// Subject is the function of that name for a chart of another tool.
func (request Request) Subject(r *toolkit.Run, object *toolkit.Object) (*blame.Subject, error) {
	return request.release(r).subject(object)
}

func (rel *release) subject(object *toolkit.Object) (*blame.Subject, error) {
	if err := rel.load(); err != nil {
		return nil, err
	}
	t := &trial{rel: rel, object: object, now: time.Now()}
	if t.findOwners(rel.chart, nil); t.template == nil {
		return nil, nil
	}
	capabilities, err := rel.capabilities()
	if err == nil {
		t.top, err = rel.scope(capabilities)
	}
	if err != nil {
		return nil, err
	}
	values, _ := t.top["Values"].(common.Values)
	t.values, t.release = &blame.Input{Value: map[string]any(values)}, &blame.Input{Value: t.top["Release"]}
	t.settings = slices.Concat(t.valueSettings(), t.otherSettings())
	t.reader = newTemplateReader(t)
	varies, err := t.slim()
	return &blame.Subject{Render: t.render, Stages: []blame.Stage{t}, Varies: varies}, err
}

func (t *trial) findOwners(c *chart.Chart, key []string) {
	for _, file := range c.Templates {
		if t.rel.names[file] == t.object.File {
			metadata := map[string]any{"name": c.Name(), "version": c.Metadata.Version, "appVersion": c.Metadata.AppVersion}
			t.template, t.owners = file, append(t.owners, owner{c, key, &blame.Input{Value: metadata}})
		}
	}
	for _, file := range slices.Concat(c.Raw, c.Templates) {
		// The files of a packed subchart have not been read one by one.
		if name := t.rel.names[file]; t.rel.Contents != nil && t.rel.Contents[name] == nil {
			t.rel.Contents[name] = file.Data
		}
	}
	for _, sub := range c.Dependencies() {
		t.findOwners(sub, append(slices.Clip(key), sub.Name()))
	}
}

// slim drops the templates that the object's does not need, which makes a large chart's trial many times faster.
// It keeps them if the object then comes out otherwise: a template may change the values for the next.
func (t *trial) slim() (varies bool, err error) {
	whole, err := t.execute()
	if err != nil {
		return false, err
	}
	t.rest = slices.DeleteFunc(slices.Clone(whole), t.gives)
	templates := map[*chart.Chart][]*common.File{}
	eachChart(t.rel.chart, func(c *chart.Chart) {
		templates[c] = c.Templates
		c.Templates = slices.DeleteFunc(slices.Clone(c.Templates), func(file *common.File) bool { return !slices.Contains(t.reader.files, file) })
	})
	once, failed := t.execute()
	twice, _ := t.execute()
	noise := t.distance(once, twice)
	if failed == nil && t.distance(whole, once) <= noise {
		return noise > 0, nil
	}
	for c, all := range templates {
		c.Templates = all
	}
	return true, nil
}

func (t *trial) gives(object *toolkit.Object) bool { return object.File == t.object.File }

// distance counts the fields in which the template's objects differ between two renders.
func (t *trial) distance(a, b []*toolkit.Object) int {
	contents := func(objects []*toolkit.Object) (all []any) {
		for _, object := range objects {
			if t.gives(object) {
				all = append(all, object.Value())
			}
		}
		return all
	}
	return len(edit.Differences(contents(a), contents(b)))
}

func (t *trial) render() ([]*toolkit.Object, error) {
	objects, err := t.execute()
	return append(slices.DeleteFunc(objects, func(object *toolkit.Object) bool { return !t.gives(object) }), t.rest...), err
}

// execute renders the inputs as they are now.
func (t *trial) execute() ([]*toolkit.Object, error) {
	// After a runaway, the chart is still in use.
	if runaway := t.rel.Runaway(); runaway != nil {
		return nil, runaway
	}
	top := maps.Clone(t.top)
	values, _ := copied(t.values.Value).(map[string]any)
	top["Values"], top["Release"] = common.Values(values), copied(t.release.Value)
	for _, o := range t.owners {
		read := func(key string) string { return manifest.StringAt(o.metadata.Value, key) }
		o.Metadata.Name, o.Metadata.Version, o.Metadata.AppVersion = read("name"), read("version"), read("appVersion")
		if last := len(o.key) - 1; last >= 0 {
			// Helm finds a subchart's values by its name.
			parent, _ := manifest.Get(values, manifest.Fields(o.key[:last]...))
			if parent, isMap := parent.(map[string]any); isMap {
				parent[o.Name()] = parent[o.key[last]]
			}
		}
	}
	t.reader.write()
	return t.rel.execute(top, func() time.Time { return t.now })
}

// copied is needed because templates may change their values.
func copied(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = copied(field)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = copied(item)
		}
		return items
	}
	return value
}

// Settings implements blame.Stage.
func (t *trial) Settings() []*blame.Setting { return t.settings }

// Guess implements blame.Stage.
func (t *trial) Guess(kind blame.Guess, path []manifest.Step, text string) []*blame.Setting {
	switch kind {
	case blame.InPlace:
		return t.reader.inPlace(path, text)
	case blame.Elsewhere:
		return t.reader.literals(path, text)
	}
	return t.reader.mentioned(path)
}

// Nearest implements blame.Stage.
func (t *trial) Nearest(path []manifest.Step) (blame.Line, int) {
	line, steps := findInTemplate(t.reader.lines, t.object.Line, path)
	return blame.Line{File: t.object.File, Number: line, Key: blame.NameOf(path[:steps])}, steps
}

// otherSettings are what templates read besides the values: the release, and Chart.yaml.
func (t *trial) otherSettings() (settings []*blame.Setting) {
	for _, given := range []struct {
		key, name string
		option    []manifest.Step
	}{{"Name", "name", manifest.Fields("helm", "releaseName")}, {"Namespace", "namespace", manifest.Fields("helm", "namespace")}} {
		text := manifest.StringAt(t.release.Value, given.key)
		settings = append(settings, &blame.Setting{In: t.release, Path: manifest.Fields(given.key), Text: text, Name: given.name, Rank: rankRelease, Place: func() blame.Place {
			return blame.Place{Line: blame.Line{Option: given.option, Key: ".Release." + given.key, Value: text}}
		}})
	}
	for _, o := range t.owners {
		for key, text := range blame.Leaves(o.metadata.Value) {
			settings = append(settings, &blame.Setting{In: o.metadata, Path: key, Text: text, Rank: rankChart, Place: func() blame.Place {
				line := t.lineInChartFile(o.Chart, key)
				if key[0].Field == "name" && line.Value != text && o.Parent() != nil {
					line = t.lineInChartFile(o.Parent(), []manifest.Step{{Field: "dependencies"}, {Keys: map[string]string{"alias": text}}, {Field: "alias"}})
				}
				return blame.Place{Line: line}
			}})
		}
	}
	return settings
}

func (t *trial) lineInChartFile(c *chart.Chart, key []manifest.Step) blame.Line {
	file := t.rel.rawFile(c, ChartFile)
	if len(file.documents) == 0 {
		return blame.Line{File: file.Name}
	}
	return blame.LineIn(file.Name, file.documents[0], key)
}

// rawFile parses one of a chart's files of settings. Loading the chart has checked it.
func (rel *release) rawFile(c *chart.Chart, name string) (parsed Values) {
	if i := slices.IndexFunc(c.Raw, func(file *common.File) bool { return file.Name == name }); i >= 0 {
		parsed, _ = ParseValues(rel.names[c.Raw[i]], c.Raw[i].Data)
	}
	return parsed
}
