package flux

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// Kustomizations returns the driver for Kustomizations.
func Kustomizations() foreign.Driver {
	return kustomizations{common{kustomizeGroup, "Kustomization", "kustomize-controller", []string{"spec", "ignore"}}}
}

type kustomizations struct{ common }

type kustomizationSpec struct {
	SourceRef                    reference
	Path, NamePrefix, NameSuffix string
	Prune                        bool
	Images                       []struct{ Name, NewName, NewTag, Digest string }
	Patches                      []json.RawMessage
	Components, BuildMetadata    []string
	IgnoreMissingComponents      bool
	CommonMetadata               struct{ Labels, Annotations map[string]string }
	Ignore                       []ignoreRule
	PostBuild                    struct {
		Substitute     map[string]string
		SubstituteFrom []struct {
			Kind, Name string
			Optional   bool
		}
		SubstituteStrategy string
	}
}

func (k kustomizations) Read(object *cluster.Object, lookup foreign.Lookup) *foreign.App {
	app, r, _ := k.read(object)
	spec := r.Spec
	app.Definition.SelfHeal, app.Definition.Prune, app.Healing = true, spec.Prune, app.Automatic
	app.Source = spec.SourceRef.key(object.Key.Namespace)
	for _, entry := range slices.Backward(r.Status.History) {
		past := record.Entry{Revision: digestOf(entry.Metadata.Revision), By: k.controller, Time: entry.FirstReconciled, Result: "Succeeded"}
		past.Repeated = entry.LastReconciled.After(entry.FirstReconciled)
		if !strings.HasSuffix(entry.LastReconciledStatus, "Succeeded") {
			past.Result, past.Detail = "Failed", entry.LastReconciledStatus
		}
		app.History = append(app.History, past)
	}
	if from, problem := readSource(app, app.Source, lookup); problem != nil {
		setNoDiff(app, problem)
	} else {
		r.defineSource(app, from)
	}
	// Flux runs health checks after its last write, so nothing is written during them.
	app.Writing = r.Status.condition("Ready").Status == "Unknown" && !strings.HasPrefix(r.Status.condition("Reconciling").Message, "Running health checks")
	scoped := readRules(app, spec.Ignore)
	if slices.ContainsFunc(spec.Ignore, ignoreRule.whole) {
		app.Warnings = append(app.Warnings, `A rule in spec.ignore has the path "". Flux 2.9 does not write such an object, but fails while it differs. `+
			"Annotate the object with "+kustomizeGroup+"/reconcile: disabled instead.")
	}
	secret := r.readVariables(app, lookup)
	// Whether an unset variable fails the build depends on the controller's version and flags. Only its message shows that.
	app.RenderInputs.StrictVariables = strings.Contains(r.Status.condition("Ready").Message, "variable not set (strict mode)")
	app.RenderInputs.Labels = map[string]string{}
	maps.Copy(app.RenderInputs.Labels, spec.CommonMetadata.Labels)
	app.RenderInputs.Labels[k.group+"/name"], app.RenderInputs.Labels[k.group+"/namespace"] = object.Key.Name, object.Key.Namespace
	app.RenderInputs.Annotations = spec.CommonMetadata.Annotations
	app.PostRenderer = kustomizationPostRenderer{postRenderer{k.common, object.Key, app.RenderInputs, scoped}, spec.Prune, secret}
	return app
}

// defineSource describes the Kustomization's source in Argo CD's format, pinned to the revision that Flux has fetched.
func (r *resource) defineSource(app *foreign.App, from *source) {
	spec, ref := r.Spec, from.Spec.Ref
	options := &sources.Kustomize{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
		Patches: spec.Patches, Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
	}
	for _, image := range spec.Images {
		override := image.Name + "=" + cmp.Or(image.NewName, image.Name)
		options.Images = append(options.Images, strings.TrimSuffix(strings.TrimSuffix(override+":"+image.NewTag, ":")+"@"+image.Digest, "@"))
	}
	named, _, _ := strings.Cut(from.Status.Artifact.Revision, "@")
	app.Definition.Sources = []sources.Source{{
		RepoURL: cmp.Or(from.Spec.URL, app.Source.String()), Path: strings.TrimPrefix(spec.Path, "./"), Kustomize: options,
		TargetRevision: cmp.Or(ref.Commit, ref.Name, ref.Tag, ref.Branch, digestOf(named)),
		Fallback: &sources.Fallback{
			Flux: true, Ignore: from.Spec.Ignore, BuildMetadata: spec.BuildMetadata, Sparse: from.Spec.SparseCheckout, Layer: from.Spec.LayerSelector.MediaType,
		},
	}}
	if name := from.Spec.SecretRef.Name; name != "" {
		app.Secrets.Namespace, app.Secrets.Fields = app.Source.Namespace, "metadata.name="+name
	}
	if artifact, problem := useArtifact(app, app.Source, from); problem != nil {
		setNoDiff(app, problem)
	} else if from.Spec.LayerSelector.Operation == "copy" {
		// The layer itself is the artifact, and Flux has left out none of its files.
		artifact.Only = true
	}
}

func (kustomizations) SelfHeal(map[string]any, bool) ([]foreign.Edit, error) {
	return nil, foreign.Unsupported("Pause the app, or ignore the field.", "a Kustomization has no self-heal switch: Flux corrects drift at every interval")
}

// Exempt switches reconciliation of the child off, if a parent Kustomization could undo these fields. A parent undoes
// only fields that it declares or that kubectl has set, so a field that does not exist is safe. Any field that exists
// may be declared, whoever owns it: Flux does not take a field back while it has the declared value.
func (kustomizations) Exempt(_ cluster.Key, child *cluster.Object, pointers []string) []foreign.Edit {
	content := child.Content()
	for _, pointer := range pointers {
		if fields.Has(content, fields.Named(strings.Split(pointer, "/")[1:]...)) {
			return []foreign.Edit{foreign.Set("disabled", "metadata", "annotations", kustomizeGroup+"/reconcile").On(child.Key)}
		}
	}
	return nil
}
