package engine

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/definition"
)

func TestReconsoleSyncsItsOwnDeployment(t *testing.T) {
	b := newBench(t)
	p := b.start(Once, "../deploy")
	p.do(Sync{App: b.id("deploy"), Wait: true, Timeout: patience})
	app := p.await("deploy", "in sync and healthy", func(app *App) bool { return app.Sync == Synced && app.Health == Healthy })
	// The namespace enforces the restricted Pod standard, so a healthy Deployment meets it.
	if resourceNamed(app, "Deployment/reconsole").Health != Healthy {
		t.Errorf("there is no healthy runner:\n%s", describeSnapshot(p.Snapshot()))
	}
	if target, err := definition.Load("../deploy/apps.yaml", definition.Bare{}, b.ns); err != nil || len(target.Apps) != 1 {
		t.Errorf("the runners' target gives %+v, %v", target, err)
	}
}
