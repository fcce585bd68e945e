package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

func TestUndo(t *testing.T) {
	ours := applied("reconsole!", long)
	calm, loud := configMap(t, "info", ours), configMap(t, "debug", ours, wrote("kubectl-edit", 50, dataPath))
	drift := []diff.Field{{Path: dataPath, ID: fields.IDOf(dataPath), Live: "debug", Desired: "warn", Fate: diff.Revert}}
	is := func(now Present) func(cluster.Key) Present {
		now.App = shop
		return func(cluster.Key) Present { return now }
	}
	committed := Subject{
		Edits:  saw(t, 50, calm, configMap(t, "debug", applied("reconsole!", 50, dataPath))),
		Causes: []Cause{commit(40, "ada", "aaa", sets(settings, dataPath, "info", "debug"))}, Syncs: []Sync{autoSync(long), autoSync(51, "aaa")}, Traced: true,
	}
	synced := configMap(t, "debug", applied("kustomize-controller!", 50, dataPath))
	revertible := committed
	revertible.Causes = slices.Clone(committed.Causes)
	revertible.Causes[0].Revertible = true
	with := func(s Subject, means Means) Subject {
		s.Means = means
		return s
	}
	release := Subject{Causes: []Cause{{ChangeEntry: api.ChangeEntry{Time: at(1), Via: api.ViaHelm}, Previous: "4"}}}

	for name, test := range map[string]struct {
		Subject
		want string
	}{
		"a seen edit gets its old value": {Subject{Edits: saw(t, 50, calm, loud), Means: Means{Now: is(Present{Live: loud, Differing: drift})}}, "patch debug to info"},
		"unless it was changed again":    {Subject{Edits: saw(t, 50, calm, loud), Means: Means{Now: is(Present{Live: configMap(t, "trace")})}}, "Its fields have been changed again"},
		"an unseen one is settled":       {Subject{Edits: claimedIn(loud), Means: Means{Settles: true, Now: is(Present{Live: loud, Differing: drift})}}, "take .data.level"},
		"or patched to the source's":     {Subject{Edits: claimedIn(loud), Means: Means{Now: is(Present{Live: loud, Differing: drift})}}, "patch debug to warn"},
		"if the source has another":      {Subject{Edits: claimedIn(loud), Means: Means{Now: is(Present{Live: loud})}}, "Nothing has kept the old values"},
		"an object of no app":            {Subject{Edits: saw(t, 50, calm, loud)}, "No app here has this object"},
		"one of no app that was seen":    {Subject{Edits: saw(t, 50, calm, loud), Means: Means{Now: is(Present{Live: loud})}}, "patch debug to info"},
		"a deletion":                     {Subject{Edits: saw(t, 50, calm, nil), Means: Means{Syncs: true, Now: is(Present{InSource: true})}}, "sync"},
		"also one that nothing has kept": {Subject{Missing: []cluster.Key{settings}, Means: Means{Syncs: true, Now: is(Present{InSource: true})}}, "sync"},
		"a commit":                       {with(committed, Means{RollsBack: true, Now: is(Present{Live: loud})}), "roll back to r-100000; patch debug to info"},
		"one that cannot be rolled back": {with(committed, Means{Now: is(Present{Live: calm})}), "This app cannot be rolled back. Revert it in Git: git revert aaa"},
		"one whose write has kept no values": {Subject{
			Edits: claimedIn(synced), Causes: committed.Causes, Means: Means{Now: is(Present{Live: synced})},
		}, "patch debug to info"},
		"but never to a mask": {Subject{
			Edits: claimedIn(synced), Causes: []Cause{commit(40, "ada", "aaa", sets(settings, dataPath, "x********", "debug"))}, Means: Means{Now: is(Present{Live: synced})},
		}, "This app cannot be rolled back"},
		"no rollback during a sync":    {with(committed, Means{RollsBack: true, Syncing: true}), "A sync of the app is running"},
		"one that had files before it": {revertible, "revert before aaa"},
		"a release that a parent has":  {with(release, Means{RevertsDefinition: true}), "revert to 4"},
		"a release":                    {with(release, Means{RollsBack: true}), "roll back to 4"},
		"one of Flux":                  {release, "Its controller would upgrade it again"},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(name, "no app") {
				test.App = shop
			}
			change := test.Changes(at(0))[0]
			var got []string
			for _, offer := range change.Undo {
				switch action := offer.Action.(type) {
				case api.Patch:
					swap := api.SwapsOf(action.Edit.(api.PutBack))[0]
					got = append(got, fmt.Sprint("patch ", swap.From, " to ", swap.To))
				case api.Settle:
					got = append(got, fmt.Sprint(action.Way, " ", action.Path))
				case api.Revert:
					got = append(got, "revert "+map[bool]string{true: "before ", false: "to "}[action.Before]+action.Revision)
				case api.Rollback:
					got = append(got, "roll back to "+action.Revision)
				case api.Sync:
					got = append(got, "sync")
				}
			}
			if got := strings.Join(got, "; ") + change.NoUndo; !strings.HasPrefix(got, test.want) || change.Undo != nil && got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
