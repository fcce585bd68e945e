package timeline

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

var (
	shop  = api.AppID{Namespace: "prod", Name: "shop"}
	start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func at(n int, kind record.Kind, text string) []record.Moment {
	return []record.Moment{{Time: second(n), Kind: kind, By: "ana", Text: text}}
}

func TestMerge(t *testing.T) {
	hold := &record.Hold{By: "ana", Reason: "hotfix", Since: second(100)}
	commit := &sources.Commit{Hash: "r1", Subject: "Raise it", Time: second(1)}
	for name, row := range map[string]struct {
		stored          record.Record
		unsaved, events []record.Moment
		commit          *sources.Commit
		want            []string
	}{
		"all sources are joined, oldest first": {
			stored:  record.Record{Journal: at(5, record.Heal, "stored"), History: []record.Entry{{Revision: "r1", Time: second(2), Result: "Failed", Detail: "refused"}}},
			unsaved: at(3, record.Drift, "unsaved"), events: at(4, record.Action, "event"), commit: commit,
			want: []string{"r1 Raise it", "r1 Failed: refused", "unsaved", "event", "stored"},
		},
		"an entry in the record and in an Event is shown once": {stored: record.Record{Journal: at(1, record.Heal, "healed")}, events: at(1, record.Heal, "healed"), want: []string{"healed"}},
		"so is a commit that the record has":                   {stored: record.Record{Journal: []record.Moment{OfCommit(commit)}}, commit: commit, want: []string{"r1 Raise it"}},
		"so is drift that two processes saw moments apart":     {stored: record.Record{Journal: at(1, record.Drift, "changed")}, unsaved: at(2, record.Drift, "changed"), want: []string{"changed"}},
		"two heals are two entries":                            {stored: record.Record{Journal: at(1, record.Heal, "healed")}, unsaved: at(2, record.Heal, "healed"), want: []string{"healed", "healed"}},
		"a hold without an entry gets one":                     {stored: record.Record{SelfHealOff: hold}, want: []string{"Self-heal off for shop began: hotfix"}},
		"a hold with an entry gets no second":                  {stored: record.Record{Pause: hold}, events: at(99, record.Pause, "Pause shop"), want: []string{"Pause shop"}},
		"the entry of an earlier hold does not count":          {stored: record.Record{Pause: hold}, events: at(1, record.Pause, "Pause shop"), want: []string{"Pause shop", "The pause of shop began: hotfix"}},
	} {
		t.Run(name, func(t *testing.T) {
			var journal Journal
			journal.Follow(&row.stored)
			for _, moment := range row.unsaved {
				journal.Add(moment)
			}
			var got []string
			past := Past{Syncs: Syncs(t.Context(), line(""), row.stored.History)}
			if row.commit != nil {
				past.Commits = []sources.Commit{*row.commit}
			}
			for _, moment := range Merge(shop, &row.stored, &journal, row.events, past) {
				got = append(got, moment.Text)
			}
			if !slices.Equal(got, row.want) {
				t.Errorf("got %q, want %q", got, row.want)
			}
		})
	}
}

func TestOnlyAnAppsOwnEventsAreReadBack(t *testing.T) {
	event := func(app api.AppID, moment record.Moment) *cluster.Object {
		return &cluster.Object{JSON: []byte(kubetest.JSON(t, eventOf(api.RecordKey(app), moment, "Normal")))}
	}
	heal := at(1, record.Heal, "healed")
	got := FromEvents(shop, []*cluster.Object{
		event(shop, heal[0]), event(api.AppID{Namespace: "prod", Name: "other"}, at(2, record.Heal, "another app's")[0]),
		event(shop, at(3, record.Sync, "the history has this")[0]), {JSON: []byte("{}")},
	})
	if !slices.Equal(got, heal) {
		t.Errorf("got %+v", got)
	}
}

func TestWhichActionsGetAnEntry(t *testing.T) {
	synced := func(states ...api.StepState) *api.Outcome {
		outcome := &api.Outcome{Operation: &api.Operation{}}
		for _, state := range states {
			outcome.Operation.Steps = append(outcome.Operation.Steps, api.Step{State: state})
		}
		return outcome
	}
	refusal, forbidden := api.Refusal("", "no"), fault.New(fault.Apply, fault.RBAC, "", "forbidden")
	for name, row := range map[string]struct {
		action  api.Action
		outcome *api.Outcome
		err     error
		want    bool
	}{
		"one that succeeded does":             {api.Pause{}, &api.Outcome{}, nil, true},
		"so does one that the server refused": {api.Pause{}, nil, forbidden, true},
		"so does one that got halfway":        {api.Pause{}, &api.Outcome{}, refusal, true},
		"one that reconsole refused does not": {api.Pause{}, nil, refusal, false},
		"nor does one with a stale preview":   {api.Pause{}, &api.Outcome{}, api.ErrPreviewStale, false},
		"a sync that tried a write does":      {api.Sync{}, synced(api.StepSkipped, api.StepFailed), forbidden, true},
		"a sync that skipped all does not":    {api.Sync{}, synced(api.StepSkipped), refusal, false},
		"nor does a sync without steps":       {api.Sync{}, synced(), nil, false},
		"a sync that a controller took does":  {api.Sync{}, &api.Outcome{}, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			if got := TookEffect(row.action, row.outcome, row.err); got != row.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestTheEntryOfAnAction(t *testing.T) {
	object := kinds.ConfigMap.Key("prod", "a")
	for name, row := range map[string]struct {
		action   api.Action
		recorded bool
		err      error
		want     string
	}{
		"a pause has its length and reason":           {api.Pause{For: 3 * time.Hour, Reason: "hotfix"}, true, nil, "Normal pause [a] Title, for 3h: hotfix"},
		"a resume is not about what it reverts":       {api.Resume{}, true, nil, "Normal pause [] Title"},
		"a whole sync is of the history's kind":       {api.Sync{}, true, nil, "Normal sync [] Title: done"},
		"not if the app has no record":                {api.Sync{}, false, nil, "Normal action [a] Title: done"},
		"nor if it is of some objects":                {api.Sync{Objects: []cluster.Key{object}}, true, nil, "Normal action [a] Title: done"},
		"a classified failure is quoted":              {api.Rollback{}, true, api.Refusal("", "no such revision"), "Warning action [a] Title; failed: no such revision"},
		"any other is not, as it may hold a password": {api.Rollback{}, true, errors.New("hunter2"), "Warning action [a] Title; failed"},
	} {
		t.Run(name, func(t *testing.T) {
			e := OfAction(row.action, &api.Preview{Title: "Title", Resources: []*api.Resource{{ID: object}}}, row.recorded, &api.Outcome{Summary: "done"}, row.err)
			if got := fmt.Sprintf("%s %s [%s] %s", e.Event, e.Kind, e.Object.Name, e.Text); got != row.want {
				t.Errorf("got  %s\nwant %s", got, row.want)
			}
		})
	}
}
