package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

var (
	parentApp   = api.AppID{Context: "prod", Namespace: "ops", Name: "releases"}
	helmRelease = cluster.Key{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease", Namespace: "ops", Name: "shop"}
	valuesMap   = cluster.Key{Kind: "ConfigMap", Namespace: "ops", Name: "values"}
)

// changed takes a path, its old value and its new one, for each field.
func changed(triples ...string) (all []api.ChangedField) {
	for triple := range slices.Chunk(triples, 3) {
		all = append(all, api.ChangedField{Path: triple[0], Before: &triple[1], After: &triple[2]})
	}
	return all
}

func updates(key cluster.Key, triples ...string) api.ChangedObject {
	return api.ChangedObject{ID: key, Action: api.Update, Fields: changed(triples...)}
}

// step is a commit of the parent, or else an entry of the app.
type step struct {
	Cause
	release Release
}

func upgrade(seconds int, release Release, values []api.ChangedField, objects ...api.ChangedObject) step {
	release.Compared = true
	return step{Cause{ChangeEntry: api.ChangeEntry{
		Time: at(seconds), By: "helm-controller", Via: api.ViaHelm, Summary: fmt.Sprint("release ", release.Number), Values: values, Objects: objects,
	}}, release}
}

func joinSteps(steps []step) ([]Change, []Delivery) {
	d := Definition{Context: "prod", Resource: helmRelease, ValueObjects: []cluster.Key{valuesMap}, Releases: map[string]Release{}}
	var all []Change
	var causes []Cause
	for _, s := range slices.Backward(steps) {
		change := Change{ChangeEntry: s.ChangeEntry}
		change.App, change.Context = shop, "prod"
		if change.setObjects(s.Objects); s.Via == api.ViaCommit {
			change.App, causes = parentApp, append(causes, s.Cause)
			change.Undo = []api.Offer{{Action: api.Rollback{App: parentApp}}, {Action: api.Revert{App: parentApp, Revision: s.Commit, Before: true}}}
		} else if s.Via == api.ViaHelm {
			d.Releases[s.Summary] = s.release
		}
		all = append(all, change)
	}
	return JoinDefinitions(all, map[api.AppID]Definition{shop: d}, func(api.AppID) []Cause { return causes })
}

func TestACommitToADefinitionIsAChangeOfItsApp(t *testing.T) {
	image := imagePath.String()
	by := func(seconds int, author string, objects ...api.ChangedObject) step {
		return step{Cause: commit(seconds, author, author, objects...)}
	}
	var (
		ana      = by(10, "ana", updates(helmRelease, ".spec.values.image.tag", "6.9.2", "6.9.3"))
		eve      = by(11, "eve", updates(helmRelease, ".spec.values.replicaCount", "2", "3"))
		tag      = changed(".image.tag", "6.9.2", "6.9.3")
		both     = changed(".image.tag", "6.9.2", "6.9.3", ".replicaCount", "2", "3")
		newImage = updates(web, image, "web:6.9.2", "web:6.9.3")
		rollout  = updates(web, ".spec.replicas", "2", "3", image, "web:6.9.2", "web:6.9.3")
		failed   = Release{Number: 2, Failed: true}
	)
	const anas, eves = "commit ana: ana Tidy: Deployment/web image web:6.9.2 → web:6.9.3", "commit eve: eve Tidy: Deployment/web replicas 2 → 3"
	pending := ana
	pending.Pending = true
	for name, c := range map[string]struct {
		steps []step
		want  []string
		// suspects are those of an image that cannot be pulled, and brought has each release's authors.
		suspects, brought string
	}{
		"two commits in one release": {[]step{ana, eve, upgrade(20, failed, both, rollout)}, []string{"shop 20 " + eves, "shop 20 " + anas}, "ana", "2:eve 2:ana"},
		"a release long after":       {[]step{ana, upgrade(1000, failed, tag, newImage)}, []string{"shop 1000 " + anas}, "ana", "2:ana"},
		"a retry":                    {[]step{ana, upgrade(20, failed, tag, newImage), upgrade(50, Release{Number: 3, Failed: true}, nil)}, []string{"shop 20 " + anas}, "ana", "2:ana 3:ana"},
		"a rollback and a retry": {
			[]step{
				ana, upgrade(20, failed, tag, newImage),
				upgrade(50, Release{Number: 3, RollsBack: true}, changed(".image.tag", "6.9.3", "6.9.2"), updates(web, image, "web:6.9.3", "web:6.9.2")),
				upgrade(60, Release{Number: 4, Failed: true}, tag, newImage),
			},
			[]string{"shop 60 " + anas}, "ana", "2:ana 4:ana",
		},
		"a value that a later commit replaced": {
			[]step{by(5, "bob", updates(helmRelease, ".spec.values.image.tag", "6.9.1", "6.9.2")), ana, upgrade(20, failed, changed(".image.tag", "6.9.1", "6.9.3"), newImage)},
			[]string{"shop 20 " + anas, "shop 5 commit bob: bob Tidy: HelmRelease/shop values.image.tag 6.9.1 → 6.9.2"}, "ana", "2:ana",
		},
		"a ConfigMap of valuesFrom": {
			[]step{by(10, "ana", updates(valuesMap, ".data.values.yaml", "a: 1\nimage: {tag: 6.9.2}\n", "a: 1\nimage: {tag: 6.9.3}\n")), eve, upgrade(20, failed, both, rollout)},
			[]string{"shop 20 " + eves, "shop 20 " + anas}, "ana", "2:eve 2:ana",
		},
		"a chart's version": {
			[]step{by(10, "ana", updates(helmRelease, ".spec.chart.spec.version", "1.0.0", "2.0.0")), eve, upgrade(20, Release{Number: 2, NewChart: true, ChartVersion: "2.0.0"}, both[1:], rollout)},
			[]string{"shop 20 " + eves, "shop 20 " + anas}, "ana", "2:eve 2:ana",
		},
		"a chart that no commit chose": {
			[]step{eve, upgrade(20, Release{Number: 2, NewChart: true}, both[1:], rollout)},
			[]string{"shop 20 " + eves, "shop 20 helm helm-controller: release 2: Deployment/web image web:6.9.2 → web:6.9.3"}, "helm-controller", "2:eve",
		},
		"a value that no commit set": {
			[]step{eve, upgrade(20, failed, both, rollout)},
			[]string{"shop 20 " + eves, "shop 20 helm helm-controller: release 2: Deployment/web image web:6.9.2 → web:6.9.3"}, "helm-controller", "2:eve",
		},
		"a creation whose release is no longer stored": {
			[]step{by(-200, "root", api.ChangedObject{ID: helmRelease, Action: api.Create}), ana, upgrade(20, failed, tag, newImage)},
			[]string{"shop 20 " + anas, "releases -200 commit root: root Tidy: HelmRelease/shop created"}, "ana", "2:ana",
		},
		"a commit that has not been applied": {
			[]step{pending, upgrade(20, failed, tag, newImage)},
			[]string{"shop 20 helm helm-controller: release 2: Deployment/web image web:6.9.2 → web:6.9.3", "shop 10 commit ana: ana Tidy: HelmRelease/shop values.image.tag 6.9.2 → 6.9.3"},
			"helm-controller", "",
		},
		"a commit of the parent's other objects too": {
			[]step{by(10, "ana", ana.Objects[0], updates(settings, ".data.level", "a", "b")), upgrade(20, failed, tag, newImage)},
			[]string{"shop 20 " + anas, "releases 10 commit ana: ana Tidy: ConfigMap/settings data.level a → b"}, "ana", "2:ana",
		},
		"an Application's parameters and inline values": {
			[]step{
				by(10, "ana", updates(helmRelease, ".spec.source.helm.parameters", `[{"name":"image.tag","value":"6.9.2"}]`, `[{"name":"image.tag","value":"6.9.3"}]`)),
				by(11, "eve", updates(helmRelease, ".spec.source.helm.values", "replicaCount: 2\n", "replicaCount: 3\n")),
				{Cause: Cause{ChangeEntry: api.ChangeEntry{Time: at(20), By: "auto-sync", Via: api.ViaSync, Summary: "synced 1.0.0", Objects: []api.ChangedObject{rollout}}}},
			},
			[]string{"shop 20 " + eves, "shop 20 " + anas}, "ana", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			all, deliveries := joinSteps(c.steps)
			var got, suspects, brought []string
			for _, change := range all {
				got = append(got, change.App.Name+" "+line(change.ChangeEntry))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
			finding := api.Finding{Reason: api.ReasonImagePull, Object: web, Context: "prod", Apps: []api.AppID{shop}, Since: all[0].Time}
			for _, suspect := range Suspects(finding, nil, all, at(2000)) {
				suspects = append(suspects, suspect.By)
				want := api.Revert{App: shop, Revision: suspect.Commit, Before: true, Definition: true}
				if suspect.Via == api.ViaCommit && (len(suspect.Undo) != 1 || fmt.Sprint(suspect.Undo[0].Action) != fmt.Sprint(want)) {
					t.Errorf("its undo is %+v", suspect.Undo)
				}
			}
			for _, delivery := range deliveries {
				for _, commit := range delivery.Commits {
					brought = append(brought, fmt.Sprint(delivery.Release, ":", commit.By))
				}
			}
			if strings.Join(suspects, " ") != c.suspects || strings.Join(brought, " ") != c.brought {
				t.Errorf("the suspects are %q, and the releases have brought %q", suspects, brought)
			}
		})
	}
}

func TestARolloutOfMaskedValuesIsItsReleases(t *testing.T) {
	rollout := Edit{Time: at(20), Object: web, action: api.Update, witness: revision, fields: []field{{imagePath, known("old"), known("new")}}}
	for path, want := range map[string]int{imagePath.String(): 1, fields.Named("spec", "replicas").String(): 2} {
		release := upgrade(20, Release{Number: 4}, nil, updates(web, path, mask.Live, mask.Desired))
		if all := (Subject{App: shop, Edits: []Edit{rollout}, Causes: []Cause{release.Cause}}).Changes(at(0)); len(all) != want {
			t.Errorf("a release of %s and the rollout give %d entries, want %d", path, len(all), want)
		}
	}
}
