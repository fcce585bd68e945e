package tui

import (
	"strings"
	"testing"
)

func TestWaysOutOfAConflict(t *testing.T) {
	for way, want := range map[string]struct{ value, says string }{
		"take":     {"git", "Synced"},
		"ignore":   {"tuned", "ignored by a rule"},
		"give.*up": {"tuned", "ignored by a rule"},
		"share":    {"tuned", "shared"},
	} {
		t.Run(way, func(t *testing.T) {
			l := newLab(t, configMap("cart", "a: git"))
			c := l.synced()
			l.Apply(t, "tuner", l.namespace, configMap("cart", "a: tuned"))
			c.WaitRow("Diff", "data.a", "conflict: left to tuner")
			c.Press("2", "enter")
			c.choose(way)
			c.accept()
			c.Wait(want.says)
			l.wantValue(want.value, "configmap/cart", "data", "a")
		})
	}
}

func TestAFieldAddedByHandStaysUntilItIsRemoved(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	c := l.synced()
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/cart", "data: {trace: deep}")
	c.WaitRow("Diff", "data.trace", "stays")
	c.WaitRow("Applications", "Synced")
	c.Press("f")
	c.choose("remove")
	c.accept()
	l.wantValue("<nil>", "configmap/cart", "data", "trace")
}

func TestARetiredManagerIsCleared(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	c := l.synced()
	l.Apply(t, "retired", l.namespace, configMap("cart", "a: git"))
	c.WaitRow("Owners", "data.a", "shared", "retired")
	c.Press("3", "g")
	c.Press(strings.Split(strings.Repeat("j", rowOf(c.Box("Owners"), "retired (Apply)")), "")...)
	c.WaitSelected("Owners", "retired (Apply)")
	c.Press("f")
	c.accept()
	c.WaitRow("Owners", "data.a: git", "reconsole (Apply)")
}

func TestARuleIsAddedListedCopiedAndRemoved(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	c := l.synced()
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/cart", "data: {a: hand}")
	c.WaitRow("Diff", "data.a", "a sync reverts it")
	c.Press("i", "enter")
	c.Wait("enter apply")
	c.accept()
	c.WaitRow("Diff", "data.a", "ignored by a rule")
	c.WaitRow("Applications", "Synced")

	c.Type("I/record\r")
	c.WaitSelected("Ignore rules", "record")
	c.WaitSelected("Ignore rules", "/cart .data.a")
	c.Press("c")
	c.WaitFor("the rule's YAML", func() bool { return strings.Contains(c.Clipboard(), "- /data/a") })
	c.Press("ctrl+d")
	c.accept()
	c.WaitGone("/cart .data.a")
	c.Press("q")
	c.WaitRow("Diff", "data.a", "a sync reverts it")
}

func TestSecretValuesAreNeverShown(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter-one}\n"
	l := newLab(t, secret)
	c := l.synced()
	l.Patch(t, "kubectl-edit", l.namespace, "secret/db", "stringData: {password: hunter-two}")
	c.WaitRow("Diff", "data.password", "reverts it")
	c.WaitRow("Owners", "password", "kubectl-edit")
	c.Press("y")
	c.WaitIn("Live Secret", "password")
	c.Press("Y")
	c.WaitIn("Desired Secret", "password")
	c.Press("q", "s")
	c.WaitIn("Sync shop", "data.password")
	if output := c.Output(); strings.Contains(output, "hunter") || strings.Contains(output, "aHVudGVy") {
		t.Error("a Secret's value reached the terminal")
	}
}
