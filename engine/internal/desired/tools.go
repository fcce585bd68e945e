package desired

import (
	"maps"

	"github.com/reconsole/reconsole/engine/internal/record"
)

// The values of sources.Rendered.Tools.
const (
	byKustomize  = "kustomize"
	byHelm       = "helm"
	asPlainFiles = "directory"
)

// Tools is what the record stores of the render's local folders: the tool of each that is not read as plain files.
func (r *Render) Tools() map[string]string {
	tools := maps.Clone(r.Rendered.Tools)
	maps.DeleteFunc(tools, func(_, tool string) bool { return tool == asPlainFiles })
	return tools
}

// LostTool tells of a local folder that has lost the file by which the last sync built it, or gives "".
// Its inputs, such as patches and objects without their prefix, would be applied in place of its output.
// A folder that is gone as a whole has lost nothing: its objects have left the source.
func (r *Render) LostTool(stored *record.Record) string {
	var first, lost string
	for folder, before := range stored.Tools {
		if first != "" && first < folder {
			continue
		}
		switch now := r.Rendered.Tools[folder]; {
		case before == byKustomize && now == asPlainFiles:
			first, lost = folder, " has lost its kustomization, and is now read as plain files"
		case before == byKustomize && now == byHelm:
			first, lost = folder, " has lost its kustomization, and is now read as a Helm chart"
		case before == byHelm && now == asPlainFiles:
			first, lost = folder, " has lost its Chart.yaml, and is now read as plain files"
		}
	}
	return first + lost
}

// ToolsUnrecorded reports whether the record's tools are out of date in a way that needs no person. d may be nil.
func (d *State) ToolsUnrecorded(stored *record.Record) bool {
	return d != nil && d.LostTool(stored) == "" && !maps.Equal(d.Tools(), stored.Tools)
}
