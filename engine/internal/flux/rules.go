package flux

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/internal/fault"
)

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

// coreGroup is the pattern for the group without a name. An empty pattern would match every group.
const coreGroup = "^$"

func (c common) Ignore(rule ignore.Rule) (foreign.Edit, error) {
	group, kind := strings.TrimPrefix(rule.Group, "*"), strings.TrimPrefix(rule.Kind, "*")
	if len(rule.JQ)+len(rule.Managers) > 0 || strings.ContainsAny(rule.Group+rule.Kind, "?[{") || strings.Contains(group+kind, "*") {
		return foreign.Edit{}, foreign.Unsupported("Name the field by a JSON pointer, such as /spec/replicas.", "Flux's ignore rules know no jq expressions, managers or globs")
	}
	if rule.Group == "" {
		group = coreGroup
	}
	entry := ignoreRule{Paths: rule.Pointers}
	entry.Target.Group, entry.Target.Kind, entry.Target.Name, entry.Target.Namespace = group, kind, rule.Name, rule.Namespace
	return foreign.Append(entry, c.ignorePath...), nil
}

// Unignore takes a rule for the core group to mean one for every group too, as earlier versions of reconsole stored it.
func (c common) Unignore(content map[string]any, rule ignore.Rule) (edit foreign.Edit, found bool) {
	for _, rule.Group = range []string{rule.Group, cmp.Or(rule.Group, "*")} {
		if edit, found = foreign.RemoveFirst(content, c.ignorePath, func(entry ignoreRule) bool {
			stored, plain := entry.asRule()
			usable, _, _ := foreign.UsableRule(stored)
			return plain && (stored.Equal(rule) || usable.Equal(rule))
		}); found {
			break
		}
	}
	return edit, found
}

var plainName = regexp.MustCompile(`^[\w.:-]*$`)

// asRule gives the entry in Argo CD's format. plain is false if that cannot express it.
func (r ignoreRule) asRule() (rule ignore.Rule, plain bool) {
	to := r.Target
	rule = ignore.Rule{Group: cmp.Or(to.Group, "*"), Kind: cmp.Or(to.Kind, "*"), Name: to.Name, Namespace: to.Namespace, Pointers: r.Paths}
	if to.Group == coreGroup {
		rule.Group, to.Group = "", ""
	}
	return rule, to.Version+to.LabelSelector+to.AnnotationSelector == "" && plainName.MatchString(to.Group+to.Kind+to.Name+to.Namespace) && !r.whole()
}

func (r ignoreRule) whole() bool { return slices.Contains(r.Paths, "") }

// scopedRule is an ignore rule that Argo CD's format cannot express. It has a pattern, a version or a selector, or it
// ignores whole objects.
type scopedRule struct {
	// patterns are for the group, version, kind, namespace and name.
	patterns            []*regexp.Regexp
	labels, annotations labels.Selector
	// fields is nil where the whole object is ignored.
	fields *ignore.Compiled
}

// readRules adds the simple rules to app.Own, and returns the others. With a malformed target the app has no diff,
// because Flux fails on it too. A malformed path only has no effect.
func readRules(app *foreign.App, entries []ignoreRule) (scoped []scopedRule) {
	app.RenderInputs.Fingerprint = fmt.Sprint(entries)
	for _, entry := range entries {
		if !entry.whole() {
			usable, warnings, ok := foreign.UsableRule(ignore.Rule{Group: "*", Kind: "*", Pointers: entry.Paths})
			if app.Warnings, entry.Paths = append(app.Warnings, warnings...), usable.Pointers; !ok {
				continue
			}
		}
		if rule, plain := entry.asRule(); plain {
			app.Own = append(app.Own, rule)
		} else if compiled, err := entry.compile(); err == nil {
			scoped = append(scoped, compiled)
		} else {
			setNoDiff(app, fault.New(fault.Diff, fault.Render, "Correct it in the "+app.Key.Kind+".", "an ignore rule cannot be used: %v", err))
		}
	}
	return scoped
}

func (r ignoreRule) compile() (scoped scopedRule, err error) {
	to := r.Target
	for _, pattern := range []string{to.Group, to.Version, to.Kind, to.Namespace, to.Name} {
		compiled, err := regexp.Compile("^(?:" + cmp.Or(pattern, ".*") + ")$")
		if err != nil {
			return scoped, err
		}
		scoped.patterns = append(scoped.patterns, compiled)
	}
	if scoped.labels, err = labels.Parse(to.LabelSelector); err == nil {
		scoped.annotations, err = labels.Parse(to.AnnotationSelector)
	}
	if err == nil && !r.whole() {
		scoped.fields, err = ignore.Compile(ignore.Rule{Group: "*", Kind: "*", Pointers: r.Paths})
	}
	return scoped, err
}

func (r scopedRule) selects(key cluster.Key, manifest map[string]any) bool {
	object := unstructured.Unstructured{Object: manifest}
	for i, value := range []string{key.Group, object.GroupVersionKind().Version, key.Kind, key.Namespace, key.Name} {
		if !r.patterns[i].MatchString(value) {
			return false
		}
	}
	return r.labels.Matches(labels.Set(object.GetLabels())) && r.annotations.Matches(labels.Set(object.GetAnnotations()))
}

func (r postRenderer) Rules(key cluster.Key, manifest map[string]any) (rules []*ignore.Compiled) {
	for _, rule := range r.scoped {
		if rule.fields != nil && rule.selects(key, manifest) {
			rules = append(rules, rule.fields)
		}
	}
	return rules
}

func (r postRenderer) ignoresWhole(manifest map[string]any, live *cluster.Object) bool {
	return live != nil && slices.ContainsFunc(r.scoped, func(rule scopedRule) bool { return rule.fields == nil && rule.selects(live.Key, manifest) })
}
