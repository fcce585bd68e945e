package record

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
)

func TestEachScopeHasItsOwnHold(t *testing.T) {
	a, b := cluster.Key{Kind: "Namespace", Name: "a"}, cluster.Key{Kind: "Namespace", Name: "b"}
	scopes := map[string]Scope{
		"The pause of shop":        {},
		"Self-heal off for shop":   {SelfHealOnly: true},
		"The pause of Namespace/a": {Object: &a},
		"The pause of Namespace/b": {Object: &b, SelfHealOnly: true},
	}
	for name, scope := range scopes {
		t.Run(name, func(t *testing.T) {
			all := &Record{}
			for _, other := range scopes {
				all.SetHold(other, &Hold{By: "ann"})
			}
			all.SetHold(scope, &Hold{By: "bob"})
			if scope.Name("shop") != name || all.Hold(scope).By != "bob" || len(all.Scopes()) != len(scopes) {
				t.Errorf("%s is held by %s, among %d holds", scope.Name("shop"), all.Hold(scope).By, len(all.Scopes()))
			}
			ended := all.Clone()
			ended.SetHold(scope, nil)
			if ended.Hold(scope) != nil || all.Hold(scope) == nil || len(ended.Scopes()) != len(scopes)-1 {
				t.Errorf("ending it in a clone leaves %+v, and the original as %+v", ended, all)
			}
		})
	}
}

func TestAHoldExpiresOnlyIfItHasADuration(t *testing.T) {
	now := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		lasting, later time.Duration
		want           bool
	}{
		"not without one":    {0, 1000 * time.Hour, false},
		"not before its end": {time.Hour, time.Hour - time.Second, false},
		"at its end":         {time.Hour, time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			if hold := NewHold("ann", "hotfix", now, c.lasting); hold.Expired(now.Add(c.later)) != c.want || !hold.Since.Equal(now) {
				t.Errorf("got %+v", hold)
			}
		})
	}
}

func TestANewerRevisionEndsARollback(t *testing.T) {
	r := &Record{Rollback: &Rollback{From: "2", To: "1"}}
	if r.RolledBackFrom("2") != r.Rollback || r.RolledBackFrom("3") != nil || None.RolledBackFrom("") != nil {
		t.Error("a rollback must be in force at its own head, and at no other")
	}
}
