package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui"
)

// version is set by a release's linker flags.
var version string

func currentVersion() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(version, built, "(devel)")
}

func init() { cobra.EnableCommandSorting = false }

func rootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   "reconsole [TARGET...]",
		Short: "Open the console",
		Long: `reconsole shows what differs between a source and a cluster, who changed it, and what a sync will do.
Without a command it opens the console.

A TARGET is a folder, a manifest file, a source URL (URL//path?ref=v1), a file or folder of Argo CD
Applications, or the [namespace/]name of an app known in the cluster. No TARGET means all known apps.
An APP is any TARGET that gives one app.

Exit status: 0 for success or in sync, 1 when status or diff finds a difference, 2 for an error.`,
		Example: `  reconsole demo
  reconsole ./overlays/dev --auto
  reconsole apps/ --context prod --read-only`,
		Version:           currentVersion(),
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: s.completeTargets,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: s.begin,
		RunE:              s.console,
	}
	s.globalFlags(root)
	s.bareFlags(root)
	s.diffFlags(root)
	s.loopFlags(root)
	s.contextsFlag(root)
	addGroup(root, "Look", statusCommand(s), diffCommand(s), renderCommand(s), ownersCommand(s), blameCommand(s), historyCommand(s), valuesCommand(s))
	addGroup(root, "Investigate", whyCommand(s), changesCommand(s), handoverCommand(s), treeCommand(s), getCommand(s), eventsCommand(s), logsCommand(s), timelineCommand(s))
	addGroup(root, "Reach", describeCommand(s), topCommand(s), shellCommand(s), forwardCommand(s))
	addGroup(root, "Apply", syncCommand(s), runCommand(s), cancelCommand(s), rollbackCommand(s), revertCommand(s), removeCommand(s), adoptCommand(s))
	addGroup(root, "Steer", pauseCommand(s), resumeCommand(s), selfHealCommand(s), ignoreCommand(s), settleCommand(s))
	addGroup(root, "Mend", patchCommand(s), keepCommand(s), playbookCommand(s))
	addGroup(root, "Try", demoCommand(s), sandboxCommand(s))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// parentCommand completes a command that only holds subcommands.
func parentCommand(command *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	command.AddCommand(subcommands...)
	var examples []string
	for _, subcommand := range subcommands {
		if !subcommand.Hidden {
			first, _, _ := strings.Cut(subcommand.Example, "\n")
			examples = append(examples, first)
		}
	}
	command.Example = strings.Join(examples, "\n")
	needSubcommand(command)
	return command
}

// needSubcommand makes a misspelt subcommand an error. Cobra would print the help and exit with 0.
func needSubcommand(command *cobra.Command) {
	command.Args = func(*cobra.Command, []string) error {
		return fmt.Errorf("%s must be followed by one of %s", command.Name(), strings.Join(subcommandNames(command), ", "))
	}
	command.Run = func(*cobra.Command, []string) {} // cobra checks the arguments only of a command that runs
}

func subcommandNames(command *cobra.Command) (names []string) {
	for _, subcommand := range command.Commands() {
		if !subcommand.Hidden {
			names = append(names, subcommand.Name())
		}
	}
	return names
}

// addBuiltIns adds cobra's help and completion commands, and makes them refuse unknown arguments.
// Set root's output first: the completion command keeps the writer that it finds.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			needSubcommand(command)
		case "help":
			command.Run, command.RunE = nil, help
		}
	}
}

func help(command *cobra.Command, words []string) error {
	topic, rest, err := command.Root().Find(words)
	if err != nil {
		return err
	}
	if len(rest) == 0 {
		topic.InitDefaultHelpFlag()
		topic.InitDefaultVersionFlag()
		return topic.Help()
	}
	remedy := fmt.Sprintf("See `%s --help`.", topic.CommandPath())
	if near := text.Nearest(rest[0], subcommandNames(topic)); near != "" {
		remedy = fmt.Sprintf("Did you mean `%s %s`?", topic.CommandPath(), near)
	}
	return refuse(remedy, "there is no command %q", rest[0])
}

// begin runs before every command, once its arguments have been accepted.
func (s *session) begin(command *cobra.Command, _ []string) error {
	if err := cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
		return err
	}
	wanted := s.colour != "never" && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	for _, p := range []*report.Printer{s.out, s.messages} {
		p.SetColour(s.colour == "always" || wanted && isTerminal(p.Writer()))
	}
	s.started = true
	return nil
}

func (s *session) console(command *cobra.Command, targets []string) error {
	meant := commandMeant(command, targets)
	if meant != "" && !s.mayBeApp(command.Context(), targets[0]) {
		return refuse(fmt.Sprintf("Did you mean `%s %s`? For an app, write NAMESPACE/%s.", command.CommandPath(), meant, targets[0]), "there is no command %q", targets[0])
	}
	if !isTerminal(s.in) || !isTerminal(s.out.Writer()) {
		return refuse("Use `reconsole status` or `reconsole diff` to look, `reconsole sync` to apply once, or `reconsole run` for the loop without a screen.",
			"the console needs a terminal")
	}
	return tui.Run(command.Context(), tui.Options{Engine: s.engineOptions(engine.Console, targets)})
}

// commandMeant is the command that the first target resembles, unless that is a path.
func commandMeant(root *cobra.Command, targets []string) string {
	if len(targets) == 0 || strings.Contains(targets[0], "/") {
		return ""
	}
	if _, err := os.Stat(targets[0]); err == nil {
		return ""
	}
	return text.Nearest(targets[0], append(subcommandNames(root), "--version"))
}

// mayBeApp reports whether the cluster knows an app of this name. If it does not answer in time, the name may be one.
func (s *session) mayBeApp(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, appLookup)
	defer cancel()
	ids, _ := engine.KnownApps(ctx, s.optionsForAll())
	return ctx.Err() != nil || slices.ContainsFunc(ids, func(id engine.AppID) bool { return id.Name == name })
}

const appLookup = 10 * time.Second
