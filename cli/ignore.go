package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func ignoreCommand(s *session) *cobra.Command {
	return parentCommand(&cobra.Command{Use: "ignore", Short: "Keep fields out of both diffs and syncs"},
		ignoreAddCommand(s), ignoreRemoveCommand(s), ignoreListCommand(s))
}

// ruleFlags adds the flags that describe rules, and returns what reads them.
func ruleFlags(command *cobra.Command) func() []engine.Rule {
	var rule engine.Rule
	var preset string
	set := command.Flags()
	set.StringVar(&rule.Group, "group", "", "the API group, or a pattern; empty is the core group")
	set.StringVar(&rule.Kind, "kind", "", "the kind, or a pattern")
	set.StringVar(&rule.Name, "name", "", "only the object of this name")
	set.StringVar(&rule.Namespace, "object-namespace", "", "only objects in this `namespace`")
	set.StringArrayVar(&rule.Pointers, "pointer", nil, "a JSON `pointer` to a field; repeatable")
	set.StringArrayVar(&rule.JQ, "jq", nil, "a jq path `expression`; repeatable")
	set.StringArrayVar(&rule.Managers, "manager", nil, "every field of this `manager`; repeatable")
	choiceFlag(command, set, &preset, "preset", "", "ready-made rules, in place of the other flags", "stateful")
	command.MarkFlagsOneRequired("kind", "preset")
	command.MarkFlagsOneRequired("pointer", "jq", "manager", "preset")
	for _, name := range []string{"group", "kind", "name", "object-namespace", "pointer", "jq", "manager"} {
		command.MarkFlagsMutuallyExclusive("preset", name)
	}
	command.Args = arguments("APP")
	return func() []engine.Rule {
		if preset != "" {
			return engine.StatefulPreset()
		}
		return []engine.Rule{rule}
	}
}

func ignoreAddCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "add APP",
		Short: "Add an ignore rule",
		Long: `Store an ignore rule in the app's record, after showing what it hides. The live value is then kept.
With --git, the rule is written into the app's definition where that is declared, on a new branch as for keep.

The stateful preset covers status, a CRD's preserveUnknownFields, a claim's volumeName and
storageClassName, and a StatefulSet's volumeClaimTemplates.`,
		Example: `  reconsole ignore add shop --group apps --kind Deployment --name web --pointer /spec/replicas
  reconsole ignore add shop --group '*' --kind '*' --manager image-updater
  reconsole ignore add metrics --preset stateful
  reconsole ignore add shop --group apps --kind Deployment --pointer /spec/replicas --git --push`,
	}
	var kept engine.KeepRules
	rules, set := ruleFlags(command), command.Flags()
	inGit := set.Bool("git", false, "write the rule into the app's definition in Git, and not to the cluster")
	set.StringVar(&kept.Branch, "branch", "", "with --git, the new branch's `name`")
	set.StringVarP(&kept.Message, "message", "m", "", "with --git, the commit's message")
	set.BoolVar(&kept.Push, "push", false, "with --git, push the branch to the source's repository")
	accept := set.Bool("accept-side-effects", false, "with --git, also make an edit that changes other fields, after listing them")
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		for _, name := range []string{"branch", "message", "push", "accept-side-effects"} {
			if set.Changed(name) && !*inGit {
				return fmt.Errorf("--%s needs --git", name)
			}
		}
		return nil
	})
	command.PreRun = func(*cobra.Command, []string) { s.options.ReadParents = *inGit }
	return actionCommand(s, command, func(_ context.Context, _ *engine.Engine, app *engine.App, _ []string) (engine.Action, error) {
		if !*inGit {
			return engine.AddRules{App: app.ID, Rules: rules()}, nil
		}
		if kept.App, kept.Rules = app.ID, rules(); *accept {
			kept.SideEffects = engine.AcceptSideEffects
		}
		return kept, nil
	})
}

func ignoreRemoveCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "remove APP",
		Short:   "Remove an ignore rule",
		Long:    "Remove a rule from the app's record. Give the flags with which it was added.",
		Example: "  reconsole ignore remove shop --group apps --kind Deployment --name web --pointer /spec/replicas",
	}
	rules := ruleFlags(command)
	s.actionFlags(command)
	s.appFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return s.withApp(ctx, args[0], func(e *engine.Engine, app *engine.App) error {
			stored, err := e.Rules(ctx, app.ID)
			for _, rule := range storedAmong(rules(), stored) {
				if err == nil {
					err = s.perform(ctx, e, engine.RemoveRule{App: app.ID, Rule: rule})
				}
			}
			return err
		})
	}
	return command
}

// storedAmong gives the wanted rules that the app's record has, so that a preset can be removed after
// one of its rules already was. If the record has none, it gives them all, and the engine explains the refusal.
func storedAmong(wanted []engine.Rule, statuses []engine.RuleStatus) []engine.Rule {
	var stored []engine.Rule
	for _, rule := range wanted {
		for _, status := range statuses {
			if status.Source == engine.RuleFromRecord && status.Rule.Equal(rule) {
				stored = append(stored, rule)
			}
		}
	}
	if stored == nil {
		return wanted
	}
	return stored
}

func ignoreListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list APP",
		Short:   "List the ignore rules and what they match",
		Long:    "List each rule, where it comes from and what it matches now. With -o yaml, print the rules for an Application in Git.",
		Example: "  reconsole ignore list shop\n  reconsole ignore list shop -o yaml",
		Args:    arguments("APP"),
		RunE: func(command *cobra.Command, args []string) error {
			return s.withApp(command.Context(), args[0], func(e *engine.Engine, app *engine.App) error {
				rules, err := e.Rules(command.Context(), app.ID)
				switch {
				case err != nil:
					return err
				case s.asJSON():
					return report.RulesJSON(s.out, rules)
				case s.output == "yaml":
					report.RulesYAML(s.out, rules)
				default:
					report.Rules(s.out, rules, cmp.Or(e.Snapshot().App(app.ID), app).NotCompared == nil)
				}
				return nil
			})
		},
	}
	s.appFlags(command)
	s.outputFlag(command, "text", "json", "yaml")
	return command
}
