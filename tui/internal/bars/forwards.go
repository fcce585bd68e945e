package bars

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// forwards gives the key that lists the port-forwards, with the port of the only one or with their number.
func forwards(state flows.State) ui.Line {
	if state.Session == nil {
		return nil
	}
	var ports []string
	ended := 0
	for _, forward := range state.Session.Forwards.All {
		if forward.Ended != nil {
			ended++
		} else if _, port, listens := strings.Cut(forward.Address, ":"); listens {
			ports = append(ports, port)
		}
	}
	var line ui.Line
	if len(ports) == 1 {
		line = ui.Text(themes.Special, " forward :"+ports[0])
	} else if len(ports) > 1 {
		line = ui.Text(themes.Special, " "+text.Count(len(ports), "forward"))
	}
	if ended > 0 && line == nil {
		line = ui.Text(themes.Bad, " "+text.Count(ended, "forward")+" ended")
	} else if ended > 0 {
		line = line.Add(themes.Bad, fmt.Sprintf(", %d ended", ended))
	}
	if line == nil {
		return nil
	}
	return ui.Text(themes.Title, state.Key(keymap.Forward)).Join(line, ui.Spaces(2))
}
