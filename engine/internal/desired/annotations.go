package desired

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	argoPrefix = "argocd.argoproj.io/"
	helmPrefix = "helm.sh/"
)

// Annotations are those of Argo CD and Helm that say how an object is synced.
type Annotations map[string]string

// AnnotationsOf reads them from an object's JSON.
func AnnotationsOf(object []byte) Annotations {
	var metadata struct{ Annotations map[string]json.RawMessage }
	// Annotations of the wrong type are for the schema check to report.
	_ = cluster.DecodeMetadata(object, &metadata)
	annotations := Annotations{}
	for name, raw := range metadata.Annotations {
		if strings.HasPrefix(name, argoPrefix) || strings.HasPrefix(name, helmPrefix) {
			var value string
			if json.Unmarshal(raw, &value) != nil {
				value = string(raw)
			}
			annotations[name] = value
		}
	}
	return annotations
}

// Options lays the object's sync options over those of its app. The warnings name options that are not honoured.
func (a Annotations) Options(app definition.Options) (options definition.Options, warnings []string) {
	return app.Merge(a[argoPrefix+"sync-options"])
}

// Wave is the sync wave, or else Helm's hook weight, or else 0. As in Helm and Argo CD, a weight that is no number is 0.
func (a Annotations) Wave() (int, error) {
	spelt := a[argoPrefix+"sync-wave"]
	if spelt == "" {
		weight, _ := strconv.Atoi(strings.TrimSpace(a[helmPrefix+"hook-weight"]))
		return weight, nil
	}
	wave, err := strconv.Atoi(strings.TrimSpace(spelt))
	if err != nil {
		return 0, fault.New(fault.Diff, fault.Render, `Use a whole number, such as "-1".`, "the sync wave %q is not a number", spelt)
	}
	return wave, nil
}

// ObjectWave is Wave for a live object that is no hook. For a bare target its weight means nothing, as in Helm.
// A sync refuses a wave that is not a number, so only an edit by hand can give one. It counts as 0.
func (a Annotations) ObjectWave(bare bool) int {
	if bare && a[argoPrefix+"sync-wave"] == "" {
		return 0
	}
	wave, _ := a.Wave()
	return wave
}

// IgnoreExtraneous reports whether the object may linger outside the source without making its app out of sync.
func (a Annotations) IgnoreExtraneous() bool {
	return slices.Contains(splitList(a[argoPrefix+"compare-options"]), "IgnoreExtraneous")
}

// HelmKeeps reports whether Helm's resource policy forbids deleting the object.
func (a Annotations) HelmKeeps() bool { return a[helmPrefix+"resource-policy"] == "keep" }

// Hook is nil for an object that is no hook.
func (a Annotations) Hook() *Hook {
	events := splitList(cmp.Or(a[argoPrefix+"hook"], a[helmPrefix+"hook"]))
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil
	}
	policies := splitList(a[argoPrefix+"hook-delete-policy"] + "," + a[helmPrefix+"hook-delete-policy"])
	has := func(argo, helm string) bool {
		return slices.Contains(policies, argo) || slices.Contains(policies, helm)
	}
	return &Hook{
		Events:          events,
		OfHelm:          a[argoPrefix+"hook"] == "",
		DeleteBefore:    len(policies) == 0 || has("BeforeHookCreation", "before-hook-creation"),
		DeleteOnSuccess: has("HookSucceeded", "hook-succeeded"),
		DeleteOnFailure: has("HookFailed", "hook-failed"),
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}
