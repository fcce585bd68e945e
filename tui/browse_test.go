package tui

import (
	"context"
	"regexp"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestEveryActionWorksOnAPodsRow(t *testing.T) {
	l := newLab(t, `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
`)
	l.setup.config = "commands:\n  - {name: mine, key: ctrl+e, run: [printf, '<%s>', '${kind}', '${name}', '${app}'], output: true}\n"
	c := l.synced()
	var pod string
	back := func(from string) {
		t.Helper()
		c.Press("esc")
		c.WaitGone(from)
	}
	mine := func() {
		t.Helper()
		c.Press("ctrl+e")
		c.Wait("<Pod><" + pod + "><shop>")
		back("<Pod>")
	}

	// The tree.
	c.Press("T")
	c.WaitFor("the Pod", func() bool {
		pod = regexp.MustCompile(`Pod/(web-\w+-\w{5})|$`).FindStringSubmatch(c.Box("Tree of shop"))[1]
		return pod != ""
	})
	c.Press("G")
	c.WaitSelected("Tree of shop", pod)
	mine()
	c.Press("s")
	c.Wait("that acts on all of shop")
	c.Type(":yaml\r")
	c.Wait("Live Pod/" + l.namespace + "/" + pod)
	back("Live Pod/")
	back("Tree of shop")

	// A kind's list.
	c.Type(":po " + l.namespace + "\r")
	title := "pods in " + l.namespace
	c.WaitIn(title, "STATUS", "APP", pod, "shop")
	mine()
	c.Press("d")
	c.WaitIn("Describe Pod/", "Service Account")
	back("Describe Pod/")
	c.Press("enter")
	c.WaitIn("Owners of Pod", l.namespace+"/shop", "controlled by", "ReplicaSet/web-", "kube-controller-manager")
	back("Owners of Pod")
	c.Press("P")
	c.choose("Delete this Pod")
	c.accept()
	c.WaitFor("the list to show only the new Pod", func() bool {
		found := regexp.MustCompile(`(?m)^│.(web-\w+-\w{5})`).FindAllStringSubmatch(c.Box(title), -1)
		return len(found) == 1 && found[0][1] != pod
	})
}

// unready is an engine in which each object has one Pod, which is not ready.
type unready struct{ *fixture.Engine }

func (unready) WatchTree(_ context.Context, _ engine.AppID, id engine.ObjectID, see func(*engine.Node, error)) {
	pod := &engine.Node{ID: engine.ObjectID{Kind: "Pod", Namespace: id.Namespace, Name: "cart-1"}, UID: "p", Health: engine.Progressing}
	see(&engine.Node{ID: id, Children: []*engine.Node{pod}}, nil)
}

func TestAPodsRowInDiffSelectsThePod(t *testing.T) {
	t.Parallel()
	cart := fixture.Object("Deployment", "cart")
	cart.Health = engine.Progressing
	e := fixture.NewEngine()
	d := drive(t, e, 160, 48)
	d.session.Engine = unready{e}
	e.Show(fixture.App("cart", cart))
	d.take(e.Snapshot())
	d.press("2", "/", "Pod/cart-1", "enter")
	d.shows(t, "Owners · Pod/cart-1", "l logs")
	d.press("S")
	d.shows(t, "Pod/cart-1 is not in the source of cart")
	d.press("y")
	d.shows(t, "Live Pod/shop/cart-1")
}
