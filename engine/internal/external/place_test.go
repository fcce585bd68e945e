package external

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

func TestWhichContextHasADestination(t *testing.T) {
	open := []cluster.Context{
		{Name: "hub-viewer", Server: "https://hub.example"}, {Name: "hub", Server: "https://hub.example"},
		{Name: "eu", Server: "https://eu.example:443/"}, {Name: "admin", Cluster: "us", Server: "https://vpn.example/us"},
		{Name: "arn:aws:eks:eu-west-1:1:cluster/shop", Server: "https://eks.example"}, {Name: "kind-dev", Server: "https://127.0.0.1:4000"},
	}
	closed := []cluster.Context{{Name: "asia", Server: "https://asia.example"}, {Name: "eu-admin", Server: "https://eu.internal"}}
	named := func(name, server string) foreign.Destination {
		return foreign.Destination{Names: []string{name}, Server: server, MayBeLocal: true}
	}
	for name, c := range map[string]struct {
		to   foreign.Destination
		want string
	}{
		"the hub itself":                       {foreign.Destination{Local: true}, "hub certain"},
		"the hub by its outside address":       {foreign.Destination{Server: "https://hub.example"}, "hub certain"},
		"a server, however it is spelt":        {foreign.Destination{Server: "https://EU.example"}, "eu certain"},
		"a server counts more than a name":     {named("us", "https://eu.example"), "eu certain"},
		"another path is another server":       {foreign.Destination{Server: "https://vpn.example/asia"}, ""},
		"a context's name":                     {named("eu", ""), "eu"},
		"its cluster's name":                   {named("us", "https://10.0.0.1"), "admin"},
		"the end of an ARN":                    {named("shop", ""), "arn:aws:eks:eu-west-1:1:cluster/shop"},
		"kind's name":                          {named("dev", ""), "kind-dev"},
		"a part of a name is not enough":       {foreign.Destination{Names: []string{"viewer"}}, ""},
		"an unknown name may be the hub's own": {named("main", "https://10.0.0.2"), "hub"},
		"a closed context is only offered":     {named("far", "https://asia.example"), " offer asia"},
		"also by its name":                     {foreign.Destination{Names: []string{"asia"}}, " offer asia"},
		"a name is tried before an offer":      {named("eu", "https://eu.internal"), "eu offer eu-admin"},
		"nothing matches nothing":              {foreign.Destination{}, ""},
	} {
		p := choose(c.to, "hub", open, closed)
		got := p.context
		if p.certain {
			got += " certain"
		}
		if p.offer != "" {
			got += fmt.Sprint(" offer ", p.offer)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
