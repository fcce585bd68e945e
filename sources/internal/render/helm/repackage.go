package helm

import (
	"path"

	"github.com/Masterminds/semver/v3"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// repackage does to a chart what Flux does before it hands it to Helm.
func (rel *release) repackage() error {
	rel.chart.Metadata.Version = WithBuild(rel.chart.Metadata.Version, rel.next.Build)
	for _, name := range rel.next.ValuesFiles {
		file := rel.home.Root.Path(path.Clean("./" + path.Clean("/"+name)))
		if !file.Exists() {
			if rel.next.IgnoreMissingValuesFiles {
				continue
			}
			return toolkit.Failure("Correct the path, or set ignoreMissingValuesFiles.", "there is no values file %s", file)
		}
		layer, err := ReadValues(rel.Run, file)
		if err != nil {
			return err
		}
		rel.defaults = append(rel.defaults, layer)
	}
	if len(rel.next.ValuesFiles) == 0 {
		return nil
	}
	var err error
	rel.chart.Values, err = mergeValues(rel.defaults)
	return err
}

// WithBuild gives a chart's version other build metadata, unless that is empty. Helm refuses a chart whose version it cannot do that to.
func WithBuild(version, build string) string {
	parsed, err := semver.NewVersion(version)
	if err != nil || build == "" {
		return version
	}
	return semver.New(parsed.Major(), parsed.Minor(), parsed.Patch(), parsed.Prerelease(), build).String()
}
