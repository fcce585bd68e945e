package kustomize

import (
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// loadPlugins admits the configurations of Kustomize's built-in plugins, and the generator ksops.
func (b *build) loadPlugins(l *layer) error {
	for _, list := range []struct {
		field   string
		entries *[]string // ksops may add transformers.
	}{{"generators", &l.Generators}, {"transformers", &l.Transformers}, {"validators", &l.Validators}} {
		entries := *list.entries
		for i := range entries {
			configurations, err := b.pluginConfigurations(l, entries[i])
			var checked []string
			for _, configuration := range configurations {
				if err == nil && list.field == "generators" && isKsops(configuration) {
					err = b.loadKsops(l, configuration, entry(list.field, i))
					continue
				}
				if err == nil {
					err = checkPlugin(configuration)
				}
				data, _ := json.Marshal(configuration) // It came from JSON.
				checked = append(checked, string(data))
			}
			if err != nil {
				return l.at(err, entry(list.field, i))
			}
			// Kustomize gets exactly what was checked.
			entries[i] = fmt.Sprintf("./.%s-%d.yaml", list.field, i)
			b.prepared[b.served(l.dir.Child(entries[i]))] = []byte(strings.Join(checked, "\n---\n"))
		}
	}
	return nil
}

// pluginConfigurations reads an entry that is inline, a file, or a kustomization that builds configurations.
func (b *build) pluginConfigurations(l *layer, name string) ([]any, error) {
	if isInline(name) {
		documents, err := manifest.Parse("", []byte(name))
		return valuesOf(documents), err
	}
	target, err := b.find(l, &name)
	if err != nil {
		return nil, err
	}
	if info, err := target.Stat(); err != nil || !info.IsDir() {
		documents, err := b.prepare(target)
		return valuesOf(documents), err
	}
	inner := &build{Run: b.Run, prepared: map[string][]byte{}}
	if inner.top, err = inner.load(target, l); err != nil {
		return nil, err
	}
	objects, err := inner.objects()
	var values []any
	for _, built := range objects {
		values = append(values, built.Value())
	}
	return values, err
}

func valuesOf(documents []manifest.Document) []any {
	var values []any
	for _, document := range documents {
		for _, item := range toolkit.Flatten(document) {
			values = append(values, item.Value)
		}
	}
	return values
}

func checkPlugin(configuration any) error {
	kind := manifest.StringAt(configuration, "kind")
	switch {
	case manifest.StringAt(configuration, "apiVersion") != konfig.BuiltinPluginApiVersion:
		return toolkit.Failure("Use Kustomize's built-in fields, or render outside reconsole and commit the result.",
			"%q is a Kustomize plugin, and reconsole runs no plugins", kind)
	case kind == "HelmChartInflationGenerator":
		return toolkit.Failure("Move it to the kustomization's helmCharts.", "a HelmChartInflationGenerator is not supported as a generator")
	case namesURL(configuration, false):
		return toolkit.Failure("Copy the file into the source.", "the %s reads a URL, which is not supported there", kind)
	}
	return nil
}

// namesURL looks for a URL under the keys by which built-in plugins name files.
func namesURL(value any, isPath bool) bool {
	switch value := value.(type) {
	case string:
		lower := strings.ToLower(value)
		return isPath && !strings.Contains(value, "\n") && (strings.Contains(lower, "http:") || strings.Contains(lower, "https:"))
	case []any:
		for _, item := range value {
			if namesURL(item, isPath) {
				return true
			}
		}
	case map[string]any:
		for key, item := range value {
			// Go matches JSON keys whatever their case.
			for _, name := range []string{"path", "paths", "files", "env", "envs", "targetFilePath"} {
				if strings.EqualFold(key, name) && namesURL(item, true) {
					return true
				}
			}
			if namesURL(item, false) {
				return true
			}
		}
	}
	return false
}
