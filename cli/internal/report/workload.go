package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

var healthStyles = map[engine.Health]style{engine.Healthy: green, engine.Progressing: yellow, engine.Degraded: red, engine.Missing: red}

// Tree prints a table of objects, each indented below its owner.
func Tree(p *Printer, root *engine.Node) {
	var rows [][]span
	root.Walk(func(node *engine.Node, depth int) {
		details := []string{node.Reason, when(node.Restarts() > 0, text.Count(node.Restarts(), "restart"))}
		for _, column := range node.Columns {
			details = append(details, column.Name+"="+column.Value)
		}
		rows = append(rows, []span{
			plain.of(strings.Repeat("  ", depth), joinPresent("/", node.ID.Kind, node.ID.Name)), healthStyles[node.Health].of(string(node.Health)),
			plain.of(when(!node.Created.IsZero(), text.Age(p.now().Sub(node.Created)))), plain.of(joinPresent("; ", details...)),
		})
	})
	p.table("OBJECT HEALTH AGE DETAIL", rows)
}

// TreeJSON is Tree as JSON.
func TreeJSON(p *Printer, root *engine.Node) error { return printJSON(p, newNode(root)) }

// TreeProblems says which parts of a tree could not be read, without repeats.
func TreeProblems(root *engine.Node) (problems []*engine.Problem) {
	root.Walk(func(node *engine.Node, _ int) { problems = AddProblem(problems, node.Problem) })
	return problems
}

type nodeJSON struct {
	engine.ObjectID
	Health     engine.Health      `json:"health"`
	Reason     string             `json:"reason"`
	Hook       bool               `json:"hook,omitempty"`
	Created    *time.Time         `json:"created"`
	Columns    []engine.Column    `json:"columns,omitempty"`
	Containers []engine.Container `json:"containers,omitempty"`
	Error      *problemJSON       `json:"error"`
	Children   []nodeJSON         `json:"children"`
}

func newNode(n *engine.Node) nodeJSON {
	return nodeJSON{n.ID, n.Health, n.Reason, n.Hook, instant(n.Created), n.Columns, n.Containers, newProblem(n.Problem), mapped(n.Children, newNode)}
}

// Events prints a table of Kubernetes Events.
func Events(p *Printer, events []engine.Event) {
	p.table("LAST TYPE REASON OBJECT COUNT MESSAGE", mapped(events, func(e engine.Event) []span {
		return []span{
			plain.of(text.Ago(e.Time, p.now())), eventType(e), plain.of(e.Reason),
			plain.of(e.Object.Kind, "/", e.Object.Name), plain.of(strconv.Itoa(e.Count)), plain.of(e.Message),
		}
	}))
}

// EventsJSON is Events as JSON.
func EventsJSON(p *Printer, events []engine.Event) error { return printList(p, "events", events) }

// Event prints one line of a watch.
func Event(p *Printer, e engine.Event) {
	p.line(plain.of(e.Time.Local().Format(time.TimeOnly), "  "), eventType(e), plain.of("  ", e.Reason, "  ", e.Object.Kind, "/", e.Object.Name, "  ", e.Message))
}

// EventJSON is Event as a JSON document of its own.
func EventJSON(p *Printer, event engine.Event) error { return printJSON(p, event) }

func eventType(event engine.Event) span {
	if event.Warning {
		return yellow.of("Warning")
	}
	return plain.of("Normal")
}

// LogPrefix says what comes before the text of a log line.
type LogPrefix struct{ Pod, Time bool }

// LogLine prints one line of a container's log. Its tabs stay tabs.
func LogLine(p *Printer, line engine.LogLine, prefix LogPrefix) {
	lead := p.paint(cyan.of(when(prefix.Pod, line.Pod+" ")), faint.of(when(prefix.Time, line.Time.Format(time.RFC3339Nano)+" ")))
	p.write(lead + text.Inert(line.Text) + "\n")
}

// LogLineJSON is LogLine as a JSON document of its own.
func LogLineJSON(p *Printer, line engine.LogLine) error { return printJSON(p, line) }

// LogNotice prints what the engine says about a log, such as that its container has restarted.
func LogNotice(p *Printer, line engine.LogLine) {
	p.line(yellow.of(line.Pod, ": "), plain.of(line.Text))
}
