package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/rawterm"
)

func describeCommand(s *session) *cobra.Command {
	return inspectingCommand(s, &cobra.Command{
		Use:     "describe [APP] KIND/NAME",
		Short:   "Describe an object, as kubectl does",
		Long:    "Describe an object of any kind with its Events, as kubectl does. A Secret's values are masked, also where an app has put them into other objects.",
		Example: "  reconsole describe shop deploy/web\n  reconsole describe pod/db-0 -n shop\n  reconsole describe node/worker-1",
		Args:    argumentsWithoutApp(arguments("APP", "KIND/NAME")),
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		show := func(e *engine.Engine) error {
			description, err := e.Describe(ctx, app, object)
			if err == nil {
				s.out.Document(description)
			}
			return err
		}
		if app == (engine.AppID{}) {
			return s.knowingSecrets(ctx, e, object, show)
		}
		return show(e)
	})
}

func topCommand(s *session) *cobra.Command {
	var watch bool
	command := inspectingCommand(s, &cobra.Command{
		Use:   "top APP [KIND/NAME]",
		Short: "Show CPU and memory against requests and limits",
		Long: `Show the CPU and memory of an app's Pods, or of an object's, starting with the container that is nearest to a limit.
A Node is held against what it can allocate. Without a metrics API it prints only requests and limits, and exits with 2.`,
		Example: "  reconsole top shop\n  reconsole top deploy/web -n shop --watch\n  reconsole top node/worker-1 -o json",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) (failure error) {
		if !watch {
			usage, err := e.Usage(ctx, app, object)
			if err != nil {
				return err
			}
			return s.printUsage(app, usage)
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		e.WatchUsage(ctx, app, object, func(usage *engine.Usage, err error) {
			if failure = err; err == nil {
				_ = s.printUsage(app, usage) // it has printed its problems, and they may pass
			}
			if err != nil || s.out.Err() != nil {
				stop()
			}
		})
		return failure
	})
	command.Flags().BoolVarP(&watch, "watch", "w", false, "print it again when Pods change and every 15 seconds, until interrupted")
	s.outputFlag(command, "text", "json")
	return command
}

func (s *session) printUsage(app engine.AppID, usage *engine.Usage) (err error) {
	switch {
	case s.asJSON():
		err = report.UsageJSON(s.out, usage)
	case usage.Node != nil || len(usage.Containers) > 0:
		report.Usage(s.out, usage)
	case len(usage.Problems) == 0:
		s.messages.Line("It has no running Pods.")
	}
	if usage.Simulated && !s.asJSON() {
		s.messages.Line("These numbers are simulated.")
	}
	for _, problem := range usage.Problems {
		s.printError(app.Name, problem)
		err = exitFailed
	}
	return err
}

func shellCommand(s *session) *cobra.Command {
	var options engine.ShellOptions
	command := inspectingCommand(s, &cobra.Command{
		Use:   "shell [APP] KIND/NAME [-- COMMAND...]",
		Short: "Open a shell in a container, or run a command there",
		Long: `Open bash, or else sh, in a running container of a Pod, a workload or a Service. An APP alone will do if it has one workload.
The command gets standard input, and a terminal if input and output are one. Its exit status becomes reconsole's.`,
		Example: "  reconsole shell shop deploy/web\n  reconsole shell pod/db-0 -n shop -c postgres\n  reconsole shell svc/web -n shop -- cat /etc/resolv.conf",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		shell, err := e.Shell(ctx, app, object, options)
		if err != nil {
			return err
		}
		if shell.Pod != object || len(options.Command) == 0 {
			s.messages.Line(shell.Pod.String(), ", container ", shell.Container)
		}
		status, err := rawterm.Run(ctx, s.in, s.out.Writer(), s.messages.Writer(), shell.Run)
		if status != 0 {
			return exitStatus(status)
		}
		return err
	})
	takeLastArguments(command, &options.Command, func(command *cobra.Command, args []string) (int, error) {
		switch dash := command.ArgsLenAtDash(); dash {
		case -1:
			return len(args), nil
		case len(args):
			return 0, errors.New("COMMAND is missing after --")
		default:
			return dash, nil
		}
	})
	command.Flags().StringVarP(&options.Container, "container", "c", "", "the container's `name`; without it, the Pod's default")
	return command
}

func forwardCommand(s *session) *cobra.Command {
	var ports []string
	command := inspectingCommand(s, &cobra.Command{
		Use:   "forward [APP] KIND/NAME [LOCAL:]PORT...",
		Short: "Forward local ports to a Pod, a workload or a Service",
		Long: `Forward ports of 127.0.0.1 to one Pod of the object, until interrupted or until that Pod has gone.
PORT is a number or a name. Without LOCAL the local port is the same number, and :PORT takes any that is free.`,
		Example: "  reconsole forward shop svc/web 8080:80\n  reconsole forward pod/db-0 -n shop 5432 :metrics",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		forwards, ctx := errgroup.WithContext(ctx)
		for _, port := range ports {
			announced := false
			forwards.Go(func() error {
				return e.Forward(ctx, app, object, port, func(f engine.Forwarding) {
					if !announced {
						s.out.Line(fmt.Sprintf("Forwarding from %s to port %d of %s", f.Address, f.Port, f.Pod))
					}
					if announced = true; f.Failure != "" {
						report.Warning(s.messages, f.Address, "a connection failed: "+f.Failure)
					}
				})
			})
		}
		return forwards.Wait()
	})
	takeLastArguments(command, &ports, func(_ *cobra.Command, args []string) (int, error) {
		// An APP may look like an object too. A port never does.
		named := min(len(args), 2)
		for named > 0 && !looksLikeObject(args[named-1]) {
			named--
		}
		switch named {
		case 0:
			return 0, errors.New("KIND/NAME is missing")
		case len(args):
			return 0, errors.New("PORT is missing")
		}
		return named, nil
	})
	return command
}

// takeLastArguments keeps a command's last arguments from it, and puts them into last. kept says how many the command gets.
func takeLastArguments(command *cobra.Command, last *[]string, kept func(*cobra.Command, []string) (int, error)) {
	check, run, count := command.Args, command.RunE, 0
	command.Args = func(command *cobra.Command, args []string) (err error) {
		if count, err = kept(command, args); err != nil {
			return err
		}
		*last = slices.Clone(args[count:])
		return check(command, args[:count])
	}
	command.RunE = func(command *cobra.Command, args []string) error { return run(command, args[:count]) }
}
