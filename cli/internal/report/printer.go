// Package report turns the engine's values into the command line's text and JSON.
// It takes values and writes to a Printer. It must not call the engine, read
// flags or input, or decide an exit status: the cli package does those.
package report

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/internal/text"
)

// style is an SGR parameter. Only the basic colours are used, because they follow the terminal's own palette.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
	reverse style = ";7" // added to another style
)

// span is a piece of a line, or a cell of a table, in one style.
type span struct {
	style style
	text  string
}

func (s style) of(parts ...string) span { return span{s, strings.Join(parts, "")} }

// Printer writes whole lines to a stream, from any goroutine. It escapes control
// characters, so that text from a cluster cannot give commands to the terminal.
type Printer struct {
	w      io.Writer
	colour bool
	// now is the clock from which ages are counted.
	now func() time.Time

	mu    sync.Mutex
	err   error
	wrote bool
}

// NewPrinter makes a Printer that uses no colour.
func NewPrinter(w io.Writer) *Printer { return &Printer{w: w, now: time.Now} }

// SetColour switches colour on or off. Call it before other goroutines print.
func (p *Printer) SetColour(on bool) { p.colour = on }

// Writer is the stream itself, for a logger or a child process.
func (p *Printer) Writer() io.Writer { return p.w }

// Err is the error of the first write that failed. A full disk must not pass for a complete result.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Used reports whether anything has been printed.
func (p *Printer) Used() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wrote
}

// Together keeps the lines of other goroutines out of what print writes.
// print must use only the Printer that it is given.
func (p *Printer) Together(print func(*Printer)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	inner := &Printer{w: p.w, colour: p.colour, now: p.now, err: p.err, wrote: p.wrote}
	print(inner)
	p.err, p.wrote = inner.err, inner.wrote
}

// Line prints the parts as one line.
func (p *Printer) Line(parts ...string) { p.line(plain.of(parts...)) }

// Lines prints each line of a text, and nothing for an empty one.
func (p *Printer) Lines(block string) { p.indented("", plain, block) }

// Document prints a text with its tabs and line ends as they are, as YAML needs.
func (p *Printer) Document(content string) { p.write(text.Inert(content)) }

// Prompt prints a question and leaves the cursor after it.
func (p *Printer) Prompt(question string) { p.write(p.paint(bold.of(question))) }

func (p *Printer) write(data string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wrote = true
	if _, err := io.WriteString(p.w, data); p.err == nil {
		p.err = err
	}
}

func (p *Printer) paint(spans ...span) string {
	var out strings.Builder
	for _, s := range spans {
		if p.colour && s.style != plain && s.text != "" {
			out.WriteString("\x1b[" + string(s.style) + "m" + text.Line(s.text) + "\x1b[0m")
		} else {
			out.WriteString(text.Line(s.text))
		}
	}
	return out.String()
}

func (p *Printer) line(spans ...span) { p.write(p.paint(spans...) + "\n") }

// indented prints each line of block after prefix.
func (p *Printer) indented(prefix string, s style, block string) {
	for line := range strings.Lines(block) {
		p.line(s.of(prefix, strings.TrimSuffix(line, "\n")))
	}
}

// table prints rows in aligned columns. Each word of header is the title of one column.
func (p *Printer) table(header string, rows [][]span) {
	titles := mapped(strings.Fields(header), func(title string) span { return bold.of(title) })
	widths := make([]int, len(titles))
	var cells [][]string
	for _, row := range append([][]span{titles}, rows...) {
		painted := make([]string, len(row))
		for i, cell := range row {
			painted[i] = p.paint(cell)
			widths[i] = max(widths[i], ansi.StringWidth(painted[i]))
		}
		cells = append(cells, painted)
	}
	for _, row := range cells {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		p.write(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// printJSON prints one document. Characters that a terminal would obey become JSON escapes, so the value stays the same.
func printJSON[T any](p *Printer, document T) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// The encoder leaves DEL raw. Inert would write it as \x7f, which is not valid JSON.
	p.Document(strings.ReplaceAll(data.String(), "\x7f", `\u007f`))
	return nil
}

// printList prints {"key": [...]}. An empty list is [], never null.
func printList[T any](p *Printer, key string, items []T) error {
	return printJSON(p, map[string][]T{key: append([]T{}, items...)})
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

// when gives value if condition holds, and else "".
func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}
