package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// loadCharts renders helmCharts in process, and hands Kustomize the result as one more resource.
func (b *build) loadCharts(l *layer) error {
	for i, wanted := range l.HelmCharts {
		request, err := b.chartRequest(l, i, wanted)
		var objects []*toolkit.Object
		if err == nil {
			objects, err = helm.Template(b.Run, request)
		}
		if err != nil {
			return l.at(err, entry("helmCharts", i))
		}
		name := fmt.Sprintf("./.chart-%d.yaml", i)
		served := b.served(l.dir.Child(name))
		for _, object := range objects {
			b.declared = append(b.declared, declaration{object, served})
		}
		ensure(&b.charts)[served], b.prepared[served] = request, joined(objects, markGenerated)
		l.Resources = append(l.Resources, name)
	}
	return nil
}

// joined writes a file of several documents.
func joined[T any](documents []T, write func(T) []byte) []byte {
	texts := make([][]byte, len(documents))
	for i, document := range documents {
		texts[i] = write(document)
	}
	return bytes.Join(texts, []byte("\n---\n"))
}

// markGenerated tells Kustomize to leave the object's namespace to the chart.
func markGenerated(object *toolkit.Object) []byte {
	value := object.Value()
	metadata, _ := value["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if annotations == nil {
		annotations = map[string]any{}
	}
	annotations[konfig.HelmGeneratedAnnotation] = "true"
	metadata["annotations"] = annotations
	data, _ := json.Marshal(value) // It came from JSON.
	return data
}

func (b *build) chartRequest(l *layer, index int, wanted types.HelmChart) (helm.Request, error) {
	if wanted.NameTemplate != "" {
		b.Warn("%s: nameTemplate is not honoured; use releaseName", l.file)
	}
	own := toolkit.OrZero(b.Source.Kustomize)
	request := helm.Request{SkipHooks: wanted.SkipHooks, Options: spec.Helm{
		ReleaseName: cmp.Or(wanted.ReleaseName, helm.DefaultRelease),
		Namespace:   cmp.Or(wanted.Namespace, l.chartNamespace()),
		KubeVersion: cmp.Or(own.KubeVersion, wanted.KubeVersion),
		APIVersions: slices.Concat(own.APIVersions, wanted.ApiVersions),
		SkipCrds:    !wanted.IncludeCRDs,
	}}
	var err error
	if request.Chart, err = b.findChart(l, wanted); err != nil {
		return request, err
	}
	request.Values, err = b.chartValues(l, index, wanted, request.Chart)
	return request, err
}

// chartNamespace is the one that a layer's charts inherit.
func (l *layer) chartNamespace() string {
	if l == nil {
		return ""
	}
	return cmp.Or(l.Namespace, l.parent.chartNamespace())
}

// needsOwnCopy reports whether a base must be loaded again for another kustomization. Its charts inherit a
// namespace, so a base that was loaded under one namespace cannot serve under another.
func (b *build) needsOwnCopy(base toolkit.Path, user *layer) bool {
	return slices.ContainsFunc(b.layers, func(l *layer) bool { return len(l.HelmCharts) > 0 }) &&
		slices.ContainsFunc(b.layers, func(l *layer) bool { return l.dir == base && l.parent.chartNamespace() != user.chartNamespace() })
}

func (b *build) findChart(l *layer, wanted types.HelmChart) (toolkit.Path, error) {
	home := cmp.Or(toolkit.OrZero(l.HelmGlobals).ChartHome, types.HelmDefaultHome)
	if wanted.Repo != "" && wanted.Version != "" {
		home = path.Join(home, wanted.Name+"-"+wanted.Version)
	}
	dir, err := l.dir.Resolve(path.Join(home, wanted.Name))
	if wanted.Repo == "" || err == nil && dir.Child(helm.ChartFile).Exists() {
		return dir, err
	}
	newest := "*"
	if wanted.Devel {
		newest = ">0.0.0-0" // This range includes prereleases.
	}
	return b.FetchSource(spec.Source{RepoURL: wanted.Repo, Chart: wanted.Name, TargetRevision: cmp.Or(wanted.Version, newest)})
}

func (b *build) chartValues(l *layer, index int, wanted types.HelmChart, home toolkit.Path) ([]helm.Values, error) {
	var layers []helm.Values
	for _, name := range slices.Concat([]string{wanted.ValuesFile}, wanted.AdditionalValuesFiles) {
		var layer helm.Values
		file, err := home.Child(helm.ValuesFile), error(nil)
		if name != "" {
			file, err = b.find(l, &name)
		}
		if err == nil && (name != "" || file.Exists()) {
			layer, err = helm.ReadValues(b.Run, file)
		}
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	if len(wanted.ValuesInline) == 0 {
		return layers, nil
	}
	data, _ := json.Marshal(wanted.ValuesInline) // It came from JSON.
	field := append(entry("helmCharts", index), manifest.Step{Field: "valuesInline"})
	inline := helm.ValuesIn(l.file.String(), manifest.Document{JSON: data, Value: wanted.ValuesInline, Node: nodeAt(l.document, field), Line: l.document.LineOf(field...)})
	switch wanted.ValuesMerge {
	case "", "override":
		return slices.Insert(layers, 1, inline), nil
	case "merge":
		return slices.Insert(layers, 0, inline), nil
	case "replace":
		return slices.Replace(layers, 0, 1, inline), nil
	}
	return nil, toolkit.Failure("Use merge, override or replace.", "valuesMerge cannot be %q", wanted.ValuesMerge)
}
