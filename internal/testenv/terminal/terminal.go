//go:build unix

// Package terminal runs a program on a pseudo-terminal, presses keys, and reads
// what an emulated terminal shows. Every check waits for its condition.
package terminal

import (
	"bytes"
	"context"
	"image/color"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"
)

// patience only bounds failures, so it allows for an overloaded machine.
const patience = 60 * time.Second

// Options describe the terminal. The zero value is 160 by 48, and dark.
type Options struct {
	Width, Height int
	Light         bool
	// Silent makes it answer no query.
	Silent bool
}

// Terminal is a screen and a keyboard with one program on them.
type Terminal struct {
	t           testing.TB
	master, tty *os.File
	modes       *term.State
	process     *os.Process
	done        chan struct{}
	err         error

	mu       sync.Mutex
	emulator *vt.Emulator
	output   bytes.Buffer
	// pending is the output that the emulator has not had yet.
	pending []byte
	// painted is closed and replaced whenever output arrives.
	painted chan struct{}
	// arrived is when the latest output was read.
	arrived time.Time
}

// Start runs a function of this process on a terminal. ctx ends with the test.
func Start(t testing.TB, options Options, run func(ctx context.Context, tty *os.File) error) *Terminal {
	t.Helper()
	s := open(t, options)
	s.process, _ = os.FindProcess(os.Getpid())
	ctx, cancel := context.WithCancel(context.Background())
	s.supervise(func() error { return run(ctx, s.tty) }, cancel)
	return s
}

// Exec runs a program on a terminal, and ends it with the test.
func Exec(t testing.TB, options Options, command *exec.Cmd) *Terminal {
	t.Helper()
	s := open(t, options)
	command.Stdin, command.Stdout, command.Stderr = s.tty, s.tty, s.tty
	command.Env = append(command.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "CI=")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	s.process = command.Process
	s.supervise(command.Wait, func() { _ = s.process.Signal(syscall.SIGTERM) })
	return s
}

func open(t testing.TB, options Options) *Terminal {
	t.Helper()
	if options.Width == 0 {
		options.Width, options.Height = 160, 48
	}
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	s := &Terminal{t: t, master: master, tty: tty, done: make(chan struct{}), painted: make(chan struct{})}
	s.emulator = vt.NewEmulator(options.Width, options.Height)
	s.emulator.SetBackgroundColor(color.Black)
	if options.Light {
		s.emulator.SetBackgroundColor(color.White)
	}
	s.setSize(options.Width, options.Height)
	if s.modes, err = term.GetState(int(master.Fd())); err != nil {
		t.Fatal(err)
	}
	var answers io.Writer = master
	if options.Silent {
		answers = io.Discard
	}
	go func() {
		_, _ = io.Copy(answers, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator)
	}()
	go func() {
		_, _ = io.Copy(screenWriter{s}, master)
		_ = s.emulator.InputPipe().(io.Closer).Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		master.Close()
	}()
	t.Cleanup(func() { tty.Close() })
	return s
}

type screenWriter struct{ *Terminal }

func (w screenWriter) Write(p []byte) (int, error) {
	arrived := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrived = arrived
	close(w.painted)
	w.painted = make(chan struct{})
	w.output.Write(p)
	w.pending = append(w.pending, p...)
	whole := wholeFrames(w.pending)
	_, err := w.emulator.Write(w.pending[:whole])
	w.pending = w.pending[whole:]
	return len(p), err
}

// wholeFrames counts the bytes before a synchronized update that has not ended, so that no check sees half a frame.
func wholeFrames(output []byte) int {
	begun := bytes.LastIndex(output, []byte(ansi.SetModeSynchronizedOutput))
	if begun > bytes.LastIndex(output, []byte(ansi.ResetModeSynchronizedOutput)) {
		return begun
	}
	// A read may also end inside the sequence that begins one.
	if last := bytes.LastIndexByte(output, ansi.ESC); last >= 0 && strings.HasPrefix(ansi.SetModeSynchronizedOutput, string(output[last:])) {
		return last
	}
	return len(output)
}

func (s *Terminal) supervise(wait func() error, stop func()) {
	go func() {
		s.err = wait()
		close(s.done)
	}()
	s.t.Cleanup(func() {
		stop()
		select {
		case <-s.done:
		case <-time.After(patience):
			s.t.Errorf("the program did not end:\n%s", s.Screen())
			if s.process.Pid != os.Getpid() {
				_ = s.process.Kill()
			}
		}
	})
}

func (s *Terminal) setSize(width, height int) {
	s.t.Helper()
	if err := pty.Setsize(s.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		s.t.Fatal(err)
	}
}

// Resize changes the window's size.
func (s *Terminal) Resize(width, height int) {
	s.t.Helper()
	s.mu.Lock()
	s.emulator.Resize(width, height)
	s.mu.Unlock()
	s.setSize(width, height)
	s.Signal(syscall.SIGWINCH)
}

// Signal sends a signal to the program's process, which after Start is this one.
func (s *Terminal) Signal(signal os.Signal) {
	s.t.Helper()
	if err := s.process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// Exited waits for the program's end and gives its error.
func (s *Terminal) Exited() error {
	s.t.Helper()
	select {
	case <-s.done:
	case <-time.After(patience):
		s.t.Fatalf("the program did not end:\n%s", s.Screen())
	}
	return s.err
}

// WaitRestored waits until the terminal is as a shell needs it: cooked, on its
// main screen, with a cursor and without mouse reports.
func (s *Terminal) WaitRestored() {
	s.t.Helper()
	s.WaitFor("a restored terminal", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		modes, err := term.GetState(int(s.master.Fd()))
		output := s.output.Bytes()
		mouse := bytes.LastIndex(output, []byte("\x1b[?1002h")) > bytes.LastIndex(output, []byte("\x1b[?1002l"))
		return err == nil && reflect.DeepEqual(modes, s.modes) && !s.emulator.IsAltScreen() && !s.emulator.CursorHidden() && !mouse
	})
}
