package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// noteInputs gives the unstable objects a digest of what they were rendered from. Their own content cannot stand for
// that: an edit may be inside a generated text, and two renders may agree on a part of it by chance.
func (rel *release) noteInputs(objects []*toolkit.Object) error {
	if upgrade := rel.Output.Upgrade; upgrade != nil {
		objects = slices.Concat(objects, upgrade.Added)
	}
	unstable := slices.DeleteFunc(slices.Clone(objects), func(object *toolkit.Object) bool { return !object.Unstable })
	if len(unstable) == 0 {
		return nil
	}
	values, err := mergeValues(rel.layers)
	if err != nil {
		return err
	}
	// fmt prints maps in the order of their keys.
	inputs := map[string]string{"release": rel.options.ReleaseName, "namespace": rel.options.Namespace, "values": fmt.Sprintf("%#v", values)}
	eachChart(rel.chart, func(c *chart.Chart) {
		// The metadata came from YAML.
		metadata, _ := json.Marshal(c.Metadata)
		inputs[path.Join(c.ChartFullPath(), ChartFile)] = string(metadata)
		inputs[path.Join(c.ChartFullPath(), ValuesFile)] = fmt.Sprintf("%#v", c.Values)
		for _, file := range c.Templates {
			inputs[path.Join(c.ChartFullPath(), file.Name)] = string(file.Data)
		}
	})
	if rel.mentions(".Files") {
		rel.addUsedFiles(inputs, textsOf(unstable))
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", inputs))
	for _, object := range unstable {
		object.Variation.Inputs = sum
	}
	return nil
}

// addUsedFiles adds the other files that the chart names, by themselves or by their top folder, or whose content is among texts.
// The rest must not count, or a log or an editor's swap file in the chart's folder would start rollouts.
func (rel *release) addUsedFiles(inputs map[string]string, texts map[string]bool) {
	var written []byte
	for _, input := range inputs {
		written = append(append(written, input...), 0)
	}
	named := map[string]bool{}
	eachChart(rel.chart, func(c *chart.Chart) {
		for _, file := range c.Files {
			top := strings.SplitAfterN(file.Name, "/", 2)[0]
			if _, known := named[top]; !known {
				named[top] = bytes.Contains(written, []byte(`"`+top))
			}
			scratch := strings.HasPrefix(path.Base(file.Name), ".") || strings.HasSuffix(file.Name, "~")
			if !scratch && (named[top] || len(file.Data) > 0 && texts[string(file.Data)]) {
				inputs[path.Join(c.ChartFullPath(), file.Name)] = string(file.Data)
			}
		}
	})
}
