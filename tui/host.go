package tui

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/atotto/clipboard"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// host is everything outside the console that it touches.
type host struct {
	in, out    *os.File
	configPath string
	profile    termenv.Profile
	getenv     func(string) string
	now        func() time.Time
	newEngine  func(engine.Options) session.Engine
	// clipboard is the desktop's, or nil where there is none.
	clipboard func(string) error
	// ownsProcess lets the console take over os.Stderr. It is false where several consoles share a process, as in tests.
	ownsProcess bool
	// childRunning is true while another program has the terminal.
	childRunning atomic.Bool
}

func newEngine(options engine.Options) session.Engine { return engine.New(options) }

func processHost() *host {
	h := &host{
		in: os.Stdin, out: os.Stdout, configPath: config.Path(), getenv: os.Getenv, now: time.Now, newEngine: newEngine, ownsProcess: true,
		profile: termenv.NewOutput(os.Stdout, termenv.WithTTY(true)).EnvColorProfile(),
	}
	if os.Getenv("SSH_CONNECTION") == "" && !clipboard.Unsupported {
		h.clipboard = clipboard.WriteAll
	}
	return h
}

// plainTerminal reports whether the terminal lacks most glyphs and would print a query as text.
func (h *host) plainTerminal() bool {
	name := h.getenv("TERM")
	return name == "linux" || name == "dumb" || strings.HasPrefix(name, "vt")
}

// askBackground asks the terminal for its background colour, and does not wait. answerFilter picks up the answer if one comes.
func (h *host) askBackground() tea.Msg {
	if runtime.GOOS != "windows" && !h.plainTerminal() && h.profile != termenv.Ascii {
		_, _ = h.out.WriteString(ansi.RequestBackgroundColor)
	}
	return nil
}

// guessBackground reads COLORFGBG, which some terminals set to a value such as "15;0".
func (h *host) guessBackground() themes.Background {
	colors := h.getenv("COLORFGBG")
	switch colors[strings.LastIndex(colors, ";")+1:] {
	case "0", "8":
		return themes.Dark
	case "7", "15":
		return themes.Light
	}
	return themes.Unknown
}

// copy sends text to the terminal's clipboard, which works over SSH too, and to the desktop's.
func (h *host) copy(text string) tea.Cmd {
	return func() tea.Msg {
		_, _ = h.out.WriteString(ansi.SetSystemClipboard(text))
		if h.clipboard != nil {
			_ = h.clipboard(text) // for terminals that ignore the sequence; it fails without a display
		}
		return nil
	}
}

// exec gives the terminal to a program until it ends. done runs in Update.
func (h *host) exec(program *exec.Cmd, done func(error) tea.Cmd) tea.Cmd {
	if program.Stdin, program.Stderr = h.in, h.out; program.Stdout == nil {
		program.Stdout = h.out
	}
	return h.lend(borrower(program.Run), done)
}

// answerFilter takes the terminal's answer about its background out of the
// input, where Bubble Tea would read it as keys.
type answerFilter struct {
	*os.File
	answered func(dark bool)
	partial  []byte
}

var backgroundAnswer = regexp.MustCompile("\x1b\\]11;([^\a\x1b]*)(?:\a|\x1b\\\\)")

func (f *answerFilter) Read(p []byte) (int, error) {
	const longestAnswer = 40
	held := copy(p, f.partial)
	n, err := f.File.Read(p[held:])
	input := p[:held+n]
	if found := backgroundAnswer.FindSubmatch(input); found != nil {
		if color := ansi.XParseColor(string(found[1])); color != nil {
			r, g, b, _ := color.RGBA()
			f.answered(299*r+587*g+114*b < 1000*0x8000)
		}
		input = backgroundAnswer.ReplaceAll(input, nil)
	}
	f.partial = nil
	if i := bytes.Index(input, []byte("\x1b]")); i >= 0 && len(input)-i < longestAnswer {
		if rest := string(input[i+2:]); strings.HasPrefix(rest, "11;") || strings.HasPrefix("11;", rest) {
			input, f.partial = input[:i], bytes.Clone(input[i:])
		}
	}
	return copy(p, input), err
}
