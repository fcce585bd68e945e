package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/testenv"
)

// hotfix is an entry of testdata/hotfixes.yaml.
type hotfix struct {
	Name, App, As string
	Changes       []liveChange
	Edit, Or      any
}

type liveChange struct {
	Object, Path  string
	Value, Append any
	Replace       []string
}

// TestRealHotfixes makes typical hotfixes of public charts and overlays, and counts those that are kept as a person
// would have written them. HOTFIX_CHARTS is a folder with the charts ingress-nginx, prometheus and Bitnami's redis,
// each with its dependencies in charts/, and with podinfo's deploy folder as podinfo.
func TestRealHotfixes(t *testing.T) {
	charts := os.Getenv("HOTFIX_CHARTS")
	if charts == "" {
		t.Skip("HOTFIX_CHARTS is not set")
	}
	source, kustomize, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	var listed struct {
		Apps     map[string]string
		Hotfixes []hotfix
	}
	data, err := os.ReadFile("testdata/hotfixes.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(data, &listed)
	}
	if err != nil {
		t.Fatal(err)
	}
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, source, kustomize, helm)
	byApp := map[string][]hotfix{}
	for _, h := range listed.Hotfixes {
		byApp[h.App+" as "+h.As] = append(byApp[h.App+" as "+h.As], h)
	}
	tried, kept := 0, 0
	for _, name := range slices.Sorted(maps.Keys(byApp)) {
		t.Run(name, func(t *testing.T) {
			first := byApp[name][0]
			b := &hotfixBench{peerBench: newPeerBench(t, c)}
			b.deploy(charts, first, listed.Apps[first.App])
			for i, h := range byApp[name] {
				tried++
				if miss := b.miss(h, fmt.Sprint("kept-", i)); miss != "" {
					t.Logf("missed %s: %s", h.Name, miss)
				} else {
					kept++
				}
			}
		})
	}
	if t.Logf("%d of %d are kept as a person would have written them", kept, tried); kept*10 < tried*9 {
		t.Error("that is less than nine in ten")
	}
}

type hotfixBench struct {
	*peerBench
	// own is the file that a person would edit, and within is the path of the values in it.
	own    string
	within []string
}

// deploy installs the app of a hotfix, and pauses it. Its release is named after the namespace.
func (b *hotfixBench) deploy(charts string, h hotfix, own string) {
	chart, _, _ := strings.Cut(h.App, " ")
	b.repo.Copy(filepath.Join(charts, chart), chart)
	options, inline := b.options(Console), "      "+strings.ReplaceAll(strings.TrimSpace(own), "\n", "\n      ")+"\n"
	application := func(path, more string) string {
		return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %[1]s}\nspec:\n  destination: {server: 'https://kubernetes.default.svc', namespace: %[1]s}\n"+
			"  source:\n    repoURL: %s\n    targetRevision: main\n    path: %s\n%s", b.ns, b.repo.URL, path, more)
	}
	b.app, options.Bare.Name = b.id(b.ns), b.ns
	switch {
	case chart == "podinfo":
		const overlay = "podinfo/overlays/ours"
		b.own, options.Targets = overlay+"/kustomization.yaml", []string{b.repo.URL + "//" + overlay}
		if h.As == "Application" {
			options.Bare.Name, options.Targets = "", []string{b.file(application(overlay, ""))}
		}
	case h.As == "target":
		b.own, options.Targets = "own.yaml", []string{b.repo.URL + "//" + chart}
		options.Bare.Values = []string{filepath.Join(b.repo.Dir, b.own)}
	case h.As == "Application":
		b.own, b.within = "apps/shop.yaml", []string{"spec", "source", "helm", "valuesObject"}
		own = application(chart, "    helm:\n     valuesObject:\n"+inline)
		options.Bare.Name, options.Targets = "", []string{b.repo.URL + "//apps"}
	default:
		b.own, b.within = "apps/shop.yaml", []string{"spec", "values"}
		own = fmt.Sprintf("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n  interval: 1h\n  releaseName: %s\n  install: {disableWait: true}\n"+
			"  chart: {spec: {chart: ./%s, sourceRef: {kind: GitRepository, name: repo}}}\n  values:\n%s", b.ns, chart, inline)
	}
	b.commit(b.own, own)
	if h.As == "HelmRelease" {
		releaseBench{b.peerBench}.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
		b.Apply(b.t, "installer", b.ns, fluxBench{b.peerBench}.manifest("apps", "apps", "1h", ""))
		testenv.Eventually(b.t, "the release", func() bool {
			return b.Get(b.t, b.ns, helmRelease) != nil && strings.Contains(b.shown(helmRelease, "status", "conditions"), "install succeeded")
		})
		b.open(b.ns, "shop")
	} else {
		b.process = startEngine(b.t, options)
		b.do(Sync{App: b.app})
	}
	b.see("no difference", func(app *App) bool { return app.Settled && app.Sync == Synced && app.Baseline == BaselineSource })
	b.do(Pause{App: b.app})
}

