package changes

import (
	"slices"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// FromVersions gives the edits between two versions of an object that a watch has seen at a time. after is nil for a deletion.
// There is one for each manager, since a watch that was broken sees several writes at once.
func FromVersions(at time.Time, before, after *cluster.Object, shape fields.Shape) (edits []Edit) {
	key := before.Key
	if after == nil {
		deletion := Edit{Time: at, Object: key, action: api.Prune, witness: seen}
		if m := metadataOf(before); !m.DeletionTimestamp.IsZero() {
			deletion.Time = m.deleted()
		}
		return []Edit{deletion}
	}
	was, _ := fields.ParseClaims(before.JSON)
	now, _ := fields.ParseClaims(after.JSON)
	for _, f := range between(before.Content(), after.Content(), shape) {
		writer := writerOf(f, was, now)
		i := slices.IndexFunc(edits, func(e Edit) bool { return e.owned == writer })
		if i < 0 {
			i, edits = len(edits), append(edits, Edit{Time: at, Object: key, action: api.Update, witness: seen, owned: writer})
		}
		edits[i].fields = append(edits[i].fields, f)
	}
	// Nobody owns a field that was removed, or that the server has defaulted. They came with the one write that there was.
	if unowned := slices.IndexFunc(edits, func(e Edit) bool { return e.owned == nil }); len(edits) == 2 && unowned >= 0 {
		edits[1-unowned].fields = append(edits[1-unowned].fields, edits[unowned].fields...)
		edits = slices.Delete(edits, unowned, unowned+1)
	}
	controlled := metadataOf(after).controller() != nil
	for i := range edits {
		e := &edits[i]
		if e.owned == nil {
			continue
		}
		if e.author = authorOf(key, e.owned); e.author.kind == "" && controlled {
			e.author.kind = api.WriterOperator
		}
		// The other witnesses go by the server's clock, and this machine's may differ.
		if written := timeOf(e.owned); !written.IsZero() && at.Sub(written).Abs() > 2*time.Second {
			e.Time = written
		}
	}
	return slices.DeleteFunc(edits, func(e Edit) bool {
		var paths []fields.Path
		for _, f := range e.fields {
			paths = append(paths, f.path)
		}
		return e.author.isRoutine(paths)
	})
}

// writerOf finds the claim of whoever changed a field between two versions. It is nil unless that is certain.
func writerOf(f field, was, now fields.Claims) *fields.Claim {
	// Whoever changes a value takes it from all its other owners.
	writers := now.Where(func(c *fields.Claim) bool { return f.after.content != nil && owns(c.Fields, f.path) })
	if len(writers) != 1 {
		writers = now.Where(func(c *fields.Claim) bool {
			return c.Subresource != "status" && !timeOf(c).IsZero() && !slices.ContainsFunc(was, func(old *fields.Claim) bool {
				return old.Manager == c.Manager && old.Operation == c.Operation && timeOf(old).Equal(timeOf(c))
			})
		})
	}
	if len(writers) != 1 {
		return nil
	}
	return writers[0]
}

// owns reports whether a set has a field, or anything below it.
func owns(set *fieldpath.Set, path fields.Path) bool {
	if set.Has(path) {
		return true
	}
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return !set.Empty()
}
