package tui

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/internal/testenv"
)

// lab is a folder of manifests named shop, a namespace on the sandbox, and the real engine.
type lab struct {
	*testenv.Cluster
	t         *testing.T
	namespace string
	user      *testenv.User
	folder    string
	setup     setup
}

func newLab(t *testing.T, manifests string) *lab {
	t.Parallel()
	l := &lab{Cluster: testenv.Shared(t), t: t, folder: filepath.Join(t.TempDir(), "shop")}
	l.namespace = l.Namespace(t)
	l.user = l.User(t, l.namespace)
	l.save(manifests)
	l.setup.options = withKubeconfig(l.user.Kubeconfig, l.folder)
	l.setup.options.Engine.CacheDir, l.setup.options.Engine.Interval = t.TempDir(), 200*time.Millisecond
	return l
}

func (l *lab) save(manifests string) { writeFile(l.t, filepath.Join(l.folder, "app.yaml"), manifests) }

// synced opens the console and makes the first sync.
func (l *lab) synced() console {
	l.t.Helper()
	c := l.setup.start(l.t)
	c.WaitRow("Applications", "OutOfSync")
	c.Press("s")
	c.accept()
	c.WaitRow("Applications", "Synced")
	return c
}

// define makes the target an automated Application with its source in Git.
func (l *lab) define(repo *testenv.Repo, path string) {
	l.save(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  source: {repoURL: %q, path: %q}
  destination: {server: https://kubernetes.default.svc, namespace: %s}
  syncPolicy: {automated: {prune: true, selfHeal: true}}
`, repo.URL, path, l.namespace))
}

// throughProxy connects the console through a proxy. hold runs a function while the proxy keeps every patch waiting.
func (l *lab) throughProxy() (hold func(func())) {
	proxy := l.Proxy(l.t, l.user)
	l.setup.options.Engine.Rules.ExplicitPath = proxy.Kubeconfig
	return func(during func()) {
		released := make(chan struct{})
		defer close(released)
		proxy.Intercept(func(request testenv.Request) testenv.Fault {
			if request.IsWrite() && request.Verb == "patch" {
				<-released
			}
			return testenv.Fault{}
		})
		during()
	}
}

func (l *lab) value(ref string, path ...string) string {
	object := l.Get(l.t, l.namespace, ref)
	if object == nil {
		return "<no object>"
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return fmt.Sprint(value)
}

func (l *lab) waitForValue(c console, want, ref string, path ...string) {
	l.t.Helper()
	c.WaitFor(fmt.Sprint(ref, path, " to be ", want), func() bool { return l.value(ref, path...) == want })
}

func (l *lab) wantValue(want, ref string, path ...string) {
	l.t.Helper()
	if got := l.value(ref, path...); got != want {
		l.t.Errorf("%s%v is %s, want %s", ref, path, got, want)
	}
}

// dialogText is the text of the dialog that is on top, less its ages. Its hints are what no pane has.
func (c console) dialogText() string {
	rows := strings.Split(c.Screen(), "\n")
	for y, row := range rows {
		at := dialogHints.FindStringIndex(row)
		if at == nil {
			continue
		}
		left, right := ansi.StringWidth(row[:at[0]]), ansi.StringWidth(row[:at[1]])
		var text string
		for ; y >= 0 && !strings.HasPrefix(text, "╭"); y-- {
			text = ansi.Cut(rows[y], left, right) + "\n" + text
		}
		return age.ReplaceAllString(text, "")
	}
	return ""
}

var (
	dialogHints = regexp.MustCompile(`╰─ (?:enter|y yes|esc)[^╯]*╯`)
	age         = regexp.MustCompile(`\d+[smh]\b| `)
)

// answer presses a key in a dialog and waits for its effect, so that no second key lands on what comes next.
func (c console) answer(key string) {
	c.t.Helper()
	before := c.dialogText()
	c.Press(key)
	c.WaitFor("an answer to "+key, func() bool { return c.dialogText() != before })
}

// accept applies the open preview, again if it turns out stale, and says yes to what it asks.
func (c console) accept() {
	c.t.Helper()
	c.Wait("enter apply")
	c.WaitFor("the write to end", func() bool {
		screen := c.Screen()
		for hint, key := range map[string]string{"─ enter apply": "enter", "─ y yes": "y", "─ enter close": "enter"} {
			if !strings.Contains(screen, hint) {
				continue
			}
			if strings.Contains(screen, " failed: ") && hint == "─ enter close" {
				c.t.Fatalf("the write failed:\n%s", screen)
			}
			c.answer(key)
			return false
		}
		return !strings.Contains(screen, "In context")
	})
}

// choose presses the number of the first choice that matches.
func (c console) choose(pattern string) {
	c.t.Helper()
	choice := regexp.MustCompile(`│[▌ ](\d) [^│]*(?i:` + pattern + `)`)
	var found []string
	c.WaitFor("a choice with "+pattern, func() bool { found = choice.FindStringSubmatch(c.Screen()); return found != nil })
	c.Press(found[1])
}

func configMap(name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  %s\n", name, data)
}
