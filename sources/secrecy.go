package sources

import (
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Secrecy says which of an Object's values come from secrets: those that are unknown, and those that must not be shown.
type Secrecy = toolkit.Secrecy

// Mark says what a secret makes of the values that depend on it. See Object.Trace and Object.Search.
type Mark = toolkit.Mark

// The marks.
const (
	Unknown = toolkit.Unknown
	Hidden  = toolkit.Hidden
)

// UnknownKind is the Kind of an Object whose kind is sealed.
const UnknownKind = sealed.UnknownKind

// IsSealed reports whether a text holds the ciphertext of SOPS.
func IsSealed(text string) bool { return sealed.In([]byte(text)) }

// StandIns makes up two texts for a secret of the given name, to find by Object.Trace where it ends up.
func StandIns(name string) (first, second string) {
	const length = 12
	return sealed.First.Text(name, length), sealed.Second.Text(name, length)
}

// Conceal returns copies of objects in which each value that holds one of the secrets is marked as hidden, and so is each
// checksum. The engine then masks those values, in the source and in the cluster.
func Conceal(objects []*Object, secrets []string) []*Object {
	if len(secrets) == 0 {
		return objects
	}
	concealed := make([]*Object, len(objects))
	for i, object := range objects {
		own := *object
		own.Search(secrets, Hidden)
		own.Remember(secrets)
		concealed[i] = &own
	}
	return concealed
}
