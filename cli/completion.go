package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// completionTimeout keeps a cluster that is down from freezing the shell.
const completionTimeout = 2 * time.Second

// completeTargets offers known apps; the shell falls back to files when none fits.
func (s *session) completeTargets(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if strings.HasPrefix(typed, ".") || strings.HasPrefix(typed, "/") || strings.HasPrefix(typed, "~") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	ids, _ := engine.KnownApps(ctx, s.optionsForAll()) // without a cluster there are still files
	uses := map[string]int{}
	for _, id := range ids {
		uses[id.Name]++
	}
	var names []string
	for _, id := range ids {
		name := id.Name
		if uses[name] > 1 || !strings.HasPrefix(name, typed) {
			name = id.String()
		}
		if strings.HasPrefix(name, typed) {
			names = append(names, text.Line(name))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

func (s *session) completeApp(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return s.completeTargets(command, args, typed)
}

func (f *flags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, err := f.options.Rules.Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
