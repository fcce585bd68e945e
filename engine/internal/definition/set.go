package definition

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// maxGenerated bounds what one generator yields; a matrix multiplies quickly.
const maxGenerated = 10_000

// Set is an ApplicationSet.
type Set struct {
	Name, Namespace string

	place place
	// spec is read from data.
	spec     setSpec
	data     []byte
	warnings []string

	mu           sync.Mutex
	repositories []sources.Source
}

// Generators is what a Set's generators may look at.
type Generators struct {
	// Files gives the top of a repository at the source's revision.
	Files    func(context.Context, sources.Source) (fs.FS, error)
	Clusters []Cluster
}

// Cluster is a kubeconfig context, as the clusters generator sees it.
type Cluster struct {
	Name, Server string
	// Local marks the connected cluster, which is generated as in-cluster.
	Local bool
}

type setSpec struct {
	GoTemplate        bool              `json:"goTemplate"`
	GoTemplateOptions []string          `json:"goTemplateOptions"`
	Generators        []json.RawMessage `json:"generators"`
	Template          map[string]any    `json:"template"`
	TemplatePatch     string            `json:"templatePatch"`
	// Selectors always apply, at every depth, as they do since Argo CD 3.
	ApplyNestedSelectors         bool            `json:"applyNestedSelectors"`
	SyncPolicy                   json.RawMessage `json:"syncPolicy"`
	Strategy                     json.RawMessage `json:"strategy"`
	PreservedFields              json.RawMessage `json:"preservedFields"`
	IgnoreApplicationDifferences json.RawMessage `json:"ignoreApplicationDifferences"`
}

func (r *reader) set(meta metadata, data []byte) (*Set, error) {
	s := &Set{Name: meta.Name, Namespace: meta.Namespace, place: r.place, data: data}
	if err := r.decode("spec", data, &s.spec); err != nil {
		return nil, err
	}
	r.unhonoured(map[string]json.RawMessage{
		"spec.syncPolicy": s.spec.SyncPolicy, "spec.strategy": s.spec.Strategy,
		"spec.preservedFields": s.spec.PreservedFields, "spec.ignoreApplicationDifferences": s.spec.IgnoreApplicationDifferences,
	})
	if len(s.spec.Generators) == 0 {
		return nil, r.fail("spec.generators", "Add a list, git, clusters or matrix generator.", "there is none%s", r.misspellings())
	}
	for i, option := range s.spec.GoTemplateOptions {
		if !slices.Contains(templateOptions, option) {
			return nil, r.fail(fmt.Sprintf("spec.goTemplateOptions[%d]", i), "Use one of "+strings.Join(templateOptions, ", ")+".", "%q is unknown", option)
		}
	}
	for i, data := range s.spec.Generators {
		if err := s.check(r, fmt.Sprintf("spec.generators[%d]", i), data); err != nil {
			return nil, err
		}
	}
	for _, warning := range r.warnings {
		s.warnings = append(s.warnings, r.subject+": "+warning)
	}
	return s, nil
}

// check reads a generator ahead of its use, for its errors, warnings and repository.
func (s *Set) check(r *reader, field string, data []byte) error {
	g, err := r.generator(field, data)
	switch {
	case err != nil:
		return err
	case g.Git != nil && !strings.Contains(g.Git.RepoURL+g.Git.Revision, "{{"):
		_, err = s.repository(field+".git", g.Git)
	case g.Matrix != nil:
		for i, child := range g.Matrix.Generators {
			if err := s.check(r, fmt.Sprintf("%s.matrix.generators[%d]", field, i), child); err != nil {
				return err
			}
		}
	}
	return err
}

// repository resolves a git generator's source, and notes it for Repositories.
func (s *Set) repository(field string, git *gitGenerator) (sources.Source, error) {
	source := sources.Source{RepoURL: git.RepoURL, TargetRevision: git.Revision}
	if err := (&reader{place: s.place}).source(field, &source); err != nil {
		return source, err
	}
	s.note(source)
	return source, nil
}