// miss makes a hotfix, keeps it and takes it back. It returns "" if the edit is the person's.
func (b *hotfixBench) miss(h hotfix, branch string) string {
	name := strings.Replace(h.Changes[0].Object, "RELEASE", b.ns, 1)
	resources := b.named(b.app.Name).Resources
	at := slices.IndexFunc(resources, func(r *Resource) bool {
		// A generated name ends in a hash.
		return r.ID.Kind+"/"+r.ID.Name == name || strings.HasSuffix(name, "-") && strings.HasPrefix(r.ID.Kind+"/"+r.ID.Name, name)
	})
	if at < 0 {
		b.t.Fatalf("there is no %s", name)
	}
	id := resources[at].ID
	name, ref := id.Kind+"/"+id.Name, strings.ToLower(id.Kind)+"/"+id.Name
	live := b.Get(b.t, b.ns, ref).Object
	for _, change := range h.Changes {
		b.Patch(b.t, "kubectl-edit", b.ns, ref, change.patch(live))
	}
	b.current()
	defer func() {
		var undo []any
		for _, path := range [][]string{{"spec"}, {"data"}, {"metadata", "annotations"}} {
			if value, found := manifest.Get(live, manifest.Fields(path...)); found {
				undo = append(undo, map[string]any{"op": "add", "path": "/" + strings.Join(path, "/"), "value": value})
			}
		}
		encoded, _ := json.Marshal(undo)
		b.Patch(b.t, "kubectl-edit", b.ns, ref, string(encoded))
		b.see("the undo", func(app *App) bool { return len(resourceNamed(app, name).Fields) == 0 })
	}()

	before := b.repo.Read(b.own)
	if _, err := b.try(Keep{App: b.app, Branch: branch, Push: true, SideEffects: ConfirmSideEffects}, true); err != nil {
		return err.Error()
	}
	after := b.repo.Read(b.own)
	if after == before {
		if files := b.repo.Git("diff", "--name-only", "HEAD", branch); files != b.own {
			return "it edits " + files
		}
		after = b.repo.Git("show", branch+":"+b.own) + "\n"
	} else {
		defer b.repo.Write(b.own, before)
	}
	for _, edit := range []any{h.Edit, h.Or} {
		for _, key := range slices.Backward(b.within) {
			edit = map[string]any{key: edit}
		}
		if reflect.DeepEqual(parsedWithPatches(after), merged(parsedWithPatches(before), edit)) && strings.Count(after, " # ") >= strings.Count(before, " # ") {
			return ""
		}
	}
	return "it writes\n" + after
}

// patch is the change as a strategic merge patch.
func (c liveChange) patch(live map[string]any) string {
	var path []manifest.Step
	for part := range strings.FieldsSeq(strings.Replace(c.Path, "container ", "spec template spec containers name=", 1)) {
		step := manifest.Step{Field: part}
		if name, isItem := strings.CutPrefix(part, "name="); isItem {
			step = manifest.Step{Keys: map[string]string{"name": name}}
		}
		path = append(path, step)
	}
	value := c.Value
	switch old, _ := manifest.Get(live, path); {
	case c.Append != nil:
		value = append(slices.Clone(old.([]any)), c.Append)
	case c.Replace != nil:
		value = strings.Replace(old.(string), c.Replace[0], c.Replace[1], 1)
	}
	for _, step := range slices.Backward(path) {
		if step.Field != "" {
			value = map[string]any{step.Field: value}
		} else {
			value = []any{merged(value, map[string]any{"name": step.Keys["name"]})}
		}
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// parsedWithPatches also parses a kustomization's inline patches, so that their layout does not count.
func parsedWithPatches(text string) any {
	var document map[string]any
	_ = yaml.Unmarshal([]byte(text), &document) // What does not parse is no person's edit.
	patches, _ := document["patches"].([]any)
	for _, entry := range patches {
		entry.(map[string]any)["patch"] = parsedWithPatches(manifest.StringAt(entry, "patch"))
	}
	return document
}

func merged(base, edit any) any {
	switch edit := edit.(type) {
	case map[string]any:
		old, _ := base.(map[string]any)
		all := map[string]any{}
		maps.Copy(all, old)
		for key, value := range edit {
			all[key] = merged(old[key], value)
		}
		return all
	case []any:
		all := slices.Clone(edit)
		for i, item := range all {
			if item == "unchanged" {
				all[i] = base.([]any)[i]
			}
		}
		return all
	}
	return edit
}
