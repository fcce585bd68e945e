// Package tui is the console: four live panes over the engine's snapshots, and
// dialogs through which every write is previewed.
//
// This package owns the terminal and the root model, which lays out, tracks the focus
// and routes messages. It must not decide what an action does: that belongs to a
// flow under tui/internal/flows.
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/display"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/noquery"
	"github.com/reconsole/reconsole/tui/internal/notices"
)

func init() { noquery.Restore() }

// Options configure the console.
type Options struct {
	// Engine configures the engine, which the console makes, starts and closes.
	Engine engine.Options
	// Welcome is shown, a paragraph each, in a panel at the start and again from the help.
	// An indented paragraph is a command: it stands out, and a key copies it.
	Welcome []string
}

// Run shows the console on the process's terminal until a person quits or ctx ends.
func Run(ctx context.Context, options Options) error {
	if err := cmp.Or(needTerminal(os.Stdin), needTerminal(os.Stdout)); err != nil {
		return err
	}
	// client-go logs through klog, which would write over the screen. Setting klog's logger
	// races with clients that already run, so leave it alone if it is silent already.
	if options.Engine.Logger != nil || klog.Background().GetSink() != nil {
		klog.SetSlogLogger(cmp.Or(options.Engine.Logger, slog.New(slog.DiscardHandler)))
	}
	return run(ctx, options, processHost())
}

func needTerminal(file *os.File) error {
	if term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return fault.New("", fault.Other, "Use `reconsole status` or `reconsole diff` in scripts, and `reconsole run` for the loop without a screen.",
		"the console needs a terminal")
}

func run(ctx context.Context, options Options, host *host) (err error) {
	// A broken file stops the start. Skipping it is not safe, since it may be what makes production read-only.
	settings, err := config.Load(host.configPath)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(ctx, options, host, settings)

	var program *tea.Program
	send := func(f flows.Callback) { program.Send(f) }
	input := &answerFilter{File: host.in, answered: func(dark bool) {
		send(func() tea.Cmd { m.look.setBackground(dark); return nil })
	}}
	guard := &crashGuard{Model: m}
	program = display.NewProgram(ctx, guard, host.out, tea.WithInput(input), tea.WithoutSignalHandler())
	if host.ownsProcess {
		release, failure := guardScreen(program, host, m.notices)
		if failure != nil {
			return failure
		}
		defer func() { release(errors.Is(err, errCrashed)) }()
	}
	defer m.connector.Close()
	config.Watch(ctx, host.configPath, func(settings *config.Config, err error) {
		send(func() tea.Cmd { return m.reconfigure(settings, err) })
	})
	stop := obeySignals(ctx, program, host)
	defer stop()

	if _, err = program.Run(); guard.trace != "" || errors.Is(err, tea.ErrProgramPanic) {
		fmt.Fprint(os.Stderr, guard.trace)
		return errCrashed
	}
	return err
}

var errCrashed = fault.New("", fault.Other, "Please report this with the trace above.", "the console crashed")

// guardScreen keeps the rest of the process from spoiling the terminal: stray
// output becomes a message, and a panic in the engine is printed on the main screen.
func guardScreen(program *tea.Program, host *host, log *notices.Log) (release func(crashed bool), err error) {
	stray, err := divertStderr(func(output string) {
		program.Send(flows.Callback(func() tea.Cmd { return log.Warn(output) }))
	})
	if err != nil {
		return nil, err
	}
	stop := crash.Before(func() {
		if !host.childRunning.Load() {
			_ = program.ReleaseTerminal() // an error here must not hide the panic
		}
	})
	return func(crashed bool) {
		stop()
		if output := stray.end(); crashed {
			fmt.Fprint(os.Stderr, output) // the stack trace
		}
	}, nil
}

// obeySignals ends the program in an orderly way, so that the terminal is restored.
func obeySignals(ctx context.Context, program *tea.Program, host *host) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for {
			select {
			case received := <-signals:
				if received == os.Interrupt && host.childRunning.Load() {
					continue // meant for the editor or command that has the terminal
				}
			case <-ctx.Done():
			}
			program.Quit()
			return
		}
	}()
	return func() { signal.Stop(signals) }
}
