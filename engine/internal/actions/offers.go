package actions

import (
	"fmt"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// IgnoreOffers builds the rules for one field, for each of its managers and for its whole kind. r may be nil.
func IgnoreOffers(id api.AppID, r *compare.Result, path string) (offers []api.Offer) {
	offer := func(label string, rules ...ignore.Rule) {
		offers = append(offers, api.Offer{Label: label, Action: api.AddRules{App: id, Rules: rules}})
	}
	if found, owners := r.FindPath(path); found != nil {
		key, rule := r.Key, ignore.For(r.Key, found)
		offer("Ignore this field of "+api.KindAndName(key), rule)
		for _, owner := range owners {
			if owner.Manager != api.FieldManager {
				offer(fmt.Sprintf("Ignore all that %s manages in %s", owner.Manager, api.KindAndName(key)),
					ignore.Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Managers: []string{owner.Manager}})
			}
		}
		rule.Name, rule.Namespace = "", ""
		offer("Ignore this field of every "+key.Kind, rule)
	}
	offer("Add the preset for stateful apps", ignore.StatefulPreset()...)
	return offers
}

// FieldOffers lists what can be done about one differing field. r may be nil.
func FieldOffers(id api.AppID, r *compare.Result, path string) []api.Offer {
	if r == nil {
		return nil
	}
	key := r.Key
	field, err := r.Field(path)
	if err != nil {
		return nil
	}
	settle := func(label string, way api.Way) api.Offer {
		return api.Offer{Label: label, Action: api.Settle{App: id, Object: key, Path: path, Way: way}}
	}
	ignoring := api.Offer{Label: "Ignore it: keep the live value from now on", Action: api.AddRules{App: id, Rules: []ignore.Rule{ignore.For(key, field.Path)}}}
	var offers []api.Offer
	switch {
	case field.Fate == diff.Ignored:
		return nil
	case r.Manifest == nil:
		// Without the source there is no value to set.
		return []api.Offer{ignoring}
	case field.Fate == diff.Stay:
		offers = []api.Offer{settle("Remove it", api.Drop)}
	case field.Fate != diff.Conflict && r.Autoscaler.Key.Name != "" && path == compare.ReplicasPath.String():
		ignoring.Label = "Ignore it: leave the replicas to " + r.Autoscaler.String()
		return []api.Offer{ignoring}
	case field.Fate != diff.Conflict:
		return []api.Offer{settle("Set the source's value now", api.Take), ignoring}
	case field.Autoscaled:
		ignoring.Label = "Ignore it: leave the replicas to the autoscaler " + r.Fingerprint.Autoscaler
		return []api.Offer{ignoring, settle("Give it up: end our claim and ignore it", api.GiveUp)}
	default:
		offers = []api.Offer{
			settle("Take it: set the source's value and own it", api.Take), ignoring,
			settle("Share it: match the live value and own it too", api.Share), settle("Give it up: end our claim and ignore it", api.GiveUp),
		}
	}
	for _, owner := range field.Owners {
		if owner.Manager != api.FieldManager {
			offers = append(offers, api.Offer{Label: "Clear the claims of " + owner.Manager + ", if it is retired", Action: api.ClearManager{App: id, Object: key, Manager: owner.Manager}})
		}
	}
	return offers
}
