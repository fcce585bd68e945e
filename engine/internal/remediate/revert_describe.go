package remediate

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
)

const mostListed = 10

func listed(names []string) string {
	some := text.Line(strings.Join(names[:min(len(names), mostListed)], ", "))
	if more := len(names) - mostListed; more > 0 {
		return fmt.Sprintf("%s and %d more", some, more)
	}
	return some
}

// differenceLines name each object and field that differs.
func differenceLines(objects []api.ChangedObject) (lines []string) {
	for _, object := range objects {
		name := api.KindAndName(object.ID)
		if word := map[api.Change]string{api.Create: " is extra.", api.Prune: " is missing."}[object.Action]; word != "" {
			lines = append(lines, text.Line(name+word))
		}
		for _, field := range object.Fields {
			lines = append(lines, text.Line(name+" "+field.String()))
		}
	}
	return lines
}

// describeEffect shows what a revert does to the rendered objects. The files' own lines are never shown, since any may be a secret.
func describeEffect(p *actions.Proposal, objects []api.ChangedObject) {
	var out strings.Builder
	var gone []string
	for _, object := range objects {
		name := text.Line(api.KindAndName(object.ID))
		switch object.Action {
		case api.Create:
			out.WriteString("+ " + name + "\n")
		case api.Prune:
			out.WriteString("- " + name + "\n")
			gone = append(gone, name)
		}
		for _, field := range object.Fields {
			out.WriteString("@@ " + name + " " + text.Line(field.Path) + "\n")
			if field.Before != nil && field.After != nil {
				out.WriteString(valueLines(*field.Before, *field.After))
			} else {
				out.WriteString("  (not shown, since it may be a secret)\n")
			}
		}
	}
	if p.Text = out.String(); len(objects) == 0 {
		p.Notes = append(p.Notes, "No rendered value that can be compared changes.")
	}
	if len(gone) > 0 {
		p.Warnings = append(p.Warnings, "The source loses "+listed(gone)+". A sync that prunes deletes that from the cluster.")
	}
}

// valueLines has the lines of a value that differ.
func valueLines(before, after string) (lines string) {
	for _, edit := range textdiff.Lines(strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n")) {
		if sign := map[textdiff.Op]string{textdiff.Delete: "- ", textdiff.Insert: "+ "}[edit.Op]; sign != "" {
			lines += sign + text.Inert(edit.Text) + "\n"
		}
	}
	return lines
}
