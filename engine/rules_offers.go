package engine

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// IgnoreOffers builds the rules for a field, for its managers and for its whole kind.
func (e *Engine) IgnoreOffers(id AppID, key ObjectID, path string) []Offer {
	var offers []Offer
	offer := func(label string, rules ...Rule) {
		offers = append(offers, Offer{label, AddRules{App: id, Rules: rules}})
	}
	if a, err := e.app(id); err == nil {
		if found, owners := a.findField(key, path); found != nil {
			rule := ruleFor(key, found)
			offer("Ignore this field of "+key.Kind+"/"+key.Name, rule)
			for _, owner := range owners {
				if owner.Manager != manager {
					offer(fmt.Sprintf("Ignore all that %s manages in %s/%s", owner.Manager, key.Kind, key.Name),
						Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Managers: []string{owner.Manager}})
				}
			}
			rule.Name, rule.Namespace = "", ""
			offer("Ignore this field of every "+key.Kind, rule)
		}
	}
	offer("Add the preset for stateful apps", StatefulPreset()...)
	return offers
}

// findField turns a spelt path back into a path, from the object's differences or from its claims.
func (a *app) findField(key ObjectID, spelt string) (fields.Path, fields.Claims) {
	v, err := a.verdictOf(key)
	if err != nil {
		return nil, nil
	}
	if field, err := v.field(spelt); err == nil {
		return field.Path, field.Owners
	}
	if v.live == nil {
		return nil, nil
	}
	claims, _ := fields.ParseClaims(v.live.JSON)
	for _, claim := range claims {
		for _, path := range fields.Paths(claim.Fields) {
			for depth := len(path); depth > 0; depth-- {
				if path[:depth].String() == spelt {
					return path[:depth].Copy(), claims.On(path[:depth])
				}
			}
		}
	}
	return nil, nil
}

// ruleFor names a field by a pointer, or where it lies in a list, by an expression that survives reordering.
func ruleFor(key ObjectID, path fields.Path) Rule {
	rule := Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	var names []string
	for _, element := range path {
		if element.FieldName == nil {
			rule.JQ = []string{jqPath(path)}
			return rule
		}
		names = append(names, *element.FieldName)
	}
	rule.Pointers = []string{ignore.Pointer(names...)}
	return rule
}

func jqPath(path fields.Path) string {
	var stages []string
	stage := "."
	for _, element := range path {
		switch {
		case element.FieldName != nil:
			stage = jqField(stage, *element.FieldName)
		case element.Index != nil:
			stage += element.String()
		default:
			stages, stage = append(stages, stage+"[]?", "select("+jqTest(element)+")"), "."
		}
	}
	if stage != "." {
		stages = append(stages, stage)
	}
	return strings.Join(stages, " | ")
}

// jqTest is the condition that picks one item of an associative list.
func jqTest(item fieldpath.PathElement) string {
	if item.Value != nil {
		return ". == " + jqLiteral((*item.Value).Unstructured())
	}
	var tests []string
	for _, key := range *item.Key {
		tests = append(tests, jqField(".", key.Name)+" == "+jqLiteral(key.Value.Unstructured()))
	}
	return strings.Join(tests, " and ")
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func jqField(of, name string) string {
	if plainName.MatchString(name) {
		return strings.TrimSuffix(of, ".") + "." + name
	}
	return of + "[" + jqLiteral(name) + "]"
}

func jqLiteral(value any) string {
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
