package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/testenv"
)

// The tests run the real program, which testscript puts on PATH under these names.
func TestMain(m *testing.M) {
	program := func() {
		engine.UseWorkers()
		os.Exit(Main())
	}
	testscript.Main(testenv.Isolated(raceChecked{m}), map[string]func(){"reconsole": program, "kubectl-reconsole": program, "kubectl_complete-reconsole": program})
}

// raceChecked fails the tests if the race detector reports in any process that they start.
// The exit status would not show it: the detector changes only a status of 0, and some processes are killed.
type raceChecked struct{ tests *testing.M }

func (r raceChecked) Run() int {
	folder, err := os.MkdirTemp("", "reconsole-races-")
	if err == nil {
		defer os.RemoveAll(folder)
		err = os.Setenv("GORACE", os.Getenv("GORACE")+" log_path="+filepath.Join(folder, "race"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "preparing for race reports:", err)
		return 1
	}
	status := r.tests.Run()
	files, _ := filepath.Glob(filepath.Join(folder, "race*"))
	for _, file := range files {
		found, _ := os.ReadFile(file)
		fmt.Fprintf(os.Stderr, "FAIL: a child process had a data race:\n%s", found)
		status = 1
	}
	return status
}

// shell runs the program in a Git work tree, as one user of a cluster if it has one.
type shell struct {
	t *testing.T
	*testenv.Repo
	cluster   *testenv.Cluster
	user      *testenv.User
	namespace string
	env       []string
}

func offline(t *testing.T) *shell {
	t.Parallel()
	return &shell{t: t, Repo: testenv.NewRepo(t)}
}

func online(t *testing.T) *shell {
	return offline(t).connect(testenv.Shared(t))
}

func (sh *shell) connect(cluster *testenv.Cluster) *shell {
	sh.cluster, sh.namespace = cluster, cluster.Namespace(sh.t)
	sh.user = cluster.User(sh.t, sh.namespace)
	sh.env = append(sh.env, "KUBECONFIG="+sh.user.Kubeconfig)
	return sh
}

type process struct {
	t             *testing.T
	cmd           *exec.Cmd
	out, messages testenv.Buffer
}

func (sh *shell) prepare(program string, args ...string) *process {
	p := &process{t: sh.t, cmd: exec.CommandContext(sh.t.Context(), program, args...)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = sh.Dir, append(os.Environ(), sh.env...), &p.out, &p.messages
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (sh *shell) start(args ...string) *process {
	sh.t.Helper()
	return sh.prepare("reconsole", args...).start()
}

// run runs the program to its end, which must have this exit status.
func (sh *shell) run(status int, args ...string) *process {
	sh.t.Helper()
	return sh.start(args...).exits(status)
}

// answer runs the program on a terminal, and types reply once it has asked question.
func (sh *shell) answer(question, reply string, status int, args ...string) *process {
	sh.t.Helper()
	terminal, device, err := pty.Open()
	if err != nil {
		sh.t.Fatal(err)
	}
	defer terminal.Close()
	defer device.Close()
	p := sh.prepare("reconsole", args...)
	p.cmd.Stdin, p.cmd.Stderr = device, device
	go func() { _, _ = terminal.WriteTo(&p.messages) }() // until the terminal is closed
	p.start().await(question)
	if _, err := terminal.WriteString(reply + "\n"); err != nil {
		sh.t.Fatal(err)
	}
	return p.exits(status)
}

func (p *process) String() string {
	return strings.Join(p.cmd.Args, " ") + "\n" + p.out.String() + "--- standard error:\n" + p.messages.String()
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	done := make(chan error, 1)
	go func() { done <- p.cmd.Wait() }()
	testenv.Eventually(p.t, strings.Join(p.cmd.Args, " ")+" to exit", func() bool { return len(done) > 0 })
	<-done
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("exit status %d, want %d: %s", got, status, p)
	}
	return p
}

func (p *process) await(message string) *process {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Log(p)
		}
	}()
	testenv.Eventually(p.t, message, func() bool { return strings.Contains(p.messages.String(), message) })
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *process) has(stream string, wanted bool, parts []string) *process {
	p.t.Helper()
	for _, part := range parts {
		if strings.Contains(stream, part) != wanted {
			p.t.Errorf("%q should be there: %v, in %s", part, wanted, p)
		}
	}
	return p
}

func (p *process) prints(parts ...string) *process {
	p.t.Helper()
	return p.has(p.out.String(), true, parts)
}

func (p *process) says(parts ...string) *process {
	p.t.Helper()
	return p.has(p.messages.String(), true, parts)
}

func (p *process) omits(parts ...string) *process {
	p.t.Helper()
	return p.has(p.out.String()+p.messages.String(), false, parts)
}

// at gives the value at a path of keys and indexes in the output, as compact JSON.
func (p *process) at(path ...any) string {
	p.t.Helper()
	var value any
	if err := json.Unmarshal([]byte(p.out.String()), &value); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
	for _, step := range path {
		found := false
		switch step := step.(type) {
		case string:
			fields, _ := value.(map[string]any)
			value, found = fields[step]
		case int:
			if items, _ := value.([]any); step < len(items) {
				value, found = items[step], true
			}
		}
		if !found {
			p.t.Fatalf("there is no %v: %s", path, p)
		}
	}
	data, _ := json.Marshal(value)
	return string(data)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + data + "\n"
}

func deployment(image string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: ` + image + "\n"
}

func (sh *shell) application(name, source string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name + "}\nspec:\n  source: " + source +
		"\n  destination: {name: in-cluster, namespace: " + sh.namespace + "}\n"
}

// data gives a key of a live ConfigMap, or "gone".
func (sh *shell) data(name, key string) string {
	sh.t.Helper()
	object := sh.cluster.Get(sh.t, sh.namespace, "configmap/"+name)
	if object == nil {
		return "gone"
	}
	data, _ := object.Object["data"].(map[string]any)
	value, _ := data[key].(string)
	return value
}

func (sh *shell) edit(reference, patch string) {
	sh.t.Helper()
	sh.cluster.Patch(sh.t, "kubectl-edit", sh.namespace, reference, patch)
}
