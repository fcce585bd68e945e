// Package shell is the tiny shell that stands in for a container's. It knows a few commands, and works out their
// answers from the container's spec. It must never run a program, or read a file, of this machine.
package shell

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/anmitsu/go-shlex"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

const help = "This shell is simulated. It knows only cat, echo, env, exit, false, help, hostname, stty size and true."

// Shell is that of one container.
type Shell struct {
	Hostname  string
	Container corev1.Container
}

// Streams are those of one exec. Any may be nil.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	TTY      bool
	Resize   <-chan remotecommand.TerminalSize
}

// Run runs a command, and returns its exit status. For one that the image lacks, it returns containerd's error.
func (sh Shell) Run(command []string, streams Streams) (status int, _ error) {
	if len(command) == 0 {
		return 0, errors.New("no command was given")
	}
	s := newSession(sh, streams)
	if !sh.lacks(path.Base(command[0])) && s.run(command) {
		return s.status, nil
	}
	return 0, fmt.Errorf("exec: %q: executable file not found in $PATH (the sandbox's containers are simulated)", command[0])
}

// lacks lets an image's name say which shells it has.
func (sh Shell) lacks(program string) bool {
	named := func(word string) bool { return strings.Contains(sh.Container.Image, word) }
	return named("distroless") || program == "bash" && (named("alpine") || named("busybox"))
}

type session struct {
	Shell
	out, err io.Writer
	readLine func() (string, error)
	// copyInput is cat.
	copyInput func()
	// terminal is nil without a TTY.
	terminal *term.Terminal
	size     atomic.Pointer[remotecommand.TerminalSize]
	status   int
	exited   bool
}

func newSession(sh Shell, streams Streams) *session {
	s := &session{Shell: sh, out: io.Discard, err: io.Discard}
	if streams.In == nil {
		streams.In = strings.NewReader("")
	}
	if streams.Out != nil {
		s.out = streams.Out
	}
	if streams.Err != nil {
		s.err = streams.Err
	}
	if streams.TTY {
		s.useTerminal(streams)
		return s
	}
	in := bufio.NewReader(streams.In)
	s.copyInput = func() { _, _ = in.WriteTo(s.out) } // a broken stream ends the exec anyway
	s.readLine = func() (string, error) {
		line, err := in.ReadString('\n')
		if line != "" {
			err = nil
		}
		return line, err
	}
	return s
}

func (s *session) useTerminal(streams Streams) {
	s.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{streams.In, s.out}, "")
	s.out, s.err, s.readLine = s.terminal, s.terminal, s.terminal.ReadLine
	s.copyInput = func() { fmt.Fprintln(s.err, "cat: the simulated cat reads no terminal") }
	if streams.Resize == nil {
		return
	}
	go func() {
		for size := range streams.Resize {
			// A terminal without a size would wrap after each character. Only a repaint can fail, and the next write shows that.
			if s.size.Store(&size); size.Width > 0 {
				_ = s.terminal.SetSize(int(size.Width), int(size.Height))
			}
		}
	}()
}

// run reports whether it knows the command.
func (s *session) run(words []string) (known bool) {
	name, args, last := path.Base(words[0]), words[1:], s.status
	s.status = 0
	switch name {
	case "sh", "bash":
		if len(args) > 1 && args[0] == "-c" {
			s.script(args[1])
		} else {
			s.converse(name)
		}
		s.exited = false
	case "exit":
		if s.exited, s.status = true, last; len(args) > 0 {
			status, _ := strconv.Atoi(args[0]) // a word counts as 0
			s.status = status & 0xff
		}
	case "true":
	case "false":
		s.status = 1
	case "echo":
		fmt.Fprintln(s.out, strings.Join(args, " "))
	case "cat":
		if len(args) > 0 {
			return s.fail("cat: a simulated container has no files")
		}
		s.copyInput()
	case "env":
		fmt.Fprintln(s.out, "HOSTNAME="+s.Hostname)
		for _, variable := range s.Container.Env {
			if variable.ValueFrom == nil {
				fmt.Fprintln(s.out, variable.Name+"="+variable.Value)
			}
		}
	case "hostname":
		fmt.Fprintln(s.out, s.Hostname)
	case "stty":
		size := s.size.Load()
		if size == nil {
			return s.fail("stty: there is no terminal")
		}
		fmt.Fprintln(s.out, size.Height, size.Width)
	case "help":
		fmt.Fprintln(s.out, help)
	default:
		return false
	}
	return true
}

func (s *session) fail(message string) (known bool) {
	fmt.Fprintln(s.err, message)
	s.status = 1
	return true
}

// converse runs each line of the input.
func (s *session) converse(name string) {
	if s.terminal != nil {
		fmt.Fprintln(s.out, help)
		s.terminal.SetPrompt(fmt.Sprintf("%s (simulated %s) $ ", s.Container.Name, name))
	}
	for !s.exited {
		line, err := s.readLine()
		if err != nil {
			return
		}
		s.script(line)
	}
}

// script splits at every semicolon, also within quotes.
func (s *session) script(text string) {
	for statement := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		words, err := shlex.Split(statement, true)
		switch {
		case s.exited:
		case err != nil:
			s.fail("sh: " + err.Error())
		case len(words) > 0 && (s.lacks(words[0]) || !s.run(words)):
			s.fail("sh: " + words[0] + ": not found; try help")
			s.status = 127
		}
	}
}
