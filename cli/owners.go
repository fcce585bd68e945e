package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

// valueWidth is where the table cuts a value; JSON has it whole.
const valueWidth = 48

func (s *session) ownersCommand() *cobra.Command {
	var manager string
	command := &cobra.Command{
		Use:   "owners KIND/NAME",
		Short: "Show who owns each field of any object",
		Long:  "Show each field of a live object with the managers that own it. The object need not belong to an app.\nKIND/NAMESPACE/NAME names it too, here and in every command.",
		Example: `  reconsole owners deploy/web -n shop
  reconsole owners statefulset/db --manager kubectl-edit -o json`,
		Args:              arguments("KIND/NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			reference := args[0]
			if parts := strings.Split(reference, "/"); len(parts) == 3 && parts[1] != "" { // as the other commands print it
				reference, s.options.Overrides.Context.Namespace = parts[0]+"/"+parts[2], parts[1]
			}
			e := start(ctx, s.engineOptions(engine.Once, nil))
			defer e.Close()
			id, err := e.Find(ctx, reference)
			if err != nil {
				return err
			}
			ownership, err := e.Owners(ctx, "", id)
			if err != nil {
				return err
			}
			fields := slices.DeleteFunc(slices.Clone(ownership.Fields), func(f engine.OwnedField) bool {
				return manager != "" && !slices.ContainsFunc(f.Owners, func(o engine.Owner) bool { return o.Manager == manager })
			})
			if s.asJSON() {
				return s.out.json(newOwnership(ownership, fields))
			}
			printOwners(s.out, ownership, fields)
			return nil
		},
	}
	command.Flags().StringVar(&manager, "manager", "", "show only this manager's fields")
	s.outputFlag(command, "text", "json")
	return command
}

func printOwners(p *printer, ownership *engine.Ownership, fields []engine.OwnedField) {
	p.line(styled{bold, ownership.Object.String()})
	for _, reference := range ownership.References {
		p.line("  belongs to ", reference.Kind, "/", reference.Name, when(reference.Controller, ", its controller"))
	}
	p.line("  managers: ", cmp.Or(describeOwners(ownership.Managers), "none"))
	p.line()
	p.table("FIELD VALUE OWNERS", mapped(fields, func(f engine.OwnedField) []any {
		value, _ := json.Marshal(f.Value) // it came from JSON
		owners := styled{faint, "unowned"}
		if len(f.Owners) > 0 {
			owners = styled{managerStyle(ownership, f.Owners[0]), when(len(f.Owners) > 1, "shared: ") + describeOwners(f.Owners)}
		}
		return []any{f.Path, ansi.Truncate(string(value), valueWidth, "…"), owners}
	}))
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
	Path   string      `json:"path"`
	Value  any         `json:"value"`
	Owners []ownerJSON `json:"owners"`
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
			return ownedFieldJSON{f.Path, f.Value, mapped(f.Owners, newOwner)}
		}),
		Managers:   mapped(ownership.Managers, newOwner),
		References: mapped(ownership.References, func(r engine.Reference) referenceJSON { return referenceJSON(r) }),
	}
}
