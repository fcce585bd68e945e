package compare

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/sources"
)

// A value that is unknown is taken to be the live one. So it never differs, and all around it is compared as usual.

// unknowns is what could not be compared in one object.
type unknowns struct {
	paths []fields.Path
	// guessed says that the live object lacks one of them, so its stand-in is still in the manifest.
	guessed bool
}

// takeLive gives a manifest's unknown values those of the live object, which may be nil.
func takeLive(key cluster.Key, content, live map[string]any, places [][]sources.Step, shape fields.Shape) unknowns {
	source := runtime.DeepCopyJSON(content)
	p := pairing{source, live, shape, map[fields.ID]bool{}}
	for _, place := range places {
		p.unknown[fields.IDOf(indexed(place))] = true
	}
	var found unknowns
	for _, place := range places {
		path := indexed(place)
		shown, inLive := p.follow(path)
		if key.Is("", "Secret") && fields.LastName(path[:1]) == "stringData" {
			shown, inLive = slices.Concat(secretData, shown[1:]), slices.Concat(secretData, path[1:])
			if fields.Has(live, inLive) {
				fields.Remove(content, path)
				path = inLive
			}
		}
		if value, exists := fields.Get(live, inLive); exists && inLive != nil {
			fields.Set(content, path, runtime.DeepCopyJSONValue(value))
		} else if fields.Has(source, path) {
			found.guessed = true
		}
		found.paths = append(found.paths, shown)
	}
	slices.SortFunc(found.paths, fields.Path.Compare)
	found.paths = slices.CompactFunc(found.paths, fields.Path.Equals)
	return found
}

var secretData = fields.Named("data")

func indexed(place []sources.Step) fields.Path {
	path := make(fields.Path, len(place))
	for i, step := range place {
		if path[i] = fieldpath.FieldNameElement(step.Field); step.Field == "" {
			path[i] = fieldpath.IndexElement(step.Index)
		}
	}
	return path
}

// pairing finds the places of a manifest in the live object. Its paths have indexes, and no keys.
type pairing struct {
	source, live map[string]any
	shape        fields.Shape
	unknown      map[fields.ID]bool
}

// follow spells a path for people, and finds it in the live object. inLive is nil if that lacks an item on the way.
func (p pairing) follow(path fields.Path) (shown, inLive fields.Path) {
	absent := false
	for i, element := range path {
		if element.Index == nil {
			shown, inLive = append(shown, element), append(inLive, element)
			continue
		}
		key, known := p.keyOf(path[:i+1])
		if !known {
			key = element
		}
		index := p.liveIndex(path[:i], *element.Index, inLive)
		shown, inLive, absent = append(shown, key), append(inLive, fieldpath.IndexElement(max(index, 0))), absent || index < 0
	}
	if absent {
		return shown, nil
	}
	return shown, inLive
}

// keyOf gives what names an item of the manifest in its list. known is false if that is sealed itself.
func (p pairing) keyOf(item fields.Path) (key fieldpath.PathElement, known bool) {
	location, _ := fields.Location(p.source, item)
	key = p.shape.PathTo(p.source, location)[len(item)-1]
	if key.Index != nil {
		return key, true
	}
	known = !p.unknown[fields.IDOf(item)]
	if key.Key != nil {
		for _, field := range *key.Key {
			known = known && !p.unknown[fields.IDOf(fields.Field(item, field.Name))]
		}
	}
	return key, known
}

// liveIndex finds an item in the live list, or returns -1. The items whose keys are sealed take, in order, the live
// items that no other has.
func (p pairing) liveIndex(list fields.Path, wanted int, liveList fields.Path) int {
	ours, _ := fields.Get(p.source, list)
	theirs, _ := fields.Get(p.live, liveList)
	items, _ := ours.([]any)
	liveItems, _ := theirs.([]any)
	taken, sealedBefore := map[int]bool{}, 0
	for i := range items {
		key, known := p.keyOf(fields.Child(list, fieldpath.IndexElement(i)))
		index := -1
		if location, found := fields.Location(theirs, fields.Path{key}); found {
			index, _ = location[0].(int)
		}
		switch {
		case known && i == wanted:
			return index
		case known:
			taken[index] = true
		case i < wanted:
			sealedBefore++
		}
	}
	for index := range liveItems {
		if !taken[index] {
			if sealedBefore--; sealedBefore < 0 {
				return index
			}
		}
	}
	return -1
}

// spelt gives the paths as snapshots show them.
func (u unknowns) spelt() (paths []string) {
	for _, path := range u.paths {
		paths = append(paths, path.String())
	}
	return paths
}

