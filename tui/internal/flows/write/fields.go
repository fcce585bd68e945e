package write

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func aField(_ flows.Console, at flows.Selection) string {
	return flows.Unless(at.Path != "", "put the cursor on a field in Diff or Owners first")
}

func somethingToFix(c flows.Console, at flows.Selection) string {
	switch {
	case at.Field != nil || at.Manager != "" || len(describe.Mends(at.Finding, c.State().Snapshot)) > 0:
		return ""
	case at.Finding != nil && len(at.Finding.Suspects) > 0 && at.Finding.Suspects[0].NoUndo != "":
		return "its likely change cannot be undone here. " + strings.TrimSuffix(at.Finding.Suspects[0].NoUndo, ".")
	}
	return "put the cursor on a field that differs, or on a manager in Owners"
}

func ignore(c flows.Console, at flows.Selection) tea.Cmd {
	offers := c.State().Session.Engine.IgnoreOffers(at.App.ID, at.Object.ID, at.Path)
	if len(offers) == 0 {
		return c.Notices().Warn("No rule can ignore this field.")
	}
	return chooseOffer(c, "Ignore", at, append(offers, removalOffers(c, at)...))
}

// mend previews the way to mend a finding, or lets the user choose if there are several.
func mend(c flows.Console, finding *engine.Finding) tea.Cmd {
	menu := &dialog.Menu{Title: "Mend", About: describe.Reason(finding)}
	for _, offer := range describe.Mends(finding, c.State().Snapshot) {
		menu.Items = append(menu.Items, dialog.Item{Label: offer.Label, Run: func() tea.Cmd { return Propose(c, offer.Action) }})
	}
	if len(menu.Items) == 1 {
		return menu.Items[0].Run()
	}
	return c.Dialogs().Open(menu)
}

func fix(c flows.Console, at flows.Selection) tea.Cmd {
	if at.Finding != nil {
		return mend(c, at.Finding)
	}
	if at.Manager != "" {
		return proposeOn(c, []flows.Target{at.ObjectTarget()}, engine.ClearManager{App: at.App.ID, Object: at.Object.ID, Manager: at.Manager})
	}
	offers := c.State().Session.Engine.FieldOffers(at.App.ID, at.Object.ID, at.Path)
	if len(offers) == 0 {
		return c.Notices().Warn("There is nothing to settle: this field's fate is " + string(at.Field.Fate) + ".")
	}
	return chooseOffer(c, "Settle this field", at, offers)
}

// chooseOffer lets the user choose among actions on the selected object, and previews the choice.
func chooseOffer(c flows.Console, title string, at flows.Selection, offers []engine.Offer) tea.Cmd {
	menu := &dialog.Menu{Title: title, About: ui.Separated(describe.Object(at.Object.ID), ui.Text(themes.Strong, at.Path))}
	for _, offer := range offers {
		menu.Items = append(menu.Items, dialog.Item{Label: offer.Label, Run: func() tea.Cmd { return proposeOn(c, []flows.Target{at.ObjectTarget()}, offer.Action) }})
	}
	return c.Dialogs().Open(menu)
}