func (s *Set) note(source sources.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.repositories, source) {
		s.repositories = append(s.repositories, source)
	}
}

// Repositories are those whose changes call for a new Generate. One whose URL
// is a template is among them once Generate has filled it in.
func (s *Set) Repositories() []sources.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repositories)
}

// Generate returns all of the set's apps, or an error and none.
func (s *Set) Generate(ctx context.Context, from Generators) ([]*App, error) {
	documents, err := s.documents(ctx, from)
	if err != nil {
		return nil, err
	}
	var apps []*App
	names := map[string]bool{}
	for _, document := range documents {
		app, err := s.app(document)
		if err != nil {
			return nil, err
		}
		if names[app.Name] {
			return nil, s.place.fail("spec.template.metadata.name", "Use a parameter that tells the apps apart.", "two generated apps are named %s", app.Name)
		}
		names[app.Name], apps = true, append(apps, app)
	}
	return apps, nil
}

// expand runs the generators and the templates. It returns each Application in JSON.
func (s *Set) expand(ctx context.Context, from Generators) (documents [][]byte, err error) {
	run := &generation{set: s, from: from, reader: reader{place: s.place}, templates: newTemplates(s.spec)}
	run.strict = newTemplates(setSpec{GoTemplate: s.spec.GoTemplate, GoTemplateOptions: []string{"missingkey=error"}})
	for i, data := range s.spec.Generators {
		field := fmt.Sprintf("spec.generators[%d]", i)
		g, err := run.generator(field, data)
		if err != nil {
			return nil, err
		}
		all, err := run.generate(ctx, field, g, nil)
		if err != nil {
			return nil, err
		}
		template := overlay(s.spec.Template, g.template())
		for _, values := range all {
			document, err := run.document(template, copyParams(values))
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// overlay merges maps deeply, and skips empty values. The CRD requires some keys in a generator's template, so people
// write them empty without meaning to set them.
func overlay(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base))
	for key, value := range base {
		merged[key] = value
	}
	for key, value := range over {
		if inner, isMap := value.(map[string]any); isMap {
			below, _ := merged[key].(map[string]any)
			if len(inner) > 0 || below != nil || key == "automated" {
				merged[key] = overlay(below, inner)
			}
		} else if value != nil && value != "" {
			merged[key] = value
		}
	}
	return merged
}

func (run *generation) document(template map[string]any, values params) ([]byte, error) {
	filled, err := run.templates.fill(template, values)
	if err != nil {
		return nil, run.fail("spec.template", templateRemedy, "%v", err)
	}
	document, err := json.Marshal(overlay(filled.(map[string]any), map[string]any{"apiVersion": argoGroup + "/v1alpha1", "kind": "Application"}))
	if err == nil && run.set.spec.TemplatePatch != "" {
		document, err = run.patch(document, values)
	}
	if err != nil {
		return nil, run.fail("spec.templatePatch", templateRemedy, "%v", err)
	}
	return document, nil
}

// app reads a generated Application.
func (s *Set) app(document []byte) (*App, error) {
	at := s.place
	at.line, at.node = at.lineOf("spec.template"), nil
	app, _, err := parse(document, at)
	if err != nil {
		return nil, err
	}
	if app == nil {
		return nil, s.place.fail("spec.templatePatch", "Remove kind from the patch.", "it changes the kind")
	}
	app.Namespace = s.Namespace
	app.Warnings = append(app.Warnings, s.warnings...)
	return app, nil
}

func (run *generation) patch(document []byte, values params) ([]byte, error) {
	filled, err := run.templates.text(run.set.spec.TemplatePatch, values)
	if err != nil {
		return nil, err
	}
	patches, err := manifest.Parse("the filled-in patch", []byte(filled))
	for _, patch := range patches {
		if document, err = jsonpatch.MergePatch(document, patch.JSON); err != nil {
			break
		}
	}
	return document, err
}
