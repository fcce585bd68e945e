package tui

import (
	"io"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/demo"
)

// only narrows Applications to an app, and waits until it is in this state.
func (c console) only(app, state string) {
	c.t.Helper()
	if strings.Contains(c.Box("Applications"), "· /") {
		c.Press("1", "esc")
		c.WaitFor("the filter to go", func() bool { return !strings.Contains(c.Box("Applications"), "· /") })
	}
	c.Type("/" + app + "\r")
	c.WaitIn("Applications", "/"+app+" ─")
	c.WaitRow("Applications", "│▌", app, state)
}

func TestTheDemosIncidentsAreSolvedFromTheConsole(t *testing.T) {
	t.Parallel()
	staged, err := demo.Start(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := staged.Stop(); err != nil {
			t.Error(err)
		}
	})
	// The editor's first argument is the line, and its second the file.
	const editor = `sh -c 'fixed=$(sed "s/Retension/Retention/; s|path: billing|path: finance/billing|" "$1") && echo "$fixed" > "$1"'`
	c := setup{options: Options{Engine: staged.Options()}, env: map[string]string{"EDITOR": editor}}.start(t)
	solved := func(app string) { c.WaitRow("Applications", app, " Synced") }

	// Before any key, the cursor is on the outage. Each of the eight findings is one of these, so the healthy apps have none.
	c.WaitSelected("Applications", "checkout")
	c.WaitRow("Diff", " change ", "Priya Nair", "Use the recommended labels")
	c.Wait("8 findings")
	for app, want := range map[string][2]string{
		"metrics":       {"out-of-memory", "killed at its limit of 2Gi"},
		"billing":       {"not-found", "Move billing under finance"},
		"notifications": {"missing-crd", "Serve notifications over TLS"},
		"catalog":       {"render", "Cache the catalog for 90 seconds"},
		"orders-db":     {"schema", "Keep order backups for 30 days"},
		"search":        {"immutable", "Double the search index's disks"},
		"mailer":        {"failing", "Encrypt the mailer's password"},
	} {
		c.only(app, want[0])
		c.WaitSelected("Diff", want[1])
	}

	c.only("checkout", "no-endpoints")
	c.Press("f")
	c.firstWay()
	c.accept()
	c.WaitRow("Applications", "checkout", "Healthy")

	c.only("payment-service", "heal off")
	c.WaitRow("Diff", "limits.memory", "kept while self-heal is off")
	c.Press("h")
	c.accept()
	solved("payment-service")

	c.only("metrics", "out-of-memory")
	c.WaitIn("Diff", "StatefulSet/storegateway", "allocating 3Gi")
	c.Wait("b playbooks")

	c.only("storefront", "conflict")
	c.WaitRow("Diff", "spec.replicas", "autoscaler storefront")
	c.Press("i", "enter")
	c.accept()
	solved("storefront")

	c.only("gateway", "conflict")
	for _, manager := range []string{"image-updater", "rightsizer"} {
		c.WaitSelected("Diff", "left to "+manager)
		c.Press("f")
		c.choose("take")
		c.accept()
	}
	solved("gateway")

	for app, cause := range map[string]string{"orders-db": "schema", "billing": "not-found"} {
		c.only(app, cause)
		c.Press("e")
		solved(app)
	}

	c.only("mailer", "OutOfSync")
	c.Wait("not compared: .data.SMTP_PASSWORD")
	c.Wait("cannot apply without --sops")
	c.WaitRow("Diff", "mailer:2.4.1", "kubectl-set")

	c.only("legacy", "Healthy")
	c.WaitRow("Diff", "reports:0.9.2-rc1", "kubectl-set")

	c.only("status-page", "Healthy")
	c.Wait("Helm's release 2")

	c.only("notifications", "missing-crd")
	c.only("platform", "OutOfSync")
	c.Press("s")
	c.accept()
	c.only("notifications", " Synced")

	for app, cause := range map[string]string{"catalog": "render", "search": "immutable"} {
		c.only(app, cause)
		c.Press("H")
		c.WaitSelected("History of "+app, "Move the shop's manifests")
		c.Press("enter")
		c.accept()
		c.Press("q")
		solved(app)
	}
}
