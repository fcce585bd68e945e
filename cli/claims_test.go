package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
)

func TestADiffThatComparedNothingFails(t *testing.T) {
	why := &engine.Problem{Message: "its objects are in another cluster"}
	for name, c := range map[string]struct {
		app          engine.App
		status, diff error
		says         string
	}{
		"compared":                       {engine.App{Sync: engine.Synced}, nil, nil, ""},
		"the controller says it matches": {engine.App{Sync: engine.Synced, NotCompared: why}, nil, exitFailed, "not compared"},
		"the controller says it differs": {engine.App{Sync: engine.OutOfSync, NotCompared: why}, exitDifferent, exitFailed, "not compared"},
		"nobody knows":                   {engine.App{Sync: engine.SyncUnknown, NotCompared: why}, exitFailed, exitFailed, "not compared"},
		"only a cached revision":         {engine.App{Sync: engine.Synced, SourceStale: true}, nil, exitFailed, "the source is down"},
	} {
		var messages strings.Builder
		s, snapshot := newSession(nil, io.Discard, &messages), &engine.Snapshot{Apps: []*engine.App{&c.app}}
		equal(t, name+": status", s.conclude(snapshot), c.status)
		equal(t, name+": diff", s.concludeDiff(snapshot), c.diff)
		equal(t, name+": it says why", strings.Contains(messages.String(), c.says), true)
	}
}

func TestOurOwnAppsByName(t *testing.T) {
	sh, state := online(t), t.TempDir()
	sh.env = append(sh.env, "XDG_STATE_HOME="+state)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.Write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	sh.Write("chart/templates/b.yaml", configMap("b", "k: {{ .Values.word }}"))
	sh.run(0, "sync", "shop")
	sh.run(0, "sync", "chart", "--set", "word=hunter2")
	sh.run(0, "diff", sh.namespace+"/shop").prints("Synced")
	sh.run(2, "status", sh.namespace+"/chart").prints("not compared").omits("Broken", "credentials", "hunter2").
		says("/chart --name chart -n " + sh.namespace + " --set 'word=…'")

	files, _ := filepath.Glob(filepath.Join(state, "reconsole", "targets", "*", sh.namespace, "*"))
	equal(t, "the number of remembered targets", len(files), 2)
	for _, file := range files {
		content, _ := os.ReadFile(file)
		equal(t, "whether a value is remembered", strings.Contains(string(content), "hunter2"), false)
	}
	sh.env = append(sh.env, "XDG_STATE_HOME="+t.TempDir())
	p := sh.run(2, "diff", sh.namespace+"/shop", "-o", "json").says("--allow-local-sources")
	equal(t, "the cause on another machine", p.at("apps", 0, "notCompared", "cause"), `"withheld"`)
	sh.run(2, "status", sh.namespace+"/shop").says("/shop --name shop -n " + sh.namespace)
	sh.run(0, "diff", "shop", "--name", "shop", "-n", sh.namespace)
	sh.run(0, "diff", sh.namespace+"/shop").prints("Synced")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestAResultThatCannotBePrintedIsAFailure(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	for _, command := range [][]string{{"sync", "--dry-run"}, {"diff"}} {
		var messages strings.Builder
		argv := append([]string{"reconsole", "--kubeconfig", sh.user.Kubeconfig}, append(command, filepath.Join(sh.Dir, "shop"))...)
		equal(t, command[0]+"'s exit status", newSession(nil, fullDisk{}, &messages).execute(t.Context(), argv), 2)
		equal(t, command[0]+" says why", strings.Contains(messages.String(), "no space left"), true)
	}
}
