package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// define gives the app its definition, and says why it has no diff if that is so.
func (a *application) define(app *foreign.App, restored map[string]any) {
	policy := decodeContent(restored)
	a.dropWhatIsArgos(app, restored)
	// Content always encodes.
	document, _ := json.Marshal(restored)
	def, _, err := definition.Parse(document, "", 0, "")
	if err != nil {
		def = &definition.App{Name: app.Key.Name, Labels: a.Metadata.Labels}
	}
	def.AutoSync, def.SelfHeal = policy.automatic(), policy.selfHeals()
	def.Prune = def.AutoSync && policy.Spec.SyncPolicy.Automated.Prune
	// These warnings name options that our own engine does not honour. Argo CD applies this app, so they are beside
	// the point.
	def.Warnings = nil
	def.Ignore = app.Global
	for i := range def.Sources {
		def.Sources[i].Fallback = &sources.Fallback{ArgoCD: true}
	}
	app.Definition, app.RenderInputs.Missing = def, cmp.Or(a.whyNoDiff(), fault.From(err, fault.Diff))
}

// soundOption matches a sync option whose value Argo CD knows. It skips any other.
var soundOption = regexp.MustCompile(`^(PrunePropagationPolicy=(foreground|background|orphan)|(Prune|Delete)=confirm|\w+=(true|false))$`)

// dropWhatIsArgos removes what our own engine may refuse in a definition, and what the diff can do without.
func (a *application) dropWhatIsArgos(app *foreign.App, content map[string]any) {
	for _, path := range [][]string{{"status"}, {"operation"}, {"spec", "ignoreDifferences"}, {"spec", "syncPolicy", "retry"}} {
		unstructured.RemoveNestedField(content, path...)
	}
	options := slices.DeleteFunc(slices.Clone(a.Spec.SyncPolicy.SyncOptions), func(option string) bool {
		_, refusals := definition.Options{}.Merge(option)
		if soundOption.MatchString(option) {
			return len(refusals) > 0 && option != "CreateNamespace=true"
		}
		app.Warnings = append(app.Warnings, "The sync option "+option+" has a value that Argo CD does not know.")
		return true
	})
	if len(a.Spec.SyncPolicy.SyncOptions) > 0 {
		// The list was read from this very place.
		_ = unstructured.SetNestedStringSlice(content, options, "spec", "syncPolicy", "syncOptions")
	}
}

// whyNoDiff is nil if we can render the app as Argo CD does.
func (a *application) whyNoDiff() *fault.Error {
	switch unknown := a.unknownSourceKey(); {
	case a.Spec.SourceHydrator != nil:
		return fault.New(fault.Diff, fault.Render, "", "spec.sourceHydrator is not supported")
	case a.usesPlugin():
		return fault.New(fault.Diff, fault.Render, "", "Argo CD renders it with a config-management plugin, and reconsole runs no plugins")
	case unknown != "":
		return fault.New(fault.Diff, fault.Render, "A newer reconsole may know it.",
			"its source has the key %s, which reconsole does not know and which may change the revision or the manifests", unknown)
	}
	return nil
}

// sourcesInUse leaves out spec.source if spec.sources is set.
func (a *application) sourcesInUse() []any {
	if len(a.Spec.Sources) > 0 {
		return a.Spec.Sources
	}
	return []any{a.Spec.Source}
}

// usesPlugin also finds a plugin that Argo CD has discovered by the source's files. Only the status shows that.
func (a *application) usesPlugin() bool {
	return a.Status.SourceType == "Plugin" || slices.Contains(a.Status.SourceTypes, "Plugin") ||
		slices.ContainsFunc(a.sourcesInUse(), func(source any) bool {
			entries, _ := source.(map[string]any)
			return entries["plugin"] != nil
		})
}

// unknownSourceKey finds a key that a newer Argo CD has added to sources, at any depth.
func (a *application) unknownSourceKey() string {
	for _, source := range a.sourcesInUse() {
		// Content always encodes. A value of the wrong type is for definition.Parse to report.
		encoded, _ := json.Marshal(source)
		unknown, _ := strictjson.UnmarshalStrict(encoded, new(sources.Source), strictjson.DisallowUnknownFields)
		if key := strictjson.FieldError(nil); len(unknown) > 0 && errors.As(unknown[0], &key) {
			return key.FieldPath()
		}
	}
	return ""
}