// setByHand lists the values that a person has written last, each with only that owner. Nobody can tell whether they differ.
func (u unknowns) setByHand(live *cluster.Object) (written []diff.Field) {
	if live == nil || u.paths == nil {
		return nil
	}
	claims, _ := fields.ParseClaims(live.JSON)
	for _, path := range u.paths {
		// A list without keys is owned as a whole.
		if i := slices.IndexFunc(path, func(element fieldpath.PathElement) bool { return element.Index != nil }); i >= 0 {
			path = path[:i]
		}
		owners := claims.On(path)
		if len(path) == 2 && path[:1].Equals(secretData) {
			owners = slices.Concat(owners, claims.On(fields.Named("stringData", fields.LastName(path))))
		}
		if owners = owners.Where(func(claim *fields.Claim) bool { return SetByPerson(diff.Field{Owners: fields.Claims{claim}}) }); len(owners) > 0 {
			written = append(written, diff.Field{Path: path, ID: fields.IDOf(path), Owners: owners, Fate: diff.Revert})
		}
	}
	return written
}

// handEdit is the note for an object with such values.
func (u unknowns) handEdit(live *cluster.Object) string {
	written := u.setByHand(live)
	if written == nil {
		return ""
	}
	return "may differ from the source in what is sealed: " + written[0].Owners[0].Manager + " has written " + ListPaths(written)
}

// blameHandEdits corrects the fate of a list that has an unknown item. Its digest cannot tell whether the source has changed it.
func (u unknowns) blameHandEdits(differing []diff.Field) {
	for i, field := range differing {
		if field.Fate == diff.Change && SetByPerson(field) && slices.ContainsFunc(u.paths, func(path fields.Path) bool { return fields.IDOf(path).Under(field.ID) }) {
			differing[i].Fate = diff.Revert
		}
	}
}

// Stencil hides the values that the object has from secrets. r may be nil.
func (r *Result) Stencil() mask.Stencil {
	if r == nil || r.Manifest == nil {
		return mask.Stencil{}
	}
	return mask.Of(r.Manifest.Object)
}

// Secrets lists the texts that the object has from secrets, in the source and in the cluster.
func (r *Result) Secrets() []string {
	switch {
	case r.Manifest == nil || r.Manifest.Secrecy == nil:
		return nil
	case r.Live == nil || !r.Manifest.HasUnknown():
		// A live value that stems from a decrypted one, such as a URL with a password, is found by that.
		return r.Manifest.Secrecy.Texts
	}
	secrets := r.Stencil().Secrets(r.Live.Content())
	var secret struct{ Data map[string][]byte }
	if r.Manifest.IsSecret() && r.Live.Decode(&secret) == nil {
		for key, value := range secret.Data {
			if slices.Contains(r.Unknown, fields.Field(secretData, key).String()) {
				secrets = append(secrets, string(value))
			}
		}
	}
	return secrets
}

// Scrub masks an app's secrets in the differences of all its objects, whatever the source says of those fields. It
// replaces the views that it changes, and asks for the secrets only if something differs.
func Scrub(views []*api.Resource, secretsOf func() mask.Texts) {
	if !slices.ContainsFunc(views, func(view *api.Resource) bool { return len(view.Fields) > 0 }) {
		return
	}
	secrets := secretsOf()
	shows := func(field api.Field) bool { return secrets.Stencil().Covers(nil, []any{field.Live, field.Desired}) }
	for i, view := range views {
		if len(secrets) == 0 || !slices.ContainsFunc(view.Fields, shows) {
			continue
		}
		scrubbed := *view
		scrubbed.Fields = slices.Clone(view.Fields)
		for j, field := range view.Fields {
			scrubbed.Fields[j].Live, scrubbed.Fields[j].Desired = secrets.Pair(field.Live, field.Desired)
		}
		views[i] = &scrubbed
	}
}

// spareIfSealed keeps an object from being shown as pruned while it may be one whose name the source has sealed.
func (r *Result) spareIfSealed(d *desired.State) {
	if m := d.MayName(r.Key); m != nil && r.Action == api.Prune {
		r.Note = "may be the object of " + m.File + ", whose name is sealed"
		r.Action, r.Prune, r.Unknown = api.ChangeUnknown, prune.Decision{Answer: prune.Keep, Reason: r.Note}, []string{sealedName}
	}
}

const sealedName = ".metadata.name"

// Unnamed is how snapshots show an object whose name is sealed, and which therefore cannot be looked up.
func Unnamed(m *desired.Manifest) *api.Resource {
	return &api.Resource{
		ID: m.Key, Sync: api.SyncUnknown, Action: api.ChangeUnknown, Method: api.Local, Health: api.HealthUnknown, Unknown: []string{sealedName},
		Note: "is not compared, since its name depends on a sealed value", File: m.File, Line: m.Line,
	}
}
