package plan

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
)

// overlay proposes edits of the app's own kustomization, and of the files in its folder that it names.
type overlay struct {
	*planner
	file    render.File
	content any
}

func (p *planner) kustomize() (Result, error) {
	o, err := p.overlay()
	if err != nil {
		return Result{}, err
	}
	verb := "set it"
	if p.change.Remove {
		verb = "remove it"
	}
	return p.bestEdit(chain(o.proposals(), o.withoutReplicasEntry()),
		fmt.Errorf("no patch in the app's kustomization can %s: something later in the build overrides it, such as labels, a replacement, a transformer or the Application's own options", verb))
}

func (p *planner) overlay() (*overlay, error) {
	file, data, err := p.Open(render.File{Path: p.layout.Kustomization})
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(file.Path, data)
	if err != nil {
		return nil, err
	}
	o := &overlay{planner: p, file: file}
	if len(documents) > 0 {
		o.content = documents[0].Value
	}
	return o, nil
}

// proposals tries to change existing entries before it adds new ones.
func (o *overlay) proposals() proposals {
	return chain(o.shorthands(false), o.inGenerators(false), o.inPatches(false), o.inOwnResource(), o.shorthands(true), o.inGenerators(true), o.inPatches(true), o.newPatches())
}

func chain(groups ...proposals) proposals {
	return func(yield func(Edits, error) bool) {
		for _, group := range groups {
			for edits, err := range group {
				if !yield(edits, err) {
					return
				}
			}
		}
	}
}

// withoutReplicasEntry removes the replicas where an entry of `replicas` sets them, and something beneath it too.
func (o *overlay) withoutReplicasEntry() proposals {
	return func(yield func(Edits, error) bool) {
		if !o.change.Remove {
			return
		}
		for _, removal := range o.replicas(false) {
			first, err := o.edited(o.file, 0, removal)
			rest := *o.planner
			rest.Source = editedSource{o.Source, first}
			var then *overlay
			if err == nil {
				then, err = rest.overlay()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for edits, err := range then.proposals() {
				if !yield(first.and(edits), err) {
					return
				}
			}
		}
	}
}

// own returns a file that the kustomization names, if it lies in the overlay's folder.
func (o *overlay) own(name string) (render.File, []byte, bool) {
	file, data, err := o.Open(render.File{Path: path.Join(path.Dir(o.layout.Kustomization), name)})
	dir := path.Dir(o.file.Path)
	return file, data, err == nil && (dir == "." || strings.HasPrefix(file.Path, dir+"/"))
}

func (o *overlay) list(field string) []any { return listAt(o.content, manifest.Step{Field: field}) }

func (o *overlay) inOwnResource() proposals {
	for _, entry := range o.list("resources") {
		name, _ := entry.(string)
		if path.Join(path.Dir(o.layout.Kustomization), name) != strings.TrimPrefix(o.object.File, "/") {
			continue
		}
		if _, _, isOwn := o.own(name); isOwn {
			return o.inDeclaration()
		}
	}
	return func(func(Edits, error) bool) {}
}

var generatedHash = regexp.MustCompile(`-[a-z0-9]{10}$`)

// name is the object's name when the overlay's patches apply, which is before the overlay's prefix and suffix.
func (o *overlay) name() string {
	name := o.object.Name
	if o.isGenerated() {
		name = generatedHash.ReplaceAllString(name, "")
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, manifest.StringAt(o.content, "namePrefix")), manifest.StringAt(o.content, "nameSuffix"))
}

// shorthands proposes the kustomization's own fields: new entries, or changes to those that it has.
func (o *overlay) shorthands(add bool) proposals {
	return func(yield func(Edits, error) bool) {
		for _, change := range slices.Concat(o.replicas(add), o.images(add), o.pairs(add)) {
			if !yield(o.edited(o.file, 0, change)) {
				return
			}
		}
	}
}

func item(field string, index int, more ...string) []manifest.Step {
	return append([]manifest.Step{{Field: field}, {Index: index}}, manifest.Fields(more...)...)
}

// removal takes an entry out of one of the kustomization's lists, and the list with its last entry.
func (o *overlay) removal(field string, index int) edit.Change {
	if len(o.list(field)) == 1 {
		return edit.Change{Path: manifest.Fields(field), Remove: true}
	}
	return edit.Change{Path: item(field, index), Remove: true}
}

func (o *overlay) replicas(add bool) (changes []edit.Change) {
	entries := o.list("replicas")
	if show(o.change.Path) != "spec.replicas" || o.change.Remove && add {
		return nil
	}
	if add {
		return []edit.Change{{Path: item("replicas", len(entries)), Value: map[string]any{"name": o.name(), "count": o.change.Value}}}
	}
	for i, entry := range slices.Backward(entries) {
		switch {
		case !strings.Contains(o.object.Name, manifest.StringAt(entry, "name")):
		case o.change.Remove:
			changes = append(changes, o.removal("replicas", i))
		default:
			changes = append(changes, edit.Change{Path: item("replicas", i, "count"), Value: o.change.Value})
		}
	}
	return changes
}

func (o *overlay) images(add bool) (changes []edit.Change) {
	current, _ := manifest.Get(o.old, o.change.Path)
	old, _ := current.(string)
	want, _ := o.change.Value.(string)
	if o.change.Path[len(o.change.Path)-1].Field != "image" || old == "" || want == "" {
		return nil
	}
	oldName, oldTag, _ := kustomize.SplitImage(old)
	name, tag, digest := kustomize.SplitImage(want)
	updated := func(entry map[string]any) map[string]any {
		entry = maps.Clone(entry)
		for key, value := range map[string]string{"newName": name, "newTag": tag, "digest": digest} {
			_, present := entry[key]
			needless := key == "newName" && name == oldName || key == "newTag" && tag == oldTag && digest == "" && entry["digest"] == nil
			if value == "" {
				delete(entry, key)
			} else if present || !needless {
				entry[key] = value
			}
		}
		return entry
	}
	entries := o.list("images")
	for i, entry := range slices.Backward(entries) {
		if fields, ok := entry.(map[string]any); ok && (fields["name"] == oldName || fields["newName"] == oldName) {
			changes = append(changes, edit.Change{Path: item("images", i), Value: updated(fields)})
		}
	}
	if !add {
		return changes
	}
	if len(changes) > 0 {
		return nil
	}
	return []edit.Change{{Path: item("images", len(entries)), Value: updated(map[string]any{"name": oldName})}}
}

// pairs proposes changes to common labels and annotations.
func (o *overlay) pairs(add bool) (changes []edit.Change) {
	if add {
		return nil
	}
	key := o.change.Path[len(o.change.Path)-1].Field
	paths := [][]manifest.Step{manifest.Fields("commonLabels", key), manifest.Fields("commonAnnotations", key)}
	for i := range o.list("labels") {
		paths = append(paths, item("labels", i, "pairs", key))
	}
	for _, path := range paths {
		if _, found := manifest.Get(o.content, path); found {
			changes = append(changes, edit.Change{Path: path, Value: o.change.Value, Remove: o.change.Remove})
		}
	}
	return changes
}
