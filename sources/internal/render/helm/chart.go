package helm

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// loadChart reads a chart and the dependencies that it does not carry.
func (rel *release) loadChart(dir toolkit.Path, depth int) (*chart.Chart, error) {
	if depth > toolkit.MaxDepth {
		return nil, toolkit.Failure("Look for a chart that depends on itself.", "dependencies nest over the limit of %d levels", toolkit.MaxDepth)
	}
	if !dir.Child(ChartFile).Exists() {
		return nil, toolkit.Failure("Check the path.", "%s has no %s", dir, ChartFile)
	}
	files, err := rel.chartFiles(dir)
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, toolkit.Failure("Correct the chart; `helm lint` tells more.", "%v", err).At(dir.Child(ChartFile).String(), 0)
	}
	rel.complete(loaded, dir, depth)
	return loaded, nil
}

func (rel *release) chartFiles(dir toolkit.Path) ([]*archive.BufferedFile, error) {
	rules, err := rel.ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	wanted := func(p toolkit.Path, relative string) (bool, error) {
		info, err := p.Stat()
		if err != nil {
			return false, p.Unreadable(err)
		}
		return !rules.Ignore(relative, info), nil
	}
	var files []*archive.BufferedFile
	var paths []toolkit.Path
	err = toolkit.Walk(dir, "", wanted, func(file toolkit.Path, relative string) error {
		if ok, err := wanted(file, relative); !ok {
			return err
		}
		files, paths = append(files, &archive.BufferedFile{Name: relative}), append(paths, file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	dir.Root.ReadAhead(paths)
	for i, file := range files {
		data, err := rel.Read(paths[i])
		if err == nil {
			file.Data, err = rel.cleanChartFile(paths[i], file.Name, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// ignoreRules reads .helmignore. It does not apply to a package, which has the files of its subcharts unpacked:
// those were chosen by the subcharts' own rules.
func (rel *release) ignoreRules(dir toolkit.Path) (*ignore.Rules, error) {
	rules := ignore.Empty()
	if dir.Root.Packaged && dir.Name == "." {
		return rules, nil
	}
	if file := dir.Child(ignore.HelmIgnore); file.Exists() {
		data, err := rel.Read(file)
		if err != nil {
			return nil, err
		}
		if rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return nil, toolkit.Failure("Correct the pattern.", "%v", err).At(file.String(), 0)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

// inSubchart matches the start of a path that leads into a subchart, at any depth.
var inSubchart = regexp.MustCompile(`^(charts/[^/]+/)*`)

// cleanChartFile decodes the files that Helm parses. It also checks the settings files, because Helm's own
// errors have no line. Any other file is data for .Files and may be binary, so it only loses a UTF-8
// byte-order mark, as it does in Helm.
func (rel *release) cleanChartFile(file toolkit.Path, relative string, data []byte) ([]byte, error) {
	inChart := inSubchart.ReplaceAllString(relative, "")
	isSetting := slices.Contains([]string{ChartFile, "Chart.lock", ValuesFile, "values.schema.json"}, inChart)
	if !isSetting && !strings.HasPrefix(inChart, "templates/") {
		return manifest.TrimMark(data), nil
	}
	data, _, err := manifest.Decode(file.String(), data)
	if err != nil || !isSetting {
		return data, err
	}
	if inChart == ValuesFile && sealed.In(data) {
		values, err := openValues(rel.Run, file, data)
		if err != nil {
			return nil, err
		}
		return manifest.MarshalJSON(values.Content())
	}
	_, err = manifest.ParseLenient(file.String(), data)
	return data, err
}

// complete records the paths of a chart's files and loads its missing dependencies. It does the same for each
// subchart.
func (rel *release) complete(c *chart.Chart, dir toolkit.Path, depth int) {
	for _, file := range slices.Concat(c.Templates, c.Files, c.Raw) {
		rel.names[file] = dir.Child(file.Name).String()
	}
	// Helm loads subcharts in no fixed order.
	subcharts := slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	// Drop a subchart whose version no dependency accepts. It is left over from before a version change.
	subcharts = slices.DeleteFunc(subcharts, func(sub *chart.Chart) bool {
		return slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return d.Name == sub.Name() }) &&
			!slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return satisfies(sub, d) || d.Name == sub.Name() && d.Repository == "" })
	})
	c.SetDependencies(subcharts...)
	for _, sub := range subcharts {
		rel.complete(sub, dir.Child("charts").Child(sub.Name()), depth+1)
	}
	for _, wanted := range c.Metadata.Dependencies {
		if slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool {
			return satisfies(sub, wanted) || wanted.Name == sub.Name() && wanted.Repository == ""
		}) {
			continue
		}
		if sub, err := rel.dependency(c, dir, wanted, depth); err == nil {
			c.AddDependency(sub)
		} else {
			rel.unresolved[cmp.Or(wanted.Alias, wanted.Name)] = toolkit.At(err, dir.Child(ChartFile).String(), lineOfDependency(c, wanted))
		}
	}
}

func satisfies(c *chart.Chart, wanted *chart.Dependency) bool {
	return c.Name() == wanted.Name && (wanted.Version == "" || chartutil.IsCompatibleRange(wanted.Version, c.Metadata.Version))
}

func lineOfDependency(c *chart.Chart, wanted *chart.Dependency) int {
	for _, file := range c.Raw {
		if file.Name != ChartFile {
			continue
		}
		if documents, _ := manifest.ParseLenient(file.Name, file.Data); len(documents) > 0 {
			return documents[0].LineOf(manifest.Step{Field: "dependencies"}, manifest.Step{Keys: map[string]string{"name": wanted.Name}})
		}
	}
	return 0
}

func (rel *release) dependency(parent *chart.Chart, dir toolkit.Path, wanted *chart.Dependency, depth int) (*chart.Chart, error) {
	var home toolkit.Path
	var err error
	if local, isLocal := strings.CutPrefix(wanted.Repository, "file://"); isLocal {
		home, err = dir.Resolve(local)
	} else if strings.Contains(wanted.Repository, "://") {
		home, err = rel.FetchSource(spec.Source{RepoURL: wanted.Repository, Chart: wanted.Name, TargetRevision: lockedVersion(parent, wanted)})
	} else {
		err = toolkit.Failure("Give its repository's URL, or put it in charts/.", "dependency %s is not in charts/ and has no repository URL", wanted.Name)
	}
	if err != nil {
		return nil, err
	}
	loaded, err := rel.loadChart(home, depth+1)
	if err == nil && !satisfies(loaded, wanted) {
		err = toolkit.Failure("Correct the dependency's name or version.", "dependency %s %s is %s %s at %s", wanted.Name, wanted.Version, loaded.Name(), loaded.Metadata.Version, home)
	}
	return loaded, err
}

func lockedVersion(parent *chart.Chart, wanted *chart.Dependency) string {
	for _, locked := range toolkit.OrZero(parent.Lock).Dependencies {
		if locked != nil && locked.Name == wanted.Name && chartutil.IsCompatibleRange(cmp.Or(wanted.Version, "*"), locked.Version) {
			return locked.Version
		}
	}
	return cmp.Or(wanted.Version, "*")
}

// checkDependencies refuses a chart that lacks an enabled dependency, at any depth. Helm would silently leave
// its objects out.
func (rel *release) checkDependencies(top *chart.Chart) (err error) {
	eachChart(top, func(c *chart.Chart) {
		for _, wanted := range c.Metadata.Dependencies {
			if err == nil && !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
				err = cmp.Or(rel.unresolved[wanted.Name], rel.failure("Check its version.", "chart %s lacks its dependency %s", c.Name(), wanted.Name))
			}
		}
	})
	return err
}
