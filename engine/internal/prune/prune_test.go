package prune_test

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

const (
	deleting = "deletionTimestamp: '2026-01-01T00:00:00Z'"
	adopted  = "ownerReferences: [{kind: SealedSecret, name: login}]"
	unmarked = " reconsole.dev/record="
	theirs   = " reconsole.dev/record=shop/reconsole.store"
)

// says reports whether a text has a phrase. An empty phrase stands for an empty text.
func says(text, phrase string) bool {
	return strings.Contains(text, phrase) && (phrase != "" || text == "")
}

func TestDecide(t *testing.T) {
	type facts = prune.Candidate
	for name, c := range map[string]struct {
		live   string
		facts  facts
		want   prune.Answer
		reason string
	}{
		"an ordinary object is deleted":                 {"ConfigMap/a", facts{}, prune.Delete, ""},
		"one that is gone is forgotten":                 {"", facts{}, prune.Forget, ""},
		"one without our annotation is forgotten":       {"ConfigMap/a" + unmarked, facts{}, prune.Forget, ""},
		"one with another app's is forgotten":           {"ConfigMap/a" + theirs, facts{}, prune.Forget, ""},
		"a namesake app's elsewhere is forgotten":       {"ConfigMap/a reconsole.dev/record=other/reconsole.shop", facts{}, prune.Forget, ""},
		"one that has become a hook is forgotten":       {"ConfigMap/a", facts{Hook: true}, prune.Forget, ""},
		"one that is being deleted says so":             {"ConfigMap/a {metadata: {" + deleting + "}}", facts{}, prune.Terminating, "is being deleted"},
		"and names its finalizers":                      {"ConfigMap/a {metadata: {finalizers: [a/b, c/d], " + deleting + "}}", facts{}, prune.Terminating, "the finalizer a/b and c/d"},
		"one lost to the cluster's answers needs a yes": {"ConfigMap/a", facts{Doubted: true}, prune.Confirm, "the cluster has changed"},
		"one that another app renders is left":          {"ConfigMap/a", facts{RenderedBy: &fixture.OtherApp}, prune.Leave, "moved to the app shop/store"},
		"one that a controller manages is left":         {"ConfigMap/a", facts{ManagedBy: "Flux"}, prune.Leave, "Flux manages it"},
		"one that moved to another group is dropped":    {"Event/e", facts{Alias: prune.Alias{Found: true}}, prune.Forget, ""},
		"one whose namesake cannot be read waits":       {"Event/e", facts{Alias: prune.Alias{Unreadable: "events.k8s.io/v1"}}, prune.Wait, "events.k8s.io/v1 cannot be read"},
		"a found alias outranks an unreadable one":      {"Event/e", facts{Alias: prune.Alias{Found: true, Unreadable: "x/v1"}}, prune.Forget, ""},
		"Prune=false keeps it":                          {"ConfigMap/a sync-options=Prune=false", facts{}, prune.Keep, "Prune=false"},
		"a misspelt value of Prune keeps it":            {"ConfigMap/a sync-options=Prune=no", facts{}, prune.Keep, "Prune=false"},
		"the app's Prune=false keeps it":                {"ConfigMap/a", facts{AppOptions: definition.Options{Prune: definition.Never}}, prune.Keep, "Prune=false"},
		"its own Prune=true overrules the app's":        {"ConfigMap/a sync-options=Prune=true", facts{AppOptions: definition.Options{Prune: definition.Never}}, prune.Delete, ""},
		"Delete=false does not bind a prune":            {"ConfigMap/a sync-options=Delete=false", facts{}, prune.Delete, ""},
		"Helm's resource policy keeps it":               {"ConfigMap/a helm.sh/resource-policy=keep", facts{}, prune.Keep, "resource-policy"},
		"one that may have moved waits":                 {"ConfigMap/a", facts{PendingTransfer: "store is broken"}, prune.Wait, "while store is broken"},
		"one that has gained an owner needs a yes":      {"Secret/login {metadata: {" + adopted + "}}", facts{}, prune.Confirm, "belongs to SealedSecret/login"},
		"one that the chart looked up needs a yes":      {"ConfigMap/a", facts{LookedUp: true}, prune.Confirm, "because the chart finds it"},
		"Prune=confirm needs a yes":                     {"ConfigMap/a sync-options=Prune=confirm", facts{}, prune.Confirm, "yes"},
		"a Namespace needs a yes":                       {"Namespace/extra", facts{}, prune.Confirm, "yes"},
		"a CRD needs a yes":                             {fixture.GadgetCRD("Cluster"), facts{}, prune.Confirm, "yes"},
		"a claim needs a yes, even with Prune=true":     {"PersistentVolumeClaim/data sync-options=Prune=true", facts{}, prune.Confirm, "yes"},
		"a volume needs a yes":                          {"PersistentVolume/data", facts{}, prune.Confirm, "yes"},
		"a StatefulSet that takes claims needs a yes":   {"StatefulSet/db {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}", facts{}, prune.Confirm, "yes"},
		"a StatefulSet that leaves them is deleted":     {"StatefulSet/db {spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}", facts{}, prune.Delete, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.facts.App = fixture.App; c.live != "" {
				c.facts.Live = fixture.Live(t, c.live)
			}
			if got := prune.Decide(c.facts); got.Answer != c.want || !says(got.Reason, c.reason) {
				t.Errorf("got %d, %q; want %d, %q", got.Answer, got.Reason, c.want, c.reason)
			}
		})
	}
}

