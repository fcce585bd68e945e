package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

var (
	harmWords  = map[engine.Harm]string{engine.HarmDown: "down", engine.HarmReduced: "reduced", engine.HarmBlocked: "blocked"}
	harmStyles = map[engine.Harm]style{engine.HarmDown: red, engine.HarmReduced: yellow, engine.HarmBlocked: yellow}
)

func nothingFound(found *engine.Findings) string {
	if len(found.Unchecked) > 0 {
		return "Nothing was found, but not everything could be checked."
	}
	return "Nothing is broken."
}

func appNames(f engine.Finding) []string {
	return mapped(f.Apps, func(id engine.AppID) string { return id.Name })
}

// fact is one labelled line about a finding.
type fact struct{ label, value string }

// factsOf lists all but a finding's message and evidence. at words a time.
func factsOf(f engine.Finding, at func(time.Time) string) (facts []fact) {
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, fact{label, value})
		}
	}
	add("apps", Abridge(appNames(f)))
	if len(f.Apps) > 0 && f.Context != f.Apps[0].Context {
		add("cluster", f.Context)
	}
	if !f.Since.IsZero() {
		add("since", at(f.Since))
	}
	add("path", strings.Join(mapped(f.Path, engine.ObjectID.String), " → "))
	for _, suspect := range f.Suspects {
		add("suspect", joinPresent(", ", suspect.Who(), when(!suspect.Time.IsZero(), at(suspect.Time)))+": "+suspect.What())
	}
	add("next", f.Remedy)
	return facts
}

// Findings prints what is broken, and what could not be checked.
func Findings(p *Printer, found *engine.Findings) {
	if len(found.Findings) == 0 {
		p.Line(nothingFound(found))
	}
	for i, f := range found.Findings {
		if i > 0 {
			p.Line()
		}
		p.line(harmStyles[f.Harm].of(string(f.Reason), " (", harmWords[f.Harm], ")"), plain.of("  "), bold.of(f.Message))
		for _, line := range f.Evidence {
			p.line(faint.of("  │ "), plain.of(line))
		}
		for _, fact := range factsOf(f, func(t time.Time) string { return text.Ago(t, p.now()) }) {
			p.line(faint.of(fmt.Sprintf("  %-9s", fact.label)), plain.of(fact.value))
		}
	}
	for _, problem := range found.Unchecked {
		p.Line()
		p.line(yellow.of("not checked: "), plain.of(text.Unwrap(text.Abridge(problem.Error()))))
		p.indented("  ", plain, problem.Remedy)
	}
}

// FindingsMarkdown is Findings as a page, with times in UTC.
func FindingsMarkdown(p *Printer, found *engine.Findings) {
	p.write("# What is broken\n")
	if len(found.Findings) == 0 {
		p.write("\n" + nothingFound(found) + "\n")
	}
	for _, f := range found.Findings {
		p.write(fmt.Sprintf("\n## %s (%s): %s\n\n", text.Markdown(string(f.Reason)), harmWords[f.Harm], text.Markdown(f.Message)))
		for _, fact := range factsOf(f, func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }) {
			p.write("- **" + fact.label + ":** " + text.Markdown(fact.value) + "\n")
		}
		if len(f.Evidence) > 0 {
			p.write("\n" + text.MarkdownBlock(f.Evidence))
		}
	}
	if len(found.Unchecked) > 0 {
		p.write("\n## Not checked\n\n" + text.MarkdownTable([]string{"What", "Next step"}, mapped(found.Unchecked, func(problem *engine.Problem) []string {
			return []string{text.Unwrap(text.Abridge(problem.Error())), problem.Remedy}
		})))
	}
}

type findingJSON struct {
	Reason   engine.Reason `json:"reason"`
	Harm     string        `json:"harm"`
	Object   string        `json:"object"`
	Context  string        `json:"context"`
	Apps     []string      `json:"apps"`
	Message  string        `json:"message"`
	Since    *time.Time    `json:"since"`
	Path     []string      `json:"path"`
	Evidence []string      `json:"evidence"`
	Remedy   string        `json:"remedy"`
	Suspects []changeJSON  `json:"suspects"`
}

// FindingsJSON is Findings as JSON.
func FindingsJSON(p *Printer, found *engine.Findings) error {
	return printJSON(p, struct {
		Findings  []findingJSON  `json:"findings"`
		Unchecked []*problemJSON `json:"unchecked"`
	}{mapped(found.Findings, func(f engine.Finding) findingJSON {
		return findingJSON{
			Reason: f.Reason, Harm: harmWords[f.Harm], Object: when(f.Object.Name != "", f.Object.String()), Context: f.Context, Apps: appNames(f),
			Message: f.Message, Since: instant(f.Since), Path: mapped(f.Path, engine.ObjectID.String), Evidence: append([]string{}, f.Evidence...),
			Remedy: f.Remedy, Suspects: mapped(f.Suspects, newChange),
		}
	}), mapped(found.Unchecked, newProblem)})
}
