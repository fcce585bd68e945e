package definition

import (
	"bytes"
	"encoding/json"
)

// StoredAs reports whether a record that holds stored would hold the same for this definition.
func (a *App) StoredAs(stored *App) bool {
	// A definition always encodes.
	ours, _ := json.Marshal(a.Stored())
	theirs, _ := json.Marshal(stored)
	return bytes.Equal(ours, theirs)
}

// HasSourcesOf reports whether the stored form of this definition has the very same sources as stored, options included.
func (a *App) HasSourcesOf(stored *App) bool {
	ours, _ := json.Marshal(a.Stored().Sources)
	theirs, _ := json.Marshal(stored.Sources)
	return bytes.Equal(ours, theirs)
}
