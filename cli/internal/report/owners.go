package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/engine"
)

// valueWidth is where the table cuts a value. The JSON has the whole value.
const valueWidth = 48

// Owners prints an object's fields with their managers. If manager is not empty, it prints only that manager's fields.
func Owners(p *Printer, ownership *engine.Ownership, manager string) {
	p.line(bold.of(ownership.Object.String()))
	for _, reference := range ownership.References {
		p.Line("  belongs to ", reference.Kind, "/", reference.Name, when(reference.Controller, ", its controller"))
	}
	p.Line("  managers: ", cmp.Or(describeOwners(ownership.Managers, p.now()), "none"))
	var told []string
	for _, manager := range ownership.Managers {
		writer := manager.Writer
		line := joinPresent(" ", manager.Manager, when(manager.Subresource != "", "("+manager.Subresource+")"), "is", describeWriter(writer))
		if writer.Kind != "" && writer.Name != manager.Manager && !slices.Contains(told, line) {
			told = append(told, line)
			p.Line("    ", line)
		}
	}
	p.Line()
	p.table("FIELD VALUE OWNERS", mapped(fieldsOf(ownership, manager), func(f engine.OwnedField) []span {
		value, _ := json.Marshal(f.Value) // it came from JSON
		owners := faint.of("unowned", when(f.Autoscaler != "", "; scaled by "+f.Autoscaler))
		if len(f.Owners) > 0 {
			owners = managerStyle(ownership, f.Owners[0]).of(when(len(f.Owners) > 1, "shared: "), describeOwners(f.Owners, p.now()))
		}
		return []span{plain.of(f.Path), plain.of(ansi.Truncate(string(value), valueWidth, "…")), owners}
	}))
}

func describeWriter(writer engine.Writer) string {
	switch writer.Kind {
	case engine.WriterPerson:
		return "a change by hand: " + writer.Name
	case engine.WriterAutoscaler:
		return "an autoscaler: " + writer.Name
	case engine.WriterOperator:
		return "an operator: " + writer.Name + "; " + writer.Evidence
	}
	return writer.Name
}

// OwnersJSON is Owners as JSON.
func OwnersJSON(p *Printer, ownership *engine.Ownership, manager string) error {
	return printJSON(p, newOwnership(ownership, fieldsOf(ownership, manager)))
}

func fieldsOf(ownership *engine.Ownership, manager string) []engine.OwnedField {
	return slices.DeleteFunc(slices.Clone(ownership.Fields), func(f engine.OwnedField) bool {
		return manager != "" && !slices.ContainsFunc(f.Owners, func(o engine.Owner) bool { return o.Manager == manager })
	})
}

func managerStyle(ownership *engine.Ownership, owner engine.Owner) style {
	styles := []style{green, yellow, cyan, magenta}
	index := slices.IndexFunc(ownership.Managers, func(o engine.Owner) bool { return o.Manager == owner.Manager })
	return styles[max(index, 0)%len(styles)]
}

type ownershipJSON struct {
	engine.ObjectID
	Fields     []ownedFieldJSON `json:"fields"`
	Managers   []ownerJSON      `json:"managers"`
	References []referenceJSON  `json:"ownerReferences"`
}

type ownedFieldJSON struct {
	Path       string      `json:"path"`
	Value      any         `json:"value"`
	Owners     []ownerJSON `json:"owners"`
	Autoscaler string      `json:"autoscaler,omitempty"`
}

type fightJSON struct {
	Path     string `json:"path"`
	Opponent string `json:"opponent"`
	Reverts  int    `json:"reverts"`
	Message  string `json:"message,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
}

func newFight(f *engine.Fight) *fightJSON {
	if f == nil {
		return nil
	}
	return &fightJSON{f.Path, f.Opponent, f.Reverts, f.Message, f.Remedy}
}

type referenceJSON struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Controller bool   `json:"controller"`
}

func newOwnership(ownership *engine.Ownership, fields []engine.OwnedField) ownershipJSON {
	return ownershipJSON{
		ObjectID: ownership.Object,
		Fields: mapped(fields, func(f engine.OwnedField) ownedFieldJSON {
			return ownedFieldJSON{f.Path, f.Value, mapped(f.Owners, newOwner), f.Autoscaler}
		}),
		Managers:   mapped(ownership.Managers, newOwner),
		References: mapped(ownership.References, func(r engine.Reference) referenceJSON { return referenceJSON(r) }),
	}
}

// scaledBy names a field's autoscaler, and what has made that.
func scaledBy(f engine.Field) string {
	for _, owner := range f.Owners {
		if writer := owner.Writer; writer.Kind == engine.WriterAutoscaler && writer.Object.Name != "" {
			return "scaled by " + strings.ReplaceAll(writer.Name, "/", " ")
		}
	}
	return when(f.Autoscaler != "", "scaled by HorizontalPodAutoscaler "+f.Autoscaler)
}
