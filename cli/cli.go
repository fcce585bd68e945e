// Package cli is reconsole's command line: its commands, flags, questions and exit
// statuses. It must not format the engine's values, which cli/internal/report does,
// and it writes to a cluster only through the engine's Preview and Commit.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// exitStatus is the error of a command that has already printed its messages. Nothing more is printed for it.
type exitStatus int

const (
	exitDifferent exitStatus = 1
	exitFailed    exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	klog.SetLoggerWithOptions(logr.Discard(), klog.ContextualLogger(true)) // client-go would write over the console
	log.SetOutput(io.Discard)                                              // Helm and Kustomize log warnings that may quote values
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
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
	root, args := rootCommand(s), append([]string{}, argv[1:]...)
	switch program := filepath.Base(argv[0]); {
	case strings.HasPrefix(program, "kubectl_complete-"):
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case strings.HasPrefix(program, "kubectl-"):
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl reconsole"}
	}
	root.SetArgs(args)
	root.SetOut(s.out.Writer())
	root.SetErr(s.messages.Writer())
	addBuiltIns(root)
	command, err := root.ExecuteContextC(ctx)
	// Both 0 and 1 say that the result has been printed.
	if err == nil || errors.Is(err, exitDifferent) {
		err = cmp.Or(s.out.Err(), err)
	}
	status := exitFailed
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
	case ctx.Err() != nil:
		s.messages.Line("Interrupted.")
	case !s.started:
		s.printError("", refuse(fmt.Sprintf("See `%s --help`.", command.CommandPath()), "%v", err))
	default:
		s.printError("", err)
	}
	if s.asJSON() && len(s.reported) > 0 && !s.out.Used() {
		// A script that reads the output gets a document whatever has failed.
		_ = report.ProblemsJSON(s.out, s.reported)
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
	out, messages *report.Printer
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
		in: in, out: report.NewPrinter(out), messages: report.NewPrinter(messages),
		interactive: isTerminal(in) && isTerminal(messages), flags: newFlags(),
	}
}

// printError prints an error and its remedy, and remembers it for the JSON output. app may be empty.
func (s *session) printError(app string, err error) {
	problem := fault.From(err, "")
	s.messages.Together(func(p *report.Printer) {
		s.reported = report.AddProblem(s.reported, problem)
		report.Problem(p, app, problem)
	})
}

// printGeneralProblems prints the problems that belong to no app, and reports whether there are any.
func (s *session) printGeneralProblems(snapshot *engine.Snapshot) bool {
	problems := report.GeneralProblems(snapshot)
	for _, problem := range problems {
		s.printError("", problem)
	}
	return len(problems) > 0
}
