package sources

import (
	"io/fs"
	"path"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// The parts of a Source whose chart is rendered as Flux releases it.
type (
	Release      = spec.Release
	PostRenderer = spec.PostRenderer
	Parameter    = spec.Parameter
)

// Chart names a Helm chart.
type Chart struct{ Name, Version string }

// Chart names the chart of the first source, as a release of it would.
func (f *Fetched) Chart() (chart Chart, err error) {
	own := f.sources[0]
	content, err := fs.ReadFile(own.fs, path.Join(own.path, helm.ChartFile))
	if err != nil || yaml.Unmarshal(content, &chart) != nil {
		return chart, fault.New(fault.Read, fault.NotFound, "Check the chart's path.", "the source has no readable %s", path.Join(own.path, helm.ChartFile))
	}
	if options := f.request.Sources[0].Fallback; options != nil && options.Release != nil {
		chart.Version = helm.WithBuild(chart.Version, options.Release.Build)
	}
	return chart, nil
}
