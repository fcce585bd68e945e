package toolkit

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
)

// IsSet reports whether a block of options holds anything. An empty list or block counts as absent, as it does
// in Argo CD.
func IsSet[T any](options *T) bool {
	var spelt map[string]json.RawMessage
	// Options are plain data.
	encoded, _ := json.Marshal(options)
	_ = json.Unmarshal(encoded, &spelt)
	return slices.ContainsFunc(slices.Collect(maps.Values(spelt)), func(value json.RawMessage) bool {
		return string(value) != "{}" && string(value) != "null"
	})
}

// OrZero returns a block of options, or its defaults if the block is absent.
func OrZero[T any](options *T) T {
	if options == nil {
		options = new(T)
	}
	return *options
}

// DecodeStrict is json.Unmarshal, but refuses a key that the target does not have.
func DecodeStrict(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// AsFlux reports whether the source must be built as Flux builds a Kustomization.
func (r *Run) AsFlux() bool { return OrZero(r.Source.Fallback).Flux }

// Expand fills in the variables of Argo CD's build environment. As in Argo CD, $$ is a dollar sign and an
// unknown variable is empty.
func (r *Run) Expand(value string) string {
	if r.AsFlux() {
		return value
	}
	return os.Expand(value, func(name string) string {
		if length, ok := revisionVariables[name]; ok {
			r.Output.Volatile = true
			return r.Tree.Revision[:min(length, len(r.Tree.Revision))]
		}
		known, ok := map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   r.App,
			"ARGOCD_APP_NAMESPACE":              r.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           r.Project,
			"ARGOCD_APP_SOURCE_PATH":            r.Source.Path,
			"ARGOCD_APP_SOURCE_REPO_URL":        withoutCredentials(r.Source.RepoURL),
			"ARGOCD_APP_SOURCE_TARGET_REVISION": r.Source.TargetRevision,
		}[name]
		if !ok {
			r.Warn("an option holds a $variable that is not defined and reads as empty: write $$ for a dollar sign")
		}
		return known
	})
}

// revisionVariables gives the number of characters of the revision that each variable holds.
var revisionVariables = map[string]int{"ARGOCD_APP_REVISION": 128, "ARGOCD_APP_REVISION_SHORT": 7, "ARGOCD_APP_REVISION_SHORT_8": 8}
