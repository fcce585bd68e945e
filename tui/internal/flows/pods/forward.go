package pods

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// askPorts completes a port-forward. It asks for the object's port too, unless that is declared.
func askPorts(c flows.Console, forward session.Forward, declared int) tea.Cmd {
	local := dialog.Field{Label: "Local port", Default: suggestLocal(declared), Help: "It listens on 127.0.0.1 only. 0 takes any free port."}
	form := &dialog.Form{Title: "Forward to " + shortName(forward.Object), Fields: []dialog.Field{{Label: "Port", Help: "Its number or its name."}, local}}
	if declared != 0 {
		forward.Port = strconv.Itoa(declared)
		form.Title, form.Fields = form.Title+":"+forward.Port, form.Fields[1:]
	}
	form.Submit = func(answers []string) (tea.Cmd, error) {
		if declared == 0 {
			forward.Port = answers[0]
		}
		local := answers[len(answers)-1]
		if _, err := strconv.ParseUint(local, 10, 16); err != nil {
			return nil, errors.New("the local port must be a number from 0 to 65535")
		}
		if forward.Port == "" {
			return nil, errors.New("the port is missing")
		}
		return guarded(c, forward.Context, form.Title, func() tea.Cmd { return start(c, forward, local) }), nil
	}
	return c.Dialogs().Open(form)
}

// suggestLocal gives 8080 for 80 and 8443 for 443, since only root may listen below 1024.
func suggestLocal(port int) string {
	if port > 0 && port < 1024 {
		port += 8000
	}
	return strconv.Itoa(port)
}

// start runs a port-forward until it is stopped, or its session ends.
func start(c flows.Console, wanted session.Forward, local string) tea.Cmd {
	forwards, f := &c.State().Session.Forwards, &wanted
	app, object, ports := f.App, f.Object, local+":"+f.Port
	cmd, stop := flows.Stream(c, 1, func(ctx context.Context, e session.Engine, put func(engine.Forwarding)) error {
		return e.Forward(ctx, app, object, ports, put)
	}, func(states []engine.Forwarding) {
		if f.Address == "" && slices.Contains(forwards.All, f) {
			c.Notices().Tell(fmt.Sprintf("Forwarding %s to %s.", states[0].Address, destination(f)))
		}
		f.Forwarding = states[0]
		changed(forwards)
	}, func(err error) {
		switch {
		case err == nil:
		case f.Address == "":
			remove(forwards, f)
			c.Notices().Fail(err)
		default:
			f.Ended = err
			changed(forwards)
			c.Notices().Alert(fmt.Sprintf("The port-forward on %s has ended: %s", f.Address, describe.Error(err)))
		}
	})
	f.Stop, forwards.All = stop, slices.Insert(forwards.All, 0, f)
	changed(forwards)
	return cmd
}

// restart takes the same local port, and whichever Pod the object has now.
func restart(c flows.Console, ended *session.Forward) tea.Cmd {
	return guarded(c, ended.Context, "Forward to "+destination(ended), func() tea.Cmd {
		remove(&c.State().Session.Forwards, ended)
		_, local, _ := strings.Cut(ended.Address, ":")
		return start(c, session.Forward{Context: ended.Context, App: ended.App, Object: ended.Object, Port: ended.Port}, local)
	})
}

// remove stops a port-forward, and takes it off the list.
func remove(forwards *session.Forwards, f *session.Forward) {
	f.Stop()
	forwards.All = slices.DeleteFunc(forwards.All, func(other *session.Forward) bool { return other == f })
	changed(forwards)
}

func changed(forwards *session.Forwards) {
	if forwards.OnChange != nil {
		forwards.OnChange()
	}
}

func destination(f *session.Forward) string { return shortName(f.Object) + ":" + f.Port }
