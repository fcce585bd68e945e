package policy

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

func TestScalingFight(t *testing.T) {
	type write struct {
		by       api.WriterKind
		replicas int64
	}
	const hpa, flux, person, none = api.WriterAutoscaler, api.WriterFlux, api.WriterPerson, -1
	source := func(n int64) compare.Scaling { return compare.Scaling{Compared: true, Source: &n} }
	for name, row := range map[string]struct {
		base    compare.Scaling
		writes  []write
		paused  bool
		later   time.Duration
		reverts int
	}{
		"both want the same":                   {base: source(3), writes: []write{{flux, 3}}, reverts: none},
		"the autoscaler has left the source":   {base: source(3), writes: []write{{hpa, 4}}},
		"and is reverted":                      {base: source(3), writes: []write{{hpa, 4}, {flux, 3}}, reverts: 1},
		"long ago":                             {base: source(3), writes: []write{{hpa, 4}, {flux, 3}}, later: time.Hour, reverts: none},
		"the source is out of bounds":          {base: source(1), writes: []write{{flux, 1}}},
		"zero switches the autoscaler off":     {base: source(0), writes: []write{{flux, 0}}, reverts: none},
		"a person's scale is no fight":         {base: source(3), writes: []write{{person, 4}, {flux, 3}}, reverts: none},
		"nor is it while nothing heals":        {base: source(3), writes: []write{{hpa, 4}}, paused: true, reverts: none},
		"or the source leaves the count open":  {base: compare.Scaling{Compared: true}, writes: []write{{hpa, 4}}, reverts: none},
		"or a rule ignores it":                 {base: compare.Scaling{Compared: true, Source: new(int64(1)), Ignored: true}, writes: []write{{hpa, 4}}, reverts: none},
		"without a source, one revert is none": {writes: []write{{hpa, 4}, {flux, 3}, {hpa, 4}}, reverts: none},
		"but two are":                          {writes: []write{{hpa, 4}, {flux, 3}, {hpa, 4}, {flux, 3}}, reverts: 2},
	} {
		t.Run(name, func(t *testing.T) {
			var f ScalingFight
			s, controller, now := row.base, api.Writer{Kind: flux, Name: "Flux"}, time.Unix(0, 0)
			s.Autoscaler = managers.Autoscaler{Key: kinds.Key(kinds.Autoscaler, "shop", "web"), Min: 2, Max: 5}
			for _, w := range row.writes {
				s.Live, s.Owners = w.replicas, []api.Owner{{Writer: api.Writer{Kind: w.by}}}
				f.See(s, controller, !row.paused, now)
			}
			got := f.See(s, controller, !row.paused, now.Add(row.later))
			if (got == nil) != (row.reverts == none) || got != nil && got.Reverts != row.reverts {
				t.Errorf("got %+v", got)
			}
		})
	}
}
