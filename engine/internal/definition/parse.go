package definition

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/sources"
)

const (
	argoGroup  = "argoproj.io"
	argoPrefix = "argocd.argoproj.io/"
)

// IsDefinition reports whether objects of this type define apps.
func IsDefinition(group, kind string) bool {
	return group == argoGroup && (kind == "Application" || kind == "ApplicationSet")
}

type envelope struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Spec       json.RawMessage `json:"spec"`
	Status     json.RawMessage `json:"status"`
	Operation  json.RawMessage `json:"operation"`
}

type metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Finalizers  []string          `json:"finalizers"`
}

type applicationSpec struct {
	Project              string           `json:"project"`
	Source               *sources.Source  `json:"source"`
	Sources              []sources.Source `json:"sources"`
	Destination          Destination      `json:"destination"`
	SyncPolicy           syncPolicy       `json:"syncPolicy"`
	IgnoreDifferences    []ignore.Rule    `json:"ignoreDifferences"`
	Info                 json.RawMessage  `json:"info"`
	RevisionHistoryLimit json.RawMessage  `json:"revisionHistoryLimit"`
	SourceHydrator       json.RawMessage  `json:"sourceHydrator"`
}

// Parse reads one Application or ApplicationSet, which is at line of file.
// Relative repoURLs start from baseDir, and are refused when it is empty.
func Parse(document []byte, file string, line int, baseDir string) (*App, *Set, error) {
	return parse(document, place{file: file, line: line, baseDir: baseDir})
}

func parse(document []byte, at place) (*App, *Set, error) {
	r := &reader{place: at}
	var outer envelope
	if err := r.decode("", document, &outer); err != nil {
		return nil, nil, err
	}
	if group, _, _ := strings.Cut(outer.APIVersion, "/"); !IsDefinition(group, outer.Kind) {
		return nil, nil, r.fail("kind", "Use Argo CD's Application or ApplicationSet.", "%s %s defines no app", outer.APIVersion, outer.Kind)
	}
	meta, err := r.metadata(outer)
	if err != nil {
		return nil, nil, err
	}
	if outer.Kind == "ApplicationSet" {
		set, err := r.set(meta, outer.Spec)
		return nil, set, err
	}
	r.unhonoured(map[string]json.RawMessage{"operation": outer.Operation})
	app, err := r.application(meta, outer.Spec)
	return app, nil, err
}

func (r *reader) metadata(outer envelope) (metadata, error) {
	var meta metadata
	// Use a separate reader, so that an exported object's uid and similar fields cause no warning.
	if err := (&reader{place: r.place}).decode("metadata", outer.Metadata, &meta); err != nil {
		return meta, err
	}
	if len(validation.IsDNS1123Subdomain(meta.Name)) > 0 || len(meta.Name) > maxAppName {
		return meta, r.fail("metadata.name", nameRule, "%q is no valid name", meta.Name)
	}
	r.subject = outer.Kind + "/" + meta.Name
	return meta, nil
}

func (r *reader) application(meta metadata, data []byte) (*App, error) {
	var spec applicationSpec
	if err := r.decode("spec", data, &spec); err != nil {
		return nil, err
	}
	r.unhonoured(map[string]json.RawMessage{
		"spec.info": spec.Info, "spec.revisionHistoryLimit": spec.RevisionHistoryLimit, "spec.sourceHydrator": spec.SourceHydrator,
	})
	app := &App{
		Name: meta.Name, Namespace: meta.Namespace, Labels: meta.Labels, Project: spec.Project,
		Destination: spec.Destination, File: r.file, Line: r.line,
	}
	var err error
	if app.Sources, err = r.sources(spec); err != nil {
		return nil, err
	}
	if err := r.destination(spec.Destination); err != nil {
		return nil, err
	}
	if err := r.policy(app, spec.SyncPolicy); err != nil {
		return nil, err
	}
	if app.Ignore, err = r.rules(spec.IgnoreDifferences); err != nil {
		return nil, err
	}
	r.annotations(app, meta)
	app.Warnings = r.warnings
	return app, nil
}

// unhonoured warns of each of these fields that is set.
func (r *reader) unhonoured(fields map[string]json.RawMessage) {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{"", "null", "{}", "[]"}, string(fields[field])) {
			r.warn("%s is not honoured", field)
		}
	}
}

