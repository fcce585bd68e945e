package sources

import (
	"context"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/edit/plan"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
)

// DefinitionOptions are PlanOptions for an app that has a definition, or renders those of others.
type DefinitionOptions struct {
	PlanOptions
	// Inline allows edits of the values, parameters and patches that the app's sources hold themselves.
	// No file has those: see KeepPlan.Redefinition.
	Inline bool
	// Definitions says that the changed objects define other apps. A change's path may then go on into a text of YAML.
	Definitions bool
}

// reach is what the drafts of a Fetched may edit beyond the usual.
type reach struct {
	inline, definitions bool
	// texts is as in a render's Trial.
	texts map[string][][]Step
}

// PlanKeepDefined is PlanKeepWith with more options.
func (s *Store) PlanKeepDefined(ctx context.Context, fetched *Fetched, changes []Change, options DefinitionOptions) (*KeepPlan, error) {
	reaching := *fetched
	reaching.reach = reach{inline: options.Inline, definitions: options.Definitions, texts: map[string][][]Step{}}
	if options.Definitions {
		var err error
		if changes, err = s.openTexts(ctx, &reaching, changes); err != nil {
			return nil, asFault(err)
		}
	}
	return s.PlanKeepWith(ctx, &reaching, changes, options.PlanOptions)
}

// openTexts prepares the changes that go into texts. A chart's text is compared by its meaning. Any other is edited as it
// is written, and becomes one change.
func (s *Store) openTexts(ctx context.Context, fetched *Fetched, changes []Change) (opened []Change, err error) {
	for _, change := range changes {
		content := any(change.Object.Value())
		_, steps := embedded.TextOn(content, change.Path)
		if steps < 0 {
			opened = append(opened, change)
			continue
		}
		d, err := s.newDraft(fetched, change.Object.Source, nil)
		if err != nil {
			return nil, err
		}
		layout, err := render.Describe(ctx, d.Input(nil), change.Object)
		if err != nil {
			return nil, err
		}
		id, text := change.Object.ID(), change.Path[:steps]
		same := func(path []Step) bool { return reflect.DeepEqual(path, text) }
		if layout.Tool == render.Helm {
			fetched.reach.texts[id] = append(slices.DeleteFunc(fetched.reach.texts[id], same), text)
			opened = append(opened, change)
			continue
		}
		i := slices.IndexFunc(opened, func(other Change) bool { return other.Object == change.Object && same(other.Path) })
		if i < 0 {
			i, opened = len(opened), append(opened, Change{Object: change.Object, Path: text, Label: change.Label})
		} else if content, err = opened[i].On(content); err != nil {
			return nil, err
		}
		if content, err = change.On(content); err != nil {
			return nil, err
		}
		opened[i].Value, _ = manifest.Get(content, text)
	}
	return opened, nil
}

func (c Change) folded(content any) (edit.Change, error) {
	return edit.Change{Path: c.Path, Value: c.Value, Remove: c.Remove}.Folded(content)
}

// On returns a changed copy of unstructured content. The path may go on into a text of YAML, which keeps its layout.
func (c Change) On(content any) (any, error) {
	change, err := c.folded(content)
	if err != nil {
		return nil, err
	}
	return change.On(content)
}

// NewKeepPlan makes a plan without edits.
func NewKeepPlan(app string) *KeepPlan {
	return &KeepPlan{app: app, files: map[fileKey]*editedFile{}}
}

// Redefinition gives an app's sources before and after a plan that PlanKeepDefined has made of them. after is nil if they
// stay as they are. Otherwise the plan is whole only with the edits that give the app those sources.
func (p *KeepPlan) Redefinition(fetched *Fetched) (before, after []Source) {
	before = fetched.request.Sources
	for index, source := range before {
		after = append(after, withInline(source, index, p.files))
	}
	if reflect.DeepEqual(before, after) {
		return before, nil
	}
	return before, after
}

// Include adds the edits and side effects of another plan, which must not edit the same file.
func (p *KeepPlan) Include(other *KeepPlan) error {
	for _, file := range other.edited() {
		if p.files[file.fileKey] != nil {
			return fmt.Errorf("%s would need two separate edits, so keep one field at a time", file.shown)
		}
		p.files[file.fileKey] = file
	}
	p.Files, p.SideEffects = append(p.Files, other.Files...), append(p.SideEffects, other.SideEffects...)
	return nil
}

// HideContext leaves the unchanged lines out of the plan's diffs, for files that may hold secrets under any name.
func (p *KeepPlan) HideContext() { p.describe(true) }

func (p *KeepPlan) describe(feedsSecret bool) {
	p.Files = nil
	for _, file := range p.edited() {
		p.Files = append(p.Files, file.describe(feedsSecret))
	}
}

// rootRef names a repository's top, which a source's own tree is not for a local folder.
const rootRef = "root"

func (s *Store) draftOfRoot(ctx context.Context, kept *KeepPlan, request Request) (*draft, error) {
	request.Sources = slices.Clone(request.Sources[:1])
	request.Sources[0].Ref = rootRef
	fetched, err := s.Fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	return s.newDraft(fetched, 0, kept.files)
}

// FilesAfter is Files, with a plan's edits.
func (s *Store) FilesAfter(ctx context.Context, kept *KeepPlan, request Request) (fs.FS, error) {
	d, err := s.draftOfRoot(ctx, kept, request)
	if err != nil {
		return nil, err
	}
	return d.Input(nil).Refs[rootRef].FS, nil
}

// PlanKeepInFile returns a plan with one more edit, of a file that FilesAfter gives. The caller must prove what that does.
func (s *Store) PlanKeepInFile(ctx context.Context, kept *KeepPlan, request Request, name string, change Change) (*KeepPlan, error) {
	d, err := s.draftOfRoot(ctx, kept, request)
	if err != nil {
		return nil, err
	}
	file, data, err := d.Open(render.File{Ref: rootRef, Path: name})
	if err != nil {
		return nil, asFault(err)
	}
	content, _ := embedded.Parse(string(manifest.TrimMark(data)))
	if sealed.IsDocument(content) {
		return nil, asFault(fmt.Errorf("%s is encrypted with SOPS", name))
	}
	folded, err := change.folded(content)
	if err == nil {
		data, err = edit.Apply(name, data, 0, folded)
	}
	more := &KeepPlan{app: kept.app, files: d.with(plan.Edits{file: data})}
	more.describe(false)
	return more, asFault(err)
}
