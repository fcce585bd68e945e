package tui

import (
	"regexp"
	"testing"
)

func TestEveryActionWorksOnAPodsRow(t *testing.T) {
	l := newLab(t, `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:crash"}]}
`)
	l.setup.config = "commands:\n  - {name: mine, key: ctrl+e, run: [printf, '<%s>', '${kind}', '${name}', '${app}'], output: true}\n"
	c := l.synced()
	var pod string
	c.WaitFor("the Pod in Diff", func() bool {
		pod = regexp.MustCompile(`web-\w+-\w{5}`).FindString(c.Box("Diff"))
		return pod != ""
	})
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
	c.WaitIn("Tree of shop", pod)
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