func (r *reader) sources(spec applicationSpec) ([]sources.Source, error) {
	switch {
	case len(spec.Sources) == 0 && spec.Source == nil:
		return nil, r.fail("spec", "Add spec.source with a repoURL.", "there is no source%s", r.misspellings())
	case len(spec.Sources) == 0:
		err := r.source("spec.source", spec.Source)
		return []sources.Source{*spec.Source}, err
	case spec.Source != nil:
		r.warn("spec.source has no effect, because spec.sources is set")
	}
	for i := range spec.Sources {
		if err := r.source(fmt.Sprintf("spec.sources[%d]", i), &spec.Sources[i]); err != nil {
			return nil, err
		}
	}
	return spec.Sources, nil
}

// misspellings adds the warnings so far to an error about an absent key, which one of them may explain.
func (r *reader) misspellings() string {
	if len(r.warnings) == 0 {
		return ""
	}
	return " (" + strings.Join(r.warnings, "; ") + ")"
}

func (r *reader) source(field string, source *sources.Source) error {
	if source.Fallback != nil { // it names local files, so only a flag may set it
		source.Fallback = nil
		r.warn("%s.reconsoleFallback is not a known key and has no effect", field)
	}
	switch {
	case source.RepoURL == "":
		return r.fail(field, "Give a URL, or a path relative to this file.", "there is no repoURL%s", r.misspellings())
	case source.Ref != "" && source.Chart != "":
		return r.fail(field+".ref", "Put the values in a Git source of their own.", "a chart cannot be a ref")
	}
	return r.locate(field, source)
}

func (r *reader) destination(d Destination) error {
	if d.Server != "" && d.Name != "" {
		return r.fail("spec.destination", "Remove one of the two.", "both server and name are set")
	}
	if d.Namespace != "" && len(validation.IsDNS1123Label(d.Namespace)) > 0 {
		return r.fail("spec.destination.namespace", "Use lower-case letters, digits and hyphens.", "%q is no valid namespace", d.Namespace)
	}
	// Without this check, a misspelt key would send the app to whichever cluster is connected.
	if d.Server == "" && d.Name == "" && slices.ContainsFunc(r.warnings, func(warning string) bool {
		return strings.HasPrefix(warning, "spec.destination") || strings.HasSuffix(warning, "did you mean destination?")
	}) {
		return r.fail("spec.destination", "Give a server or a name.", "it names no cluster%s", r.misspellings())
	}
	return nil
}

func (r *reader) rules(rules []ignore.Rule) ([]ignore.Rule, error) {
	var kept []ignore.Rule
	for i, rule := range rules {
		field := fmt.Sprintf("spec.ignoreDifferences[%d]", i)
		if len(rule.Pointers)+len(rule.JQ)+len(rule.Managers) == 0 {
			r.warn("%s names no field and has no effect", field)
			continue
		}
		if _, err := ignore.Compile(rule); err != nil {
			return nil, r.wrap(field, err)
		}
		kept = append(kept, rule)
	}
	return kept, nil
}

// parentAnnotations are meant for the parent app that applies this Application, and not for the app that it defines.
var parentAnnotations = []string{"sync-wave", "sync-options", "tracking-id", "installation-id"}

func (r *reader) annotations(app *App, meta metadata) {
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		name, value := strings.TrimPrefix(key, argoPrefix), meta.Annotations[key]
		switch {
		case !strings.Contains(key, argoGroup+"/"), slices.Contains(parentAnnotations, name):
		case name == "compare-options":
			r.compareOptions(app, value)
		case name == "skip-reconcile":
			if skip, _ := strconv.ParseBool(value); skip {
				app.AutoSync, app.SelfHeal = false, false
				r.warn("the annotation %s only switches automatic syncs off; the app is still compared", key)
			}
		default:
			r.warn("the annotation %s is not honoured", key)
		}
	}
	for _, finalizer := range meta.Finalizers {
		if strings.HasPrefix(finalizer, "resources-finalizer.") {
			r.warn("the finalizer %s is not honoured: removing an app asks whether its objects go or stay", finalizer)
		}
	}
}

func (r *reader) compareOptions(app *App, list string) {
	for _, option := range splitOptions(list) {
		switch option {
		case "IncludeMutationWebhook=true":
			app.IncludeMutationWebhook = true
		case "IncludeMutationWebhook=false", "ServerSideDiff=true", "IgnoreExtraneous":
		default:
			r.warn("the compare option %s is not honoured", option)
		}
	}
}

// unmarshal reads JSON as Kubernetes does: keys by exact case, whole numbers as int64.
func unmarshal(data []byte, into any) error {
	return strictjson.UnmarshalCaseSensitivePreserveInts(data, into)
}
