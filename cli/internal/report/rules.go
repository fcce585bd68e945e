package report

import (
	"cmp"

	"github.com/reconsole/reconsole/engine"
)

// Rules prints each ignore rule, where it comes from and what it matches. That is known only if the app was compared.
func Rules(p *Printer, rules []engine.RuleStatus, compared bool) {
	none := "Matches nothing."
	if !compared {
		none = "What it matches is unknown: the app was not compared."
	}
	for _, rule := range rules {
		p.line(bold.of(rule.Summary), faint.of("  (", cmp.Or(rule.Place, string(rule.Source)), ")"))
		for _, match := range rule.Matches {
			p.Line("  ", match)
		}
		if len(rule.Matches) == 0 && rule.Source != engine.RuleBuiltIn {
			p.line(plain.of("  "), yellow.of(joinPresent(" ", none, rule.Hint)))
		}
	}
}

// RulesYAML prints the rules as an Application's ignoreDifferences. It leaves out the built-in ones.
func RulesYAML(p *Printer, rules []engine.RuleStatus) {
	var entries string
	for _, rule := range rules {
		entries += when(rule.Source != engine.RuleBuiltIn, rule.YAML)
	}
	p.Document("ignoreDifferences:" + when(entries == "", " []") + "\n" + entries)
}

type ruleJSON struct {
	engine.Rule
	Source  engine.RuleSource `json:"source"`
	Matches []string          `json:"matches"`
	Hint    string            `json:"hint,omitempty"`
}

// RulesJSON is Rules as JSON.
func RulesJSON(p *Printer, rules []engine.RuleStatus) error {
	return printList(p, "rules", mapped(rules, func(status engine.RuleStatus) ruleJSON {
		return ruleJSON{status.Rule, status.Source, append([]string{}, status.Matches...), status.Hint}
	}))
}
