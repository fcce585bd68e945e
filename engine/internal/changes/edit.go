// Package changes turns what a cluster and a source keep into one list of changes, and picks a finding's suspects from it.
//
// Each witness, such as managedFields or a ReplicaSet, gives Edits. A Subject joins the edits that are one write, and
// the writes that are one person's work. The package is pure: it has no lock, client or clock.
package changes

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// lag is how far apart two witnesses may date one write. Most keep whole seconds, and some are written by a controller that reacts to it.
const lag = 5 * time.Second

// witness is what has kept an edit. Those that tell more come first.
type witness int

const (
	seen witness = iota
	revision
	claim
	event
)

// Edit is one write of one object, as one witness tells it.
type Edit struct {
	Time   time.Time
	Object cluster.Key
	action api.Change
	author author
	// fields are empty if the witness does not say which have changed.
	fields  []field
	witness witness
	note    string
	// terminating marks a deletion whose object is still there.
	terminating bool

	// undated marks an edit that was made at Time or later, and at latest or before. Either may be zero.
	undated bool
	latest  time.Time
	// owned is the entry of managedFields that the author has since this edit, if that is known.
	owned *fields.Claim
}

// author is who wrote. It is zero if nothing says so.
type author struct {
	name string
	// kind is empty for a manager that reconsole does not know.
	kind api.WriterKind
}

// applies reports whether the author is a tool that applies apps.
func (a author) applies() bool {
	return slices.Contains([]api.WriterKind{api.WriterReconsole, api.WriterArgoCD, api.WriterFlux, api.WriterHelm}, a.kind)
}

// Steers reports whether the edit pauses or resumes an app of Argo CD or Flux, or the like, and lacks its person's name.
func (e Edit) Steers() bool {
	return e.author == author{api.FieldManager, api.WriterPerson} || e.resumes()
}

// resumes reports whether the edit removes the field that has paused an app. That leaves no manager.
func (e Edit) resumes() bool {
	return e.author.unknown() && slices.ContainsFunc(e.fields, func(f field) bool {
		return f.after.is(known(nil)) && slices.Contains([]string{".spec.suspend", ".spec.syncPolicy.automated.enabled"}, f.path.String())
	}) && (e.Object.Group == "argoproj.io" || strings.HasSuffix(e.Object.Group, ".fluxcd.io"))
}

func (a author) unknown() bool { return a.name == "" }

func authorNamed(manager string) author {
	return authorOf(cluster.Key{}, &fields.Claim{Manager: manager})
}

func authorOf(key cluster.Key, c *fields.Claim) author {
	writer := managers.Identify(api.Owner{Manager: c.Manager, Operation: string(c.Operation), Subresource: c.Subresource}, managers.Autoscaler{})
	switch {
	case writer.Kind == api.WriterAutoscaler:
		return author{writer.Name, writer.Kind}
	// reconsole updates the resource of another controller's app only when a person pauses it or the like.
	case writer.Kind == api.WriterReconsole && !c.Applied() && (key.Group == "argoproj.io" || strings.HasSuffix(key.Group, ".fluxcd.io")):
		return author{c.Manager, api.WriterPerson}
	}
	return author{strings.TrimPrefix(c.Manager, api.PatchManager), writer.Kind}
}

// field has unmasked values.
type field struct {
	path          fields.Path
	before, after value
}

// value is unstructured, and nil for a field that is absent. The zero value stands for one that nothing has kept.
type value struct {
	content any
	known   bool
}

func known(content any) value { return value{content, true} }

func (v value) is(other value) bool {
	return v.known && other.known && fields.Equal(v.content, other.content)
}

// contradicts reports whether both are known, and differ.
func (v value) contradicts(other value) bool { return v.known && other.known && !v.is(other) }

func (e *Edit) fieldAt(path fields.Path) *field {
	for i := range e.fields {
		if e.fields[i].path.Equals(path) {
			return &e.fields[i]
		}
	}
	return nil
}

// mayBeSince reports whether the edit may have been made at or after a time.
func (e Edit) mayBeSince(since time.Time) bool {
	return !e.Time.Before(since) || e.undated && (e.latest.IsZero() || !e.latest.Before(since))
}

func near(a, b time.Time) bool { return a.Sub(b).Abs() <= lag }

func timeOf(c *fields.Claim) time.Time {
	if c == nil || c.Time == nil {
		return time.Time{}
	}
	return c.Time.Time
}

var (
	replicasPath = fields.Named("spec", "replicas")
	templateID   = fields.IDOf(fields.Named("spec", "template"))
	restartedID  = fields.IDOf(fields.Named("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"))
)

func (f field) inTemplate() bool { return fields.IDOf(f.path).Under(templateID) }

func (e *Edit) restarts() bool {
	return len(e.fields) == 1 && fields.IDOf(e.fields[0].path) == restartedID && e.fields[0].after.content != nil
}

func (e *Edit) scales() bool { return len(e.fields) == 1 && e.fields[0].path.Equals(replicasPath) }
