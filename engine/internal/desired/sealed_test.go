package desired

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

func TestTheInventoryTellsASealedName(t *testing.T) {
	key := func(name string) cluster.Key { return cluster.Key{Kind: "Secret", Namespace: "shop", Name: name} }
	for name, test := range map[string]struct {
		// sealed has the pattern and the stand-in of each name.
		sealed, inventory, want []string
	}{
		"one fits":                        {[]string{"db-* db-xxxx"}, []string{"db-1234", "web-1234"}, []string{"db-1234"}},
		"none fits":                       {[]string{"db-* db-xxxx"}, []string{"web-1234"}, nil},
		"two fit":                         {[]string{"db-* db-xxxx"}, []string{"db-1234", "db-5678"}, nil},
		"the length decides":              {[]string{"* xxxx", "* xxxxxx"}, []string{"mail", "tokens"}, []string{"mail", "tokens"}},
		"two manifests may be it":         {[]string{"* xxxx", "* yyyy"}, []string{"mail"}, nil},
		"a clear manifest has it already": {[]string{"* xxxxx"}, []string{"clear"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			d, inventory := &State{ByKey: map[cluster.Key]*Manifest{key("clear"): {}}}, map[cluster.Key]record.Item{}
			for _, name := range test.inventory {
				inventory[key(name)] = record.Item{}
			}
			var sealed []*Manifest
			for _, names := range test.sealed {
				pattern, standIn, _ := strings.Cut(names, " ")
				sealed = append(sealed, &Manifest{Key: key(standIn), Object: &sources.Object{Kind: "Secret", Name: standIn, Secrecy: &sources.Secrecy{Name: pattern}}})
			}
			var got []string
			for _, m := range d.identify(sealed, inventory) {
				got = append(got, m.Key.Name)
			}
			if !slices.Equal(got, test.want) || len(got)+len(d.Unnamed) != len(sealed) {
				t.Errorf("got %q, and %d unnamed", got, len(d.Unnamed))
			}
		})
	}
}

func TestAChildWithASealedValueIsRefused(t *testing.T) {
	child := &sources.Object{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Name: "child", Secrecy: &sources.Secrecy{}}
	if _, _, err := (&Render{Rendered: &sources.Rendered{Objects: []*sources.Object{child}}}).Children(); err == nil || !strings.Contains(err.Error(), "encrypted with SOPS") {
		t.Errorf("got %v", err)
	}
}
