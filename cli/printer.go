package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/internal/text"
)

// style is an SGR parameter. Only the basic colours are used, which follow the terminal's own palette.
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

type styled struct {
	style style
	text  string
}

// printer writes whole lines, from any goroutine, and makes all text inert on the way.
type printer struct {
	w      io.Writer
	colour bool

	mu    sync.Mutex
	err   error
	wrote bool
}

func (p *printer) write(data string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wrote = true
	if _, err := io.WriteString(p.w, data); p.err == nil {
		p.err = err
	}
}

// failure is the first write that failed: a full disk must not pass for a complete result.
func (p *printer) failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *printer) used() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wrote
}

// together keeps other goroutines' lines out of what print writes.
func (p *printer) together(print func(*printer)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	print(&printer{w: p.w, colour: p.colour})
}

// paint joins strings and styled parts.
func (p *printer) paint(parts ...any) string {
	var out strings.Builder
	for _, part := range parts {
		piece, isStyled := part.(styled)
		if !isStyled {
			piece.text = part.(string)
		}
		if p.colour && piece.style != plain && piece.text != "" {
			out.WriteString("\x1b[" + string(piece.style) + "m" + text.Line(piece.text) + "\x1b[0m")
		} else {
			out.WriteString(text.Line(piece.text))
		}
	}
	return out.String()
}

// line prints strings and styled parts as one line.
func (p *printer) line(parts ...any) {
	p.write(p.paint(parts...) + "\n")
}

// indented prints each line of block after prefix.
func (p *printer) indented(prefix string, s style, block string) {
	for line := range strings.Lines(block) {
		p.line(styled{s, prefix + strings.TrimSuffix(line, "\n")})
	}
}

// table prints rows of strings and styled parts in columns.
func (p *printer) table(header string, rows [][]any) {
	var cells [][]string
	var widths []int
	add := func(row []any) {
		painted := make([]string, len(row))
		for i, cell := range row {
			if painted[i] = p.paint(cell); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(painted[i]))
		}
		cells = append(cells, painted)
	}
	var titles []any
	for _, title := range strings.Fields(header) {
		titles = append(titles, styled{bold, title})
	}
	add(titles)
	for _, row := range rows {
		add(row)
	}
	for _, row := range cells {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		p.write(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// json prints value with the same meaning, but with everything that a terminal would obey escaped.
func (p *printer) json(value any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// Of what the encoder leaves raw, Inert spells only DEL in a way that is not JSON.
	p.write(text.Inert(strings.ReplaceAll(data.String(), "\x7f", `\u007f`)))
	return nil
}

// sentence joins the parts that are not empty.
func sentence(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

// when gives value if condition holds, for sentence.
func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}
