// Package remembered keeps, on this machine, the targets that its user has named and that match their records. An app that is given by name may
// then read the local paths that the user named, although its record is somebody else's input. It also keeps the
// contexts that the user has opened as a hub's spokes.
//
// It must store no inline value and no credential, and it must never take a path from a record.
package remembered

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/internal/userdir"
)

const format = 1

// Target is how the user last named one app.
type Target struct {
	Format int `json:"format"`
	// Definition is in the form that a record holds.
	Definition *definition.App `json:"definition"`
	// File has the app's Application, if a target named that.
	File string `json:"file,omitempty"`
	// SetKeys has the first key of each --set.
	SetKeys []string `json:"setKeys,omitempty"`
}

// TargetOf describes an app that the user has named. It is nil if the app's record is enough to render it.
func TargetOf(def *definition.App, file string) *Target {
	t := &Target{Format: format, Definition: def.Stored(), File: file}
	if !t.Definition.Incomplete && localPath(def.Sources) == "" {
		return nil
	}
	for _, source := range def.Sources {
		if source.Fallback == nil {
			continue
		}
		for _, assignment := range source.Fallback.Set {
			// Only the text before the first = is sure to hold no part of a value.
			if key, _, found := strings.Cut(assignment, "="); found {
				t.SetKeys = append(t.SetKeys, key)
			}
		}
	}
	return t
}

// Covers reports whether a definition from a record reads exactly what the user named. t may be nil.
// Any option of a source can name a file. So can the name, the namespace and the project, through variables.
// All of them must therefore be the same.
func (t *Target) Covers(def *definition.App) bool {
	variables := func(a *definition.App) [3]string { return [3]string{a.Name, a.Destination.Namespace, a.Project} }
	if t == nil || variables(t.Definition) != variables(def) || t.Definition.Incomplete != def.Incomplete {
		return false
	}
	// Sources always encode.
	ours, _ := json.Marshal(t.Definition.Sources)
	theirs, _ := json.Marshal(def.Sources)
	return bytes.Equal(ours, theirs)
}

// decode gives nil for a file that is damaged or has another format. The app is then not compared, and says so.
func decode(content []byte) *Target {
	var t Target
	if json.Unmarshal(content, &t) != nil || t.Format != format || t.Definition == nil {
		return nil
	}
	return &t
}

// Store has one file for each app, so that processes which sync side by side need no lock.
type Store struct {
	// Dir is the state folder. Empty means the user's.
	Dir string
}

// folder names the place, among those of one topic, for the cluster at a server.
func (s Store) folder(topic, server string) (path string, err error) {
	if s.Dir == "" {
		s.Dir, err = userdir.State()
	}
	// A cluster is known by its server, since a context's name may change or be used again.
	return filepath.Join(s.Dir, topic, digest.Short([]byte(strings.TrimSuffix(server, "/")))), err
}

func (s Store) path(server string, id api.AppID) (string, error) {
	folder, err := s.folder("targets", server)
	return filepath.Join(folder, id.Namespace, id.Name+".json"), err
}

// Recall returns what was remembered of an app in the cluster at server, or nil.
func (s Store) Recall(server string, id api.AppID) *Target {
	path, err := s.path(server, id)
	if err != nil {
		return nil
	}
	content, _ := os.ReadFile(path)
	return decode(content)
}

// Remember replaces what is remembered of an app. With nil it forgets the app.
func (s Store) Remember(server string, id api.AppID, t *Target) error {
	path, err := s.path(server, id)
	if err != nil {
		return err
	}
	if t == nil {
		return os.RemoveAll(path)
	}
	// A definition always encodes.
	content, _ := json.MarshalIndent(t, "", "  ")
	return replace(path, content)
}

// replace writes a file whole or not at all.
func replace(path string, content []byte) error {
	content = append(content, '\n')
	if before, _ := os.ReadFile(path); bytes.Equal(before, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	_, err = staged.Write(content)
	if err = errors.Join(err, staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), path)
}
