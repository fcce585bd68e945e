// Package cli is reconsole's command line. It formats what the engine returns.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/reconsole/reconsole/internal/fault"
)

// exitStatus is the error of a command that has already said all there is to say.
type exitStatus int

const (
	exitDifferent exitStatus = 1
	exitFailed    exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	klog.SetLoggerWithOptions(logr.Discard(), klog.ContextualLogger(true)) // client-go would write over the console
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return newSession(os.Stdin, os.Stdout, os.Stderr).execute(ctx, os.Args)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// execute runs argv, which starts with the program's name.
func (s *session) execute(ctx context.Context, argv []string) int {
	root, args := s.rootCommand(), append([]string{}, argv[1:]...)
	switch program := filepath.Base(argv[0]); {
	case strings.HasPrefix(program, "kubectl_complete-"):
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case strings.HasPrefix(program, "kubectl-"):
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl reconsole"}
	}
	root.SetArgs(args)
	root.SetOut(s.out.w)
	root.SetErr(s.messages.w)
	addBuiltIns(root)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = s.out.failure()
	}
	status := exitFailed
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
	case ctx.Err() != nil:
		s.messages.line("Interrupted.")
	case !s.started:
		s.report("", refuse(fmt.Sprintf("See `%s --help`.", command.CommandPath()), "%v", err))
	default:
		s.report("", err)
	}
	if s.asJSON() && len(s.reported) > 0 && !s.out.used() {
		// A script that reads the output gets a document whatever has failed.
		_ = s.out.json(reportJSON{Apps: []appJSON{}, Errors: mapped(s.reported, newProblem)})
	}
	return int(status)
}

// refuse is an error in how a command was used.
func refuse(remedy, format string, args ...any) error {
	return fault.New("", fault.Other, remedy, format, args...)
}

// session is one run of the program: its streams, and the flags that commands share.
type session struct {
	in            io.Reader
	out, messages *printer
	// interactive says that a person is there to answer questions.
	interactive bool
	// started turns true once the command line has been accepted.
	started bool
	// reported are the errors printed so far. The lock of messages guards them.
	reported []*fault.Error

	flags
}

func newSession(in io.Reader, out, messages io.Writer) *session {
	return &session{
		in: in, out: &printer{w: out}, messages: &printer{w: messages},
		interactive: isTerminal(in) && isTerminal(messages), flags: newFlags(),
	}
}

// report prints an error and its remedy. app may be empty.
func (s *session) report(app string, err error) {
	problem := fault.From(err, "")
	var context string
	if app != "" {
		context = app + ": "
	}
	if problem.Phase != "" && problem.Cause != fault.Other {
		context += fmt.Sprintf("%s failed (%s): ", problem.Phase, problem.Cause)
	}
	s.messages.together(func(p *printer) {
		s.reported = addProblem(s.reported, problem)
		first, rest, _ := strings.Cut(problem.Error(), "\n")
		p.line(styled{red, "error: "}, context, first)
		p.indented("  ", plain, rest)
		p.indented("  ", plain, problem.Remedy)
	})
}

func (s *session) warn(app, warning string) {
	s.messages.line(styled{yellow, "warning: "}, app, ": ", warning)
}
