package desired_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/sources"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newReader(t *testing.T) desired.Reader {
	store := sources.NewStore(sources.Options{CacheDir: t.TempDir()})
	t.Cleanup(store.Close)
	return desired.Reader{Store: store}
}

func TestReadFollowsARollbackOnlyWithinTheTrackedHistory(t *testing.T) {
	repo, reader := testenv.NewRepo(t), newReader(t)
	commit := func(name string) string {
		repo.Write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "+name+"}\n")
		return repo.Commit(name)
	}
	first := commit("first")
	repo.Git("checkout", "--quiet", "-b", "side")
	unreviewed := commit("unreviewed")
	repo.Git("checkout", "--quiet", "main")
	second := commit("second")
	def := &definition.App{Sources: []sources.Source{{RepoURL: repo.URL, Path: ".", TargetRevision: "main"}}}
	request := sources.Request{App: "shop", Sources: def.Sources}

	for name, c := range map[string]struct {
		rollback *record.Rollback
		// want is empty for a refusal.
		want string
	}{
		"without a rollback it reads the newest": {nil, second},
		"a rollback is followed":                 {&record.Rollback{From: second, To: first}, first},
		"a newer revision ends a rollback":       {&record.Rollback{From: first, To: first}, second},
		"another branch is refused":              {&record.Rollback{From: second, To: unreviewed}, ""},
		"more revisions than sources are too":    {&record.Rollback{From: second, To: first + "," + first}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var failed []bool
			reader.Ran = func(_ fault.Phase, _ time.Time, problem *fault.Error) { failed = append(failed, problem != nil) }
			got, err := reader.Read(t.Context(), def, request, c.rollback)
			if (err != nil) != (c.want == "") || !slices.Equal(failed, []bool{c.want == ""}) || (err == nil && (got.Revision != c.want || got.Head != second || got.Lookups != nil)) {
				t.Errorf("got %+v, %v, and the failures %v", got, err, failed)
			}
		})
	}
	t.Run("a broken head still leads to an earlier revision", func(t *testing.T) {
		reader.Ran = nil
		broken := commit("[")
		head, err := reader.Head(t.Context(), request)
		kubetest.Must(t, err)
		if _, err := reader.Read(t.Context(), def, request, nil); err == nil || fault.From(err, fault.Read).Cause != fault.Render {
			t.Errorf("reading it gave %v", err)
		}
		if _, err := reader.ReadEarlier(t.Context(), def, request, unreviewed, head); err == nil {
			t.Error("another branch was read")
		}
		got, err := reader.ReadEarlier(t.Context(), def, request, first[:7], head)
		if err != nil || got.Revision != first || got.Head != broken || got.Rendered.Objects[0].Name != "first" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestAnIncompleteDefinitionIsNotRead(t *testing.T) {
	for _, def := range []*definition.App{{}, {Incomplete: true, Sources: []sources.Source{{RepoURL: t.TempDir()}}}} {
		if _, err := (desired.Reader{}).Read(t.Context(), def, sources.Request{Sources: def.Sources}, nil); err == nil {
			t.Errorf("%+v was read", def)
		}
	}
}

// emptyCluster has no objects.
type emptyCluster struct{}

func (emptyCluster) Capabilities(context.Context) (string, []string, error) {
	return "v1.33.0", list{"v1"}, nil
}

func (emptyCluster) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return nil, nil
}

func TestReadNotesWhatAChartLooksUp(t *testing.T) {
	repo := testenv.NewRepo(t)
	repo.Write("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	repo.Write("templates/once.yaml", "{{ if not (lookup \"apps/v1\" \"Deployment\" \"shop\" \"once\") }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n{{ end }}\n")
	def := &definition.App{Sources: []sources.Source{{RepoURL: repo.Dir}}}
	got, err := newReader(t).Read(t.Context(), def, sources.Request{App: "shop", Namespace: "shop", Sources: def.Sources, Cluster: emptyCluster{}}, nil)
	kubetest.Must(t, err)
	if !got.Lookups.Include(fixture.Key("Deployment/once")) || got.Lookups.Include(fixture.Key("ConfigMap/a")) {
		t.Errorf("got %+v", got.Lookups)
	}
}

func TestLookupsInclude(t *testing.T) {
	for name, c := range map[string]struct {
		lookup, object string
		want           bool
	}{
		"an object by its name":                 {"Secret/a", "Secret/a", true},
		"no other name":                         {"Secret/a", "Secret/b", false},
		"no other kind":                         {"Secret/a", "ConfigMap/a", false},
		"every object of a list":                {"Secret/shop/", "Secret/a", true},
		"none of another namespace":             {"Secret/shop/", "Secret/other/a", false},
		"all of a list across namespaces":       {"Secret//", "Secret/other/a", true},
		"a cluster-scoped one in any namespace": {"Namespace/shop/a", "Namespace/a", true},
	} {
		t.Run(name, func(t *testing.T) {
			if lookups := (&desired.Lookups{Objects: []cluster.Key{fixture.Key(c.lookup)}}); lookups.Include(fixture.Key(c.object)) != c.want {
				t.Errorf("want %t", c.want)
			}
		})
	}
}

func TestChildren(t *testing.T) {
	const spec = "{source: {repoURL: 'https://git.example/shop', path: a}, destination: {name: in-cluster, namespace: shop}}"
	const version = " {apiVersion: argoproj.io/v1alpha1, spec: "
	apps, sets, err := fixture.Render(t, definition.App{}, "ConfigMap/a", "Application/child"+version+spec+"}",
		"ApplicationSet/set"+version+"{generators: [{list: {elements: [{name: a}]}}], template: {metadata: {name: '{{name}}'}, spec: "+spec+"}}}").Children()
	if err != nil || len(apps) != 1 || apps[0].Name != "child" || len(sets) != 1 {
		t.Errorf("got %v, %v, %v", apps, sets, err)
	}
	if _, _, err := fixture.Render(t, definition.App{}, "Application/child"+version+"{}}").Children(); err == nil {
		t.Error("a child without a source was accepted")
	}
}

func TestFromWorkingCopy(t *testing.T) {
	const remote = "https://git.example/shop"
	dir, other := t.TempDir(), t.TempDir()
	kubetest.Must(t, os.Mkdir(filepath.Join(dir, "app"), 0o700))
	type all = []sources.Source
	app, values := sources.Source{RepoURL: remote, Path: "app", TargetRevision: "main"}, sources.Source{RepoURL: remote, Ref: "values"}
	for name, c := range map[string]struct {
		dir        string
		from, want all
		trusted    bool
	}{
		"without a folder nothing changes":        {"", all{app}, all{app}, false},
		"a root stands in for the repository":     {dir, all{values, app}, all{{RepoURL: dir, Ref: "values"}, {RepoURL: dir, Path: "app"}}, true},
		"another folder stands in for the path":   {other, all{values, app}, all{values, {RepoURL: other}}, true},
		"a sparse checkout moves with the root":   {other, all{{RepoURL: remote, Path: "app", Fallback: &sources.Fallback{Sparse: list{"./app/a", "b"}}}}, all{{RepoURL: other, Fallback: &sources.Fallback{Sparse: list{"a"}}}}, true},
		"a path cannot lead out of the folder":    {dir, all{{RepoURL: remote, Path: ".."}}, all{{RepoURL: dir}}, true},
		"a further folder is not allowed with it": {other, all{app, {RepoURL: dir}}, all{{RepoURL: other}, {RepoURL: dir}}, false},
		"nor is a file URL":                       {other, all{app, {RepoURL: " FILE:///repo"}}, all{{RepoURL: other}, {RepoURL: " FILE:///repo"}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			given := slices.Clone(c.from)
			got := desired.FromWorkingCopy(sources.Request{Sources: given, Untrusted: true, Pins: list{"1111111"}}, c.dir)
			if !reflect.DeepEqual(got.Sources, c.want) || got.Untrusted == c.trusted || (got.Pins == nil) == (c.dir == "") || !reflect.DeepEqual(given, c.from) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
