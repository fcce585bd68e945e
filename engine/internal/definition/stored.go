package definition

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/sources"
)

// Stored returns a copy that is fit for the app's record, which anyone who may
// read ConfigMaps can see: it holds no credential and no inline value. The copy
// is Incomplete if anything had to go.
func (a *App) Stored() *App {
	stored := *a
	stored.Sources = slices.Clone(a.Sources)
	for i := range stored.Sources {
		stored.strip(&stored.Sources[i])
	}
	// --prune applies to one sync. If it were stored, everyone who later syncs the app by name would prune too.
	stored.Prune = a.Prune && a.AutoSync
	stored.Destination.Server = sources.Redact(a.Destination.Server)
	return &stored
}

// strip copies each part of source before it changes it.
func (a *App) strip(source *sources.Source) {
	a.stripURL(&source.RepoURL)
	if helm := detach(&source.Helm); helm != nil {
		a.blank(&helm.Values)
		a.Incomplete = a.Incomplete || len(helm.ValuesObject) > len("{}")
		helm.ValuesObject = nil
		for i := range detachAll(&helm.Parameters) {
			a.blank(&helm.Parameters[i].Value)
		}
		for i := range detachAll(&helm.ValueFiles) {
			a.stripURL(&helm.ValueFiles[i])
		}
		for i := range detachAll(&helm.FileParameters) {
			a.stripURL(&helm.FileParameters[i].Path)
		}
	}
	if fallback := detach(&source.Fallback); fallback != nil && len(fallback.Set) > 0 {
		fallback.Set, a.Incomplete = nil, true
	}
	if kustomize := detach(&source.Kustomize); kustomize != nil {
		for i := range detachAll(&kustomize.Components) {
			a.stripURL(&kustomize.Components[i])
		}
		if slices.ContainsFunc(kustomize.Patches, mayPatchSecret) {
			kustomize.Patches, a.Incomplete = slices.DeleteFunc(slices.Clone(kustomize.Patches), mayPatchSecret), true
		}
	}
	if directory := detach(&source.Directory); directory != nil && directory.Jsonnet != nil {
		jsonnet := detach(&directory.Jsonnet)
		for i := range detachAll(&jsonnet.ExtVars) {
			a.blank(&jsonnet.ExtVars[i].Value)
		}
		for i := range detachAll(&jsonnet.TLAs) {
			a.blank(&jsonnet.TLAs[i].Value)
		}
	}
}

func detach[T any](shared **T) *T {
	if *shared != nil {
		own := **shared
		*shared = &own
	}
	return *shared
}

func detachAll[T any](shared *[]T) []T {
	*shared = slices.Clone(*shared)
	return *shared
}

func (a *App) blank(value *string) {
	if *value != "" {
		*value, a.Incomplete = "", true
	}
}

func (a *App) stripURL(location *string) {
	if clean := sources.Redact(*location); clean != *location {
		*location, a.Incomplete = clean, true
	}
}

var secretContent = regexp.MustCompile(`\bSecret\b|\bstringData\b|\bdata\b`)

// mayPatchSecret errs on the safe side: a target's kind is a pattern, and may be absent.
func mayPatchSecret(entry json.RawMessage) bool {
	var patch struct {
		Patch  string `json:"patch"`
		Target struct {
			Kind string `json:"kind"`
		} `json:"target"`
	}
	if unmarshal(entry, &patch) != nil {
		return true
	}
	if patch.Target.Kind != "" {
		matches, err := regexp.MatchString("^(?:"+patch.Target.Kind+")$", "Secret")
		return matches || err != nil
	}
	return secretContent.MatchString(patch.Patch)
}
