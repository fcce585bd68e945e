package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// flags are those that several commands take.
type flags struct {
	options     engine.Options
	output      string
	colour      string
	yes, dryRun bool
}

func newFlags() flags {
	return flags{options: engine.Options{Rules: clientcmd.NewDefaultClientConfigLoadingRules(), Overrides: &clientcmd.ConfigOverrides{}}}
}

func (f *flags) asJSON() bool { return f.output == "json" }

func (f *flags) globalFlags(root *cobra.Command) {
	set := root.PersistentFlags()
	connection := clientcmd.RecommendedConfigOverrideFlags("")
	connection.ClusterOverrideFlags.APIServer.ShortName = "s"
	connection.ContextOverrideFlags.Namespace.Description = "the namespace of a bare target, an app's name or an object"
	connection.CurrentContext.Description = "the kubeconfig context to use"
	clientcmd.BindOverrideFlags(f.options.Overrides, set, connection)
	// kubectl's other connection flags work too. They are hidden, since they would bury each command's own flags in its help.
	set.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "context" && flag.Name != "namespace" })
	set.StringVar(&f.options.Rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file`; kubectl's other connection flags work too")
	set.BoolVar(&f.options.AllowLocalSources, "allow-local-sources", false, "let a definition found in the cluster read local files")
	set.BoolVar(&f.options.RepositorySecrets, "use-repository-secrets", false, "fetch with the logins in Argo CD's and Flux's repository Secrets")
	set.BoolVar(&f.options.SOPS, "sops", false, "decrypt sealed values with your own sops program and keys")
	set.BoolVar(&f.options.ReadOnly, "read-only", false, "forbid every write")
	choiceFlag(root, set, &f.colour, "color", "", "when to use colour", "auto", "always", "never")
	_ = root.RegisterFlagCompletionFunc("context", f.completeContexts)
}

func (f *flags) bareFlags(command *cobra.Command) {
	f.valueFlags(command)
	f.nameFlag(command)
	set, bare := command.Flags(), &f.options.Bare
	set.BoolVar(&bare.Auto, "auto", false, "give a bare target auto-sync and self-heal")
	set.BoolVar(&bare.Prune, "prune", false, "delete objects that the source no longer has")
}

func (f *flags) nameFlag(command *cobra.Command) {
	command.Flags().StringVar(&f.options.Bare.Name, "name", "", "the name of a bare target's app, in place of its folder's")
}

func (f *flags) valueFlags(command *cobra.Command) {
	set, bare := command.Flags(), &f.options.Bare
	set.StringSliceVar(&bare.Values, "values", nil, "a Helm values `file` for a bare target; repeatable")
	set.StringArrayVar(&bare.Set, "set", nil, "a Helm value for a bare target, as `key=value`; repeatable")
}

func (f *flags) diffFlags(command *cobra.Command) {
	set := command.Flags()
	set.BoolVar(&f.options.LocalDiff, "local-diff", false, "diff with the cluster's schema instead of dry runs")
	set.BoolVar(&f.options.IncludeMutationWebhook, "include-mutation-webhook", false, "count changes that only mutating webhooks make")
}

func (f *flags) loopFlags(command *cobra.Command) {
	durationFlag(command, &f.options.Interval, "interval", 30*time.Second, "how often to poll remote sources")
	command.Flags().BoolVarP(&f.options.Yes, "yes", "y", false, "let --auto make the first sync on a cluster that may not be local")
}

func (f *flags) contextsFlag(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.options.Contexts, "contexts", nil, "further kubeconfig `contexts`: apps are followed into them, their own are shown without a TARGET, and a clusters generator yields them")
	_ = command.RegisterFlagCompletionFunc("contexts", f.completeContexts)
}

func (f *flags) actionFlags(command *cobra.Command) {
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "answer yes to whatever needs confirming")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the effect and write nothing")
}

// outputFlag offers formats, of which the first is for people and is the default.
func (f *flags) outputFlag(command *cobra.Command, formats ...string) {
	choiceFlag(command, command.Flags(), &f.output, "output", "o", "the format", formats...)
}

// choice is a flag that takes one of a few words. Its target stays empty
// until the flag is given, which stands for the first word.
type choice struct {
	target *string
	words  []string
}

func choiceFlag(command *cobra.Command, set *pflag.FlagSet, target *string, name, short, usage string, words ...string) {
	set.VarP(choice{target, words}, name, short, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.target }

func (c choice) Type() string { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.words, ", "))
	}
	*c.target = word
	return nil
}

// positiveDuration is a flag that refuses zero and less. The engine would read those as "never" or "for ever".
type positiveDuration time.Duration

func durationFlag(command *cobra.Command, target *time.Duration, name string, initial time.Duration, usage string) {
	*target = initial
	command.Flags().Var((*positiveDuration)(target), name, usage)
}

func (d *positiveDuration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *positiveDuration) Type() string { return "duration" }

func (d *positiveDuration) Set(written string) error {
	parsed, err := text.ParseDuration(written)
	if err != nil || parsed <= 0 {
		return errors.New("it must be a time above zero, such as 90s, 30m, 4h or 2d")
	}
	*d = positiveDuration(parsed)
	return nil
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

func someTargets(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("TARGET is missing")
	}
	return nil
}