// Each row's condition is tried together with those of all later rows, and must be the one that decides.
func TestTheFirstFilterThatAppliesDecides(t *testing.T) {
	rows := []struct {
		name, annotation, metadata string
		fact                       func(*prune.Candidate)
		want                       prune.Answer
		reason                     string
	}{
		{name: "not ours", annotation: theirs, want: prune.Forget},
		{name: "moved", fact: func(c *prune.Candidate) { c.RenderedBy = &fixture.OtherApp }, want: prune.Leave, reason: "has moved"},
		{name: "managed", fact: func(c *prune.Candidate) { c.ManagedBy = "Flux" }, want: prune.Leave, reason: "manages it"},
		{name: "in another group", fact: func(c *prune.Candidate) { c.Alias.Found = true }, want: prune.Forget},
		{name: "perhaps in another group", fact: func(c *prune.Candidate) { c.Alias.Unreadable = "x/v1" }, want: prune.Wait, reason: "namesake"},
		{name: "being deleted", metadata: deleting, want: prune.Terminating, reason: "is being deleted"},
		{name: "Prune=false", annotation: " sync-options=Prune=false", want: prune.Keep, reason: "Prune=false"},
		{name: "kept by Helm", annotation: " helm.sh/resource-policy=keep", want: prune.Keep, reason: "resource-policy"},
		{name: "perhaps moved", fact: func(c *prune.Candidate) { c.PendingTransfer = "store is broken" }, want: prune.Wait, reason: "store is broken"},
		{name: "adopted", metadata: adopted, want: prune.Confirm, reason: "belongs to"},
		{name: "looked up", fact: func(c *prune.Candidate) { c.LookedUp = true }, want: prune.Confirm, reason: "the chart"},
		{name: "doubted", fact: func(c *prune.Candidate) { c.Doubted = true }, want: prune.Confirm, reason: "the cluster has changed"},
		{name: "holds data", want: prune.Confirm, reason: "is pruned only"},
	}
	for i, first := range rows {
		t.Run(first.name, func(t *testing.T) {
			c, spec := prune.Candidate{App: fixture.App}, "PersistentVolumeClaim/data"
			var metadata []string
			for _, row := range rows[i:] {
				if spec += row.annotation; row.metadata != "" {
					metadata = append(metadata, row.metadata)
				}
				if row.fact != nil {
					row.fact(&c)
				}
			}
			c.Live = fixture.Live(t, spec+" {metadata: {"+strings.Join(metadata, ", ")+"}}")
			if got := prune.Decide(c); got.Answer != first.want || !says(got.Reason, first.reason) {
				t.Errorf("got %d, %q; want %d, %q", got.Answer, got.Reason, first.want, first.reason)
			}
		})
	}
}

func TestTheLiveAnnotationsSayHowAnObjectIsDeleted(t *testing.T) {
	for annotations, want := range map[string]prune.Decision{
		"sync-wave=3":                      {Wave: 3},
		"sync-wave=spoilt":                 {},
		"compare-options=IgnoreExtraneous": {Extraneous: true},
		"sync-options=PruneLast=true,PrunePropagationPolicy=orphan": {Options: definition.Options{PruneLast: true, PrunePropagation: "orphan"}},
	} {
		want.Answer = prune.Delete
		if got := prune.Decide(prune.Candidate{App: fixture.App, Live: fixture.Live(t, "ConfigMap/a "+annotations)}); got != want {
			t.Errorf("%s: got %+v, want %+v", annotations, got, want)
		}
	}
}

func TestWhatEachAnswerMeansForASync(t *testing.T) {
	for answer, want := range map[prune.Answer]struct {
		action api.Change
		stays  bool
	}{
		prune.Forget:  {api.None, false},
		prune.Leave:   {api.None, true},
		prune.Keep:    {api.Prune, true},
		prune.Wait:    {api.Prune, true},
		prune.Confirm: {api.Prune, false},
		prune.Delete:  {api.Prune, false},
	} {
		if d := (prune.Decision{Answer: answer}); d.Action() != want.action || d.Stays() != want.stays {
			t.Errorf("answer %d: the action is %s, and stays is %t", answer, d.Action(), d.Stays())
		}
	}
}
