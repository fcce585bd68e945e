package report

import (
	"cmp"
	"strings"

	"github.com/reconsole/reconsole/engine"
)

// Preview prints what an action will do. With details it also prints the objects and the patch. Deletions are always printed.
func Preview(p *Printer, preview *engine.Preview, details bool) {
	contexts := cmp.Or(strings.Join(preview.Contexts, " and "), preview.App.Context)
	p.line(bold.of(preview.Title), plain.of(when(contexts != "", " on "+contexts)))
	for _, note := range preview.Notes {
		p.indented("  ", plain, note)
	}
	objects := diffPrinter{Printer: p}
	_, objects.removing = preview.Action.(engine.Remove)
	_, objects.rollingBack = preview.Action.(engine.Rollback)
	if details {
		for _, resource := range preview.Resources {
			objects.resource(resource)
		}
		p.indented("  ", plain, preview.Text)
	} else {
		for _, resource := range preview.Resources {
			if resource.Action == engine.Prune {
				objects.resource(resource)
				continue
			}
			for _, warning := range resource.Warnings {
				p.line(plain.of("  "), yellow.of("warning: "), plain.of(resource.ID.String(), ": ", warning))
			}
		}
	}
	for _, warning := range preview.Warnings {
		p.line(plain.of("  "), yellow.of("warning: "), plain.of(warning))
	}
}

// Confirmations prints the parts of an action that need a yes. byFlag says that --yes has given it.
func Confirmations(p *Printer, confirmations []string, byFlag bool) {
	label := "needs a yes: "
	if byFlag {
		label = "confirmed by --yes: "
	}
	for _, confirmation := range confirmations {
		p.line(plain.of("  "), yellow.of(label), plain.of(confirmation))
	}
}

// Offers prints the ways in which a playbook can go on, each with its command.
func Offers(p *Printer, offers []engine.Offer) {
	for _, offer := range offers {
		p.Line("  - ", offer.Label, ": ", commandFor(offer.Action))
	}
}

func commandFor(action engine.Action) string {
	switch action := action.(type) {
	case engine.OutOfMemory:
		return "add --memory " + action.Memory
	case engine.GrowVolume:
		return "reconsole playbook grow-volume APP " + action.Claim.Name + " --size " + action.Size
	case engine.ReplaceTemplates:
		return "reconsole playbook replace-templates APP statefulset/" + action.Object.Name
	case engine.AddRules:
		return "reconsole ignore add APP --group apps --kind StatefulSet --name " + action.Rules[0].Name + " --pointer /spec/volumeClaimTemplates"
	case engine.DeletePod:
		return "reconsole patch delete-pod APP " + action.Pod.Name
	case engine.Resume:
		return "reconsole self-heal on APP"
	}
	return "reconsole keep APP"
}
