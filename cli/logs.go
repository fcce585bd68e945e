package cli

import (
	"context"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func logsCommand(s *session) *cobra.Command {
	var options engine.LogOptions
	var pattern string
	var timestamps bool
	command := inspectingCommand(s, &cobra.Command{
		Use:   "logs APP [KIND/NAME]",
		Short: "Print the logs of an app's or an object's Pods",
		Long: `Print the logs of an app's Pods, or of one object's. They are merged by time.
Each line starts with its Pod, unless one Pod was named.
With --follow they carry on through restarts, and with the new Pods after a rollout.`,
		Example: "  reconsole logs shop deploy/web --follow --grep 'timeout|refused'\n  reconsole logs deploy/web -n shop\n  reconsole logs shop pod/db-0 --container postgres --previous",
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, object engine.ObjectID) error {
		search, err := regexp.Compile(pattern)
		if err != nil {
			return refuse("Put a backslash before each character that is meant literally.", "--grep: %v", err)
		}
		if options.Controller && object != (engine.ObjectID{}) {
			return refuse("Leave out one of them.", "--controller takes no object")
		}
		earlier := func(engine.LogLine) bool { return false }
		if options.Tail == 0 {
			options.Tail, earlier = 1, earlierLines(options.Follow)
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		return e.Logs(ctx, app, object, options, func(line engine.LogLine) {
			switch {
			case line.Notice:
				report.LogNotice(s.messages, line)
			case earlier(line) || !search.MatchString(line.Text):
			case s.asJSON():
				_ = report.LogLineJSON(s.out, line) // strings and a time always encode
			default:
				report.LogLine(s.out, line, report.LogPrefix{Pod: !object.Is("", "Pod"), Time: timestamps})
			}
			if s.out.Err() != nil {
				stop()
			}
		})
	})
	set := command.Flags()
	set.StringVarP(&options.Container, "container", "c", "", "the container's `name`; without it, each Pod's default")
	set.BoolVarP(&options.Follow, "follow", "f", false, "go on until interrupted")
	set.BoolVarP(&options.Previous, "previous", "p", false, "print the run before the last restart")
	set.IntVar(&options.Tail, "tail", -1, "print only this many earlier `lines` of each Pod; -1 is all")
	set.StringVar(&pattern, "grep", "", "print only the lines that match this `regexp`")
	set.BoolVar(&options.Controller, "controller", false, "print the log of the Argo CD or Flux controller that applies the app")
	set.BoolVar(&timestamps, "timestamps", false, "give each line its time")
	command.MarkFlagsMutuallyExclusive("follow", "previous")
	s.outputFlag(command, "text", "json")
	return command
}

// earlierLines serves --tail 0. The engine reads at least one earlier line of each Pod, and this
// recognises that line. It checks the time only of a Pod's first line, so that a node whose
// clock is slow cannot hide new lines too.
func earlierLines(following bool) func(engine.LogLine) bool {
	start, seen := time.Now(), map[string]bool{}
	return func(line engine.LogLine) bool {
		first := !seen[line.Pod]
		seen[line.Pod] = true
		return !following || first && line.Time.Before(start)
	}
}
