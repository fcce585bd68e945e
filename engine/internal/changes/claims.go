package changes

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// mostClaimed is how many fields a manager may own for their list to say anything about its last write.
const mostClaimed = 12

type metadata struct {
	CreationTimestamp, DeletionTimestamp time.Time
	DeletionGracePeriodSeconds           int64
	Annotations                          map[string]string
	OwnerReferences                      []metav1.OwnerReference
	ManagedFields                        []struct {
		Manager, Subresource string
		Time                 time.Time
	}
}

func metadataOf(object *cluster.Object) (m metadata) {
	// The server has checked it.
	_ = cluster.DecodeMetadata(object.JSON, &m)
	return m
}

func (m metadata) controller() *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: m.OwnerReferences})
}

// deleted is zero unless the object is being deleted.
func (m metadata) deleted() time.Time {
	return m.DeletionTimestamp.Add(-time.Duration(m.DeletionGracePeriodSeconds) * time.Second)
}

// DeletedAt is when the deletion of an object that is being deleted was asked for.
func DeletedAt(object *cluster.Object) time.Time { return metadataOf(object).deleted() }

// LastWrite is the latest time that an Edit of FromClaims can have. It costs much less than that.
func LastWrite(object *cluster.Object) time.Time {
	m := metadataOf(object)
	times := []time.Time{m.CreationTimestamp, m.deleted()}
	for _, entry := range m.ManagedFields {
		if entry.Subresource != "status" {
			times = append(times, entry.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// FromClaims gives what an object's own metadata tells: its creation, its pending deletion, and each manager's last write.
// The edits have no values, so the object's metadata is enough. WithValues adds them.
func FromClaims(object *cluster.Object) (edits []Edit) {
	m, key := metadataOf(object), object.Key
	claims, _ := fields.ParseClaims(object.JSON)
	claims = claims.Where(func(c *fields.Claim) bool {
		// A controller that writes the status through the object itself moves its time with each report.
		reports := authorOf(key, c).kind != api.WriterPerson && owns(c.Fields, fields.Named("status"))
		return c.Subresource == "" && !reports || c.Subresource == "scale"
	})
	author := func(c *fields.Claim) author {
		a := authorOf(key, c)
		if a.kind == "" && m.controller() != nil {
			a.kind = api.WriterOperator
		}
		return a
	}

	creation := Edit{Time: m.CreationTimestamp, Object: key, action: api.Create, witness: claim}
	if len(claims) > 0 {
		// Whoever made the object owns most of it. If they have written it since, it may have been someone else's before.
		creator := slices.MaxFunc(claims, func(a, b *fields.Claim) int { return a.Fields.Size() - b.Fields.Size() })
		if timeOf(creator).Sub(m.CreationTimestamp).Abs() <= time.Second {
			creation.author, claims = author(creator), claims.Where(func(c *fields.Claim) bool { return c != creator })
		} else if author(creator).kind == api.WriterKubernetes {
			creation.author = author(creator)
		} else if by := author(creator); by.applies() && !slices.ContainsFunc(claims, func(c *fields.Claim) bool {
			return near(timeOf(c), m.CreationTimestamp) && !author(c).isRoutine(claimed(c))
		}) {
			creation.author, creation.note = by, by.name+" applies it, and nobody else has a field from its creation."
		}
	}
	if creation.author.kind != api.WriterKubernetes {
		edits = append(edits, creation)
	}
	for _, c := range claims {
		e := Edit{Time: timeOf(c), undated: timeOf(c).IsZero(), Object: key, action: api.Update, author: author(c), witness: claim, owned: c}
		paths := claimed(c)
		if e.author.isRoutine(paths) {
			continue
		}
		if !e.author.applies() && len(paths) <= mostClaimed {
			for _, path := range paths {
				e.fields = append(e.fields, field{path: path})
			}
		}
		edits = append(edits, e)
	}
	if !m.DeletionTimestamp.IsZero() {
		edits = append(edits, Edit{Time: m.deleted(), Object: key, action: api.Prune, witness: claim, terminating: true})
	}
	return edits
}

// claimed lists a manager's fields, without bookkeeping and without the keys that only name a list's items.
func claimed(c *fields.Claim) []fields.Path {
	return slices.DeleteFunc(fields.Paths(c.Fields.Leaves()), func(path fields.Path) bool {
		if len(path) > 1 && path[len(path)-2].Key != nil {
			for _, key := range *path[len(path)-2].Key {
				if key.Name == fields.LastName(path) {
					return true
				}
			}
		}
		return isBookkeeping(path) || len(path) == 2 && inAnnotations(path)
	})
}

var annotationsID = fields.IDOf(fields.Named("metadata", "annotations"))

func inAnnotations(path fields.Path) bool { return fields.IDOf(path).Under(annotationsID) }

// isRoutine reports whether a write of these fields is a controller's own business. Operators keep notes in annotations, also on
// objects that they only watch.
func (a author) isRoutine(paths []fields.Path) bool {
	onlyNotes := !slices.ContainsFunc(paths, func(path fields.Path) bool { return !inAnnotations(path) })
	return len(paths) == 0 || a.kind == api.WriterKubernetes || onlyNotes && (a.kind == "" || a.kind == api.WriterOperator)
}

// LackValues reports whether WithValues has anything to add to the edits since a time.
func LackValues(edits []Edit, since time.Time) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return len(e.fields) > 0 && e.mayBeSince(since) })
}

// WithValues returns the edits of FromClaims with the values that the whole object has. Its managers still own those fields, so they wrote them.
func WithValues(edits []Edit, object *cluster.Object) []Edit {
	if !LackValues(edits, time.Time{}) {
		return edits
	}
	content := object.Content()
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].fields = slices.Clone(edits[i].fields)
		for j, f := range edits[i].fields {
			if now, has := fields.Get(content, f.path); has {
				edits[i].fields[j].after = known(now)
			}
		}
	}
	return edits
}
