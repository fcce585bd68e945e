package changes

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestSuspects(t *testing.T) {
	service, secret := cluster.Key{Kind: "Service", Namespace: "shop", Name: "web"}, cluster.Key{Kind: "Secret", Namespace: "shop", Name: "db"}
	other := cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "other"}
	inContainer := func(names ...string) fields.Path {
		return slices.Concat(imagePath[:len(imagePath)-1], fields.Named(names...))
	}
	image, config := sets(web, imagePath, "1", "2"), sets(settings, dataPath, "a", "b")
	limit := sets(web, inContainer("resources", "limits", "memory"), "1Gi", "1Mi")
	by := func(who string, seconds int, objects ...api.ChangedObject) Change {
		return Change{ChangeEntry: api.ChangeEntry{Time: at(seconds), App: shop, Context: "prod", By: who, Via: api.ViaCommit, Commit: "aaa", Summary: "Tidy", Objects: objects}}
	}
	changed := func(c Change, how func(*Change)) Change {
		how(&c)
		return c
	}
	finding := func(reason api.Reason, path ...cluster.Key) api.Finding {
		f := api.Finding{Reason: reason, Context: "prod", Apps: []api.AppID{shop}, Since: at(0), Path: path}
		if len(path) > 0 {
			f.Object = path[len(path)-1]
		}
		return f
	}
	crash, pull := finding(api.ReasonCrashLoop, web), finding(api.ReasonImagePull, web)
	made := by("maker", -30, api.ChangedObject{ID: web, Action: api.Create}, api.ChangedObject{ID: service, Action: api.Create})
	ingress, node := cluster.Key{Kind: "Ingress", Namespace: "shop", Name: "web"}, cluster.Key{Kind: "Node", Name: "a"}
	definition, repo := cluster.Key{Kind: "Kustomization", Name: "shop"}, cluster.Key{Kind: "GitRepository", Name: "repo"}
	makes := func(key cluster.Key) api.ChangedObject { return api.ChangedObject{ID: key, Action: api.Create} }
	byHand := func(who string, seconds int, objects ...api.ChangedObject) Change {
		return changed(by(who, seconds, objects...), func(c *Change) { c.Via, c.Summary = api.ViaHand, objects[0].String() })
	}
	restarts := sets(web, fields.Named("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"), "", "now")
	noSecret, reduced := finding(api.ReasonMissingReference, ingress, service, web, secret), pull
	reduced.Harm = api.HarmReduced
	taints := sets(node, fields.Named("spec", "taints"), "", `[{"key":"node.kubernetes.io/unreachable"}]`)
	suspends := sets(definition, fields.Named("spec", "suspend"), "", "true")

	for name, test := range map[string]struct {
		api.Finding
		all  []Change
		want string
	}{
		"no Ingress makes a Pod miss a Secret":                             {noSecret, []Change{by("maker", -5, makes(ingress), makes(service))}, ""},
		"but it may miss a Service":                                        {finding(api.ReasonMissingReference, ingress, service), []Change{by("maker", -5, makes(ingress))}, "maker"},
		"a workload that missed it from the start":                         {noSecret, []Change{by("maker", -1, makes(web))}, "maker"},
		"but not one whose Pods came later":                                {noSecret, []Change{by("maker", -90, makes(web))}, ""},
		"nor one that has working Pods":                                    {reduced, []Change{made}, ""},
		"nor one that has been rolled out since":                           {pull, []Change{by("eve", -2, limit), made}, ""},
		"the restart that exposed it":                                      {noSecret, []Change{byHand("eve", -1, restarts), made}, "eve"},
		"which comes after the cause":                                      {crash, []Change{byHand("eve", -1, restarts), by("ada", -9000, config)}, "ada eve"},
		"a restart that went well":                                         {crash, []Change{byHand("eve", -600, restarts)}, ""},
		"a Node's taint is an effect":                                      {finding(api.ReasonNode, node), []Change{byHand("kubelet", 0, taints)}, ""},
		"also where Pods fit nowhere":                                      {finding(api.ReasonUnschedulable, node, web), []Change{byHand("kubelet", 0, taints)}, ""},
		"no scaling makes a selector wrong":                                {finding(api.ReasonNoEndpoints, service), []Change{byHand("eve", -1, sets(web, replicasPath, "0", "2"))}, ""},
		"fewer Pods need no more room":                                     {finding(api.ReasonUnschedulable, web), []Change{byHand("eve", -1, sets(web, replicasPath, "10", "2"))}, ""},
		"no definition's making fails a source":                            {finding(api.ReasonSource, definition, repo), []Change{byHand("root", -5, makes(definition))}, ""},
		"nor does it trail a real suspect":                                 {finding(api.ReasonHookFailed, definition, other), []Change{by("ada", -1, makes(other)), byHand("root", -5, makes(definition))}, "ada"},
		"our own pause, which the evidence tells":                          {finding(api.ReasonDependency, definition), []Change{byHand(api.FieldManager, -1, suspends)}, ""},
		"a later commit to another object is none":                         {pull, []Change{by("bob", -1, sets(other, imagePath, "1", "2")), by("ada", -20, image), made}, "ada"},
		"nor is one that cannot cause this fault":                          {pull, []Change{by("bob", -1, config), by("eve", -2, limit)}, ""},
		"a ConfigMap that a crashing Pod uses":                             {crash, []Change{by("ada", -20, config), made}, "ada"},
		"the field at fault beats a later change":                          {finding(api.ReasonOutOfMemory, web), []Change{by("bob", -1, image), by("ada", -20, limit)}, "ada bob"},
		"unless it was changed hours before":                               {finding(api.ReasonOutOfMemory, web), []Change{by("bob", -1, image), by("ada", -9000, limit)}, "bob ada"},
		"any other change that old is none":                                {finding(api.ReasonOutOfMemory, web), []Change{by("bob", -9000, image)}, ""},
		"nor is one after the fault began":                                 {finding(api.ReasonOutOfMemory, web), []Change{by("bob", 60, image), by("ada", -20, limit)}, "ada"},
		"a value that was replaced is not at work":                         {pull, []Change{by("bob", 60, image), by("ada", -20, image)}, "bob"},
		"an object that was broken from its making":                        {pull, []Change{made}, "maker"},
		"but not one that has worked":                                      {pull, []Change{by("maker", -600, made.Objects...)}, ""},
		"a healed edit":                                                    {pull, []Change{changed(by("ada", -1, image), func(c *Change) { c.Healed = true })}, ""},
		"a commit that has not been applied":                               {pull, []Change{changed(by("ada", -1, image), func(c *Change) { c.unapplied = true })}, ""},
		"an object of that name in another cluster":                        {pull, []Change{changed(by("ada", -1, image), func(c *Change) { c.Context = "test" })}, ""},
		"no deploy takes a Node down":                                      {finding(api.ReasonNode, cluster.Key{Kind: "Node", Name: "a"}), []Change{by("bob", -1, image), made}, ""},
		"the image of Pods that a Service selects, and that are not ready": {finding(api.ReasonNoEndpoints, service, web), []Change{by("ada", -1, image), made}, "ada"},
		"a selector": {
			finding(api.ReasonNoEndpoints, service), []Change{by("bob", -1, image), by("ada", -20, sets(service, fields.Named("spec", "selector"), "a", "b")), made}, "ada",
		},
		"the labels that it no longer selects": {
			finding(api.ReasonNoEndpoints, service), []Change{by("ada", -20, sets(web, fields.Named("spec", "template", "metadata", "labels", "tier"), "a", "b")), made}, "ada",
		},
		"a deleted Secret, though nothing has kept when": {
			finding(api.ReasonMissingReference, web, secret),
			[]Change{made, changed(by("someone", 0, api.ChangedObject{ID: secret, Action: api.Prune}), func(c *Change) { c.Time = time.Time{} })}, "someone",
		},
		"the commit that broke the render, and then the app's others": {
			finding(api.Reason(fault.Render)), []Change{by("bob", -1), changed(by("ada", -20), func(c *Change) { c.breaks, c.unapplied = true, true })}, "ada bob",
		},
		"a commit that is not applied yet, whatever its age, and none that the app has worked with": {finding(api.Reason(fault.NotFound), web), []Change{
			changed(made, func(c *Change) { c.progress = Done }), changed(by("ada", -400000), func(c *Change) { c.progress = Outstanding }),
		}, "ada"},
		"nor is that a suspect without another": {finding(api.Reason(fault.RBAC), web), []Change{changed(made, func(c *Change) { c.progress = Done })}, ""},
		"never one of another app":              {finding(api.Reason(fault.Render)), []Change{changed(by("bob", -1), func(c *Change) { c.App.Name = "other" })}, ""},
		"no commit makes a source fail":         {finding(api.ReasonSource), []Change{by("bob", -1, image)}, ""},
		"the commit that changed the hook":      {finding(api.ReasonHookFailed, other), []Change{by("bob", -1, image), by("ada", -20, sets(other, imagePath, "1", "2"))}, "ada bob"},
		"the deletion that a finalizer has":     {finding(api.ReasonFinalizer, settings), []Change{by("ada", 0, api.ChangedObject{ID: settings, Action: api.Prune}), by("bob", -1, config)}, "ada"},
	} {
		t.Run(name, func(t *testing.T) {
			related := []cluster.Key{settings, web}
			if IsOfWholeApp(test.Reason) {
				related = nil
			}
			var got []string
			for _, suspect := range Suspects(test.Finding, related, test.all, at(600)) {
				got = append(got, suspect.By)
			}
			if got := strings.Join(got, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}

	remark := sets(web, fields.Named("spec", "template", "metadata", "annotations", "log"), "a", "b")
	renamed := slices.Concat(sets(settings, fields.Named("data", "new"), "", "a").Fields, sets(settings, fields.Named("data", "old"), "a", "").Fields)
	for want, test := range map[string]struct {
		api.Finding
		fields []api.ChangedField
	}{
		"Deployment/web command exit 0 → exit 3, and 1 more": {finding(api.ReasonHookFailed, web), slices.Concat(remark.Fields, sets(web, inContainer("command"), "exit 0", "exit 3").Fields)},
		"ConfigMap/settings data.old removed, and 1 more":    {finding(api.ReasonMissingReference, settings), renamed},
	} {
		edit := byHand("eve", -1, api.ChangedObject{ID: test.Object, Action: api.Update, Fields: test.fields})
		if got := Suspects(test.Finding, nil, []Change{edit}, at(0))[0].What(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	unsuspend := changed(byHand("flux", -1, suspends), func(c *Change) { c.Undo = []api.Offer{{Action: api.Patch{Object: definition}}} })
	if got := Suspects(finding(api.ReasonDependency, definition), nil, []Change{unsuspend}, at(0))[0]; got.Undo != nil {
		t.Errorf("a suspension can be undone without a look at the source: %v", got.Undo)
	}

	render, breaking := finding(api.Reason(fault.Render)), []Change{changed(by("ada", -240), func(c *Change) { c.breaks = true })}
	if got := Broken(render, Suspects(render, nil, breaking, at(0)), breaking); !got.Equal(at(-240)) {
		t.Errorf("the render broke at %s", got)
	}

	both := by("ada", -1, config, api.ChangedObject{ID: web, Action: api.Update, Fields: slices.Concat(limit.Fields, image.Fields)})
	if got, want := Suspects(pull, nil, []Change{both}, at(0))[0].What(), "aaa Tidy: Deployment/web image 1 → 2, and 1 more"; got != want {
		t.Errorf("a suspect leads with the field at fault: got %q, want %q", got, want)
	}
}

func TestARetryIsNoMendWhileTheSuspectStands(t *testing.T) {
	changed := sets(web, imagePath, "1", "2").Fields
	for want, suspects := range map[string][]api.ChangeEntry{
		"sync":        nil,
		"revert sync": {{Fields: changed, Undo: []api.Offer{{Label: "revert", Action: api.Revert{}}}}},
		"":            {{Fields: changed}},
	} {
		var got []string
		for _, offer := range Mends(api.Finding{Reason: api.ReasonHookFailed, Offers: []api.Offer{{Label: "sync", Action: api.Sync{}}}, Suspects: suspects}) {
			got = append(got, offer.Label)
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
