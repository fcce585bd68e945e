package foreign

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// The annotations on an app's resource in which a Hold is stored.
const (
	PauseAnnotation       = "reconsole.dev/pause"
	SelfHealOffAnnotation = "reconsole.dev/self-heal-off"
	// EditsAnnotation lists lasting edits, such as added ignore rules, with the exemptions that they need.
	EditsAnnotation = "reconsole.dev/edits"

	holdVersion = 1
)

// Hold is a pause, or self-heal switched off, with the edits that made it. Lasting edits are stored in the same form.
type Hold struct {
	Version int `json:"version"`
	record.Hold
	// Edits are in the order in which they are made: the topmost parent's first.
	Edits []Edit `json:"edits,omitempty"`
}

// undoable lists the only fields that a Hold may edit. Anyone who can write the resource can write the annotation, and
// its edits are undone with the rights of the person who resumes.
var undoable = []string{
	"/spec/syncPolicy/automated/enabled", "/spec/syncPolicy/automated/selfHeal", "/spec/syncPolicy/syncOptions",
	"/spec/ignoreDifferences", "/spec/ignoreApplicationDifferences", "/spec/suspend", "/spec/driftDetection/mode",
	"/spec/driftDetection/ignore", "/spec/syncPolicy/automated", "/spec/preservedFields/annotations",
	"/metadata/annotations/kustomize.toolkit.fluxcd.io~1reconcile",
	"/spec/ignore", "/metadata/annotations/argocd.argoproj.io~1skip-reconcile", "/metadata/annotations/fluxcd.controlplane.io~1reconcile",
}

// Encode gives the annotation's value.
func (h Hold) Encode() string {
	h.Version = holdVersion
	// It holds only plain data.
	encoded, _ := json.Marshal(h)
	return string(encoded)
}

// DecodeHold reads an annotation. An empty one gives nil.
func DecodeHold(annotation string) (*Hold, error) {
	if annotation == "" {
		return nil, nil
	}
	var hold Hold
	if err := json.Unmarshal([]byte(annotation), &hold); err != nil {
		return nil, err
	}
	if hold.Version != holdVersion {
		return nil, errors.New("another version of reconsole has written it")
	}
	for _, edit := range hold.Edits {
		if !slices.Contains(undoable, edit.Pointer()) || edit.Keep < 0 {
			return nil, fmt.Errorf("it names %s, which no pause changes", edit.Pointer())
		}
	}
	return &hold, nil
}

// throughPause calls use with the content that has a path. That is content itself, unless its pause has removed a
// section above the path. The pause then keeps that section for the resume, so it is read and changed there.
//
// For example, Argo CD before 3.1 is paused by removing spec.syncPolicy.automated, which holds selfHeal too.
func throughPause(content map[string]any, path []string, use func(map[string]any)) {
	stored := []string{"metadata", "annotations", PauseAnnotation}
	annotation, _ := get(content, stored).(string)
	pause, _ := DecodeHold(annotation)
	i := -1
	if pause != nil {
		i = slices.IndexFunc(pause.Edits, func(edit Edit) bool {
			above := len(edit.Path) < len(path) && slices.Equal(edit.Path, path[:len(edit.Path)])
			return above && edit.Object == (cluster.Key{}) && edit.Value == nil && edit.Before != nil && get(content, edit.Path) == nil
		})
	}
	if i < 0 {
		use(content)
		return
	}
	removal, kept, before := &pause.Edits[i], map[string]any{}, pause.Encode()
	fields.Set(kept, fields.Named(removal.Path...), removal.Before)
	use(kept)
	if removal.Before = get(kept, removal.Path); pause.Encode() != before {
		fields.Set(content, fields.Named(stored...), pause.Encode())
	}
}

// Begin returns an App with its pause and self-heal off filled in. restored is the resource's content with their edits
// undone.
func Begin(resource *cluster.Object) (app *App, restored map[string]any) {
	app, restored = &App{Key: resource.Key, Objects: map[cluster.Key]string{}}, resource.Content()
	annotations := MetadataOf(resource).Annotations
	read := func(name string) *Hold {
		hold, err := DecodeHold(annotations[name])
		if err != nil {
			app.Warnings = append(app.Warnings, fmt.Sprintf("Its annotation %s cannot be used: %v.", name, err))
		}
		if hold != nil {
			for _, edit := range slices.Backward(hold.Edits) {
				if edit.Object == (cluster.Key{}) {
					edit.Undo(restored)
				}
			}
		}
		return hold
	}
	app.Pause, app.SelfHealOff = read(PauseAnnotation), read(SelfHealOffAnnotation)
	return app, restored
}
