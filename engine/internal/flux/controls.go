package flux

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/internal/fault"
)

func (common) Pause(map[string]any) []foreign.Edit {
	return []foreign.Edit{foreign.Set(true, "spec", "suspend")}
}

func (common) Pausing() string {
	return "Flux starts no further reconciliation. One that is under way cannot be ended, and runs on."
}

func (common) Reverts(app *foreign.App) string {
	if app.Healing {
		return "Flux reverts it at its next interval"
	}
	return "the next upgrade reverts it"
}

func (common) Resume() []foreign.Edit {
	return []foreign.Edit{foreign.Set(nil, "spec", "suspend")}
}

func request(key cluster.Key, now time.Time, names ...string) foreign.Patch {
	annotations := map[string]any{}
	for _, name := range names {
		annotations[name] = now.UTC().Format(time.RFC3339Nano)
	}
	return foreign.Patch{Object: key, Body: map[string]any{"metadata": map[string]any{"annotations": annotations}}}
}

// Refresh has the source fetched. Asking the app itself would be a sync.
func (common) Refresh(app *foreign.App, _ bool, now time.Time) []foreign.Patch {
	return []foreign.Patch{request(app.Source, now, requestedAt)}
}

func (c common) Sync(app *foreign.App, _ map[string]any, asked foreign.SyncRequest) (map[string]any, error) {
	switch {
	case asked.Rollback:
		return nil, foreign.Unsupported("Revert the commit, or pin the source to the earlier revision.", "Flux has no rollback that can be asked for")
	case len(asked.Objects) > 0:
		return nil, foreign.Unsupported("Sync the whole app.", "Flux cannot sync chosen objects")
	case app.Suspended:
		return nil, foreign.Unsupported("Resume it, which syncs it too.", "Flux does not sync a paused app")
	case asked.Prune && !app.Definition.Prune:
		return nil, foreign.Unsupported("Set spec.prune in the Kustomization.", "Flux cannot prune for one sync only")
	case c.group == helmGroup && asked.Drifted && !app.Healing:
		// Without drift correction only an upgrade writes the objects again.
		return request(app.Key, asked.Now, requestedAt, "reconcile.fluxcd.io/forceAt").Body, nil
	}
	return request(app.Key, asked.Now, requestedAt).Body, nil
}

func (common) Terminate(map[string]any) (map[string]any, error) {
	return nil, foreign.Unsupported("Pause the app, so that no other follows.", "Flux cannot end a reconciliation that is under way")
}

func (common) Respect() []foreign.Edit { return nil }

// ignoreRule is an entry of spec.ignore or spec.driftDetection.ignore.
type ignoreRule struct {
	Paths  []string `json:"paths"`
	Target struct {
		Group              string `json:"group,omitempty"`
		Version            string `json:"version,omitempty"`
		Kind               string `json:"kind,omitempty"`
		Name               string `json:"name,omitempty"`
		Namespace          string `json:"namespace,omitempty"`
		LabelSelector      string `json:"labelSelector,omitempty"`
		AnnotationSelector string `json:"annotationSelector,omitempty"`
	} `json:"target,omitzero"`
}

func (c common) Ignore(rule ignore.Rule) (foreign.Edit, error) {
	group, kind := strings.TrimPrefix(rule.Group, "*"), strings.TrimPrefix(rule.Kind, "*")
	if len(rule.JQ)+len(rule.Managers) > 0 || strings.ContainsAny(rule.Group+rule.Kind, "?[{") || strings.Contains(group+kind, "*") {
		return foreign.Edit{}, foreign.Unsupported("Name the field by a JSON pointer, such as /spec/replicas.", "Flux's ignore rules know no jq expressions, managers or globs")
	}
	entry := ignoreRule{Paths: rule.Pointers}
	entry.Target.Group, entry.Target.Kind, entry.Target.Name, entry.Target.Namespace = group, kind, rule.Name, rule.Namespace
	return foreign.Append(entry, c.ignorePath...), nil
}

var plainName = regexp.MustCompile(`^[\w.:-]*$`)

// readRules gives up on the diff at a rule that it cannot follow, since its fates would be wrong.
func readRules(app *foreign.App, entries []ignoreRule) {
	for _, entry := range entries {
		to := entry.Target
		rule := ignore.Rule{Group: anyIfEmpty(to.Group), Kind: anyIfEmpty(to.Kind), Name: to.Name, Namespace: to.Namespace, Pointers: entry.Paths}
		if _, err := ignore.Compile(rule); err != nil || to.Version+to.LabelSelector+to.AnnotationSelector != "" ||
			!plainName.MatchString(to.Group+to.Kind+to.Name+to.Namespace) || slices.Contains(entry.Paths, "") {
			missing(app, fault.New(fault.Diff, fault.Other, "", "an ignore rule with a selector, a version, a pattern or an empty path is not supported"))
			continue
		}
		app.Own = append(app.Own, rule)
	}
}

func anyIfEmpty(name string) string {
	if name == "" {
		return "*"
	}
	return name
}

// missing keeps the first reason why there is no diff.
func missing(app *foreign.App, why *fault.Error) {
	if app.Recipe.Missing == nil {
		app.Recipe.Missing = why
	}
}
