package declared

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/sources"
)

// unapplied stands for the parent of an ApplicationSet whose own file cannot be found. The files of its generators can
// still be read and edited.
type unapplied struct {
	file
	set *cluster.Object
	why error
}

// Unapplied gives the parent of a live ApplicationSet that has none. why is the answer to any change of the set itself.
func Unapplied(set *cluster.Object, why error) App { return unapplied{set: set, why: why} }

// IsApplied is false for a parent that Unapplied has made.
func IsApplied(parent Parent) bool {
	_, is := parent.App.(unapplied)
	return !is
}

func (u unapplied) Name() string { return "the ApplicationSet " + u.set.Key.Name }

func (u unapplied) Read(context.Context, bool) (*desired.Render, error) {
	key := u.set.Key
	return &desired.Render{Rendered: &sources.Rendered{Objects: []*sources.Object{{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, JSON: u.set.JSON}}}}, nil
}
