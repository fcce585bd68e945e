package owners

import (
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// OriginRequest names a field at one revision of its app.
type OriginRequest struct {
	App            engine.AppID
	Object         engine.ObjectID
	Path, Revision string
}

// origin is the last one that has been loaded.
type origin struct {
	engine.Origin
	of      OriginRequest
	loading bool
}

// NextOrigin gives the origin to load now: that of the field under the cursor. One load runs at a time, however fast the cursor moves.
func (m *Model) NextOrigin(app *engine.App) (OriginRequest, bool) {
	field, _ := m.Selected()
	if m.origin.loading || app == nil || field == nil || strings.HasPrefix(field.Path, ".status.") {
		return OriginRequest{}, false
	}
	request := OriginRequest{app.ID, m.wanted.Object, field.Path, app.Revision}
	m.origin.loading = request != m.origin.of
	return request, m.origin.loading
}

// LoadedOrigin takes the answer to a request from NextOrigin. It is empty if there is none.
func (m *Model) LoadedOrigin(request OriginRequest, loaded engine.Origin) {
	m.origin = origin{Origin: loaded, of: request}
}

func (m *Model) originOf(field *engine.OwnedField, frame ui.Frame) ui.Line {
	if m.origin.File == "" || m.origin.of.Object != m.wanted.Object || m.origin.of.Path != field.Path {
		return nil
	}
	return describe.Origin(m.origin.Origin, frame.Now, frame.Width/3).Truncate(frame.Width * 3 / 5)
}
