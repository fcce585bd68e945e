// Package demo sets up a sandbox and a Git repository with incidents to solve. It must not touch any other
// cluster.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/cluster/sandbox"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// interval is short, so that a person's commit shows at once.
const interval = 3 * time.Second

// Demo is a running demo. Its programs and its folder end with this process, however that ends.
type Demo struct {
	dir     string
	sandbox *sandbox.Sandbox
	release func()
}

// Start returns once every incident is in place. progress receives a line for each step.
func Start(ctx context.Context, progress io.Writer) (*Demo, error) {
	dir, err := os.MkdirTemp("", "reconsole-demo-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fault.New("", fault.Other, "Set TMPDIR to a folder that you can write.", "making the demo's folder: %v", err)
	}
	d := &Demo{dir: dir, release: removeAfterExit(dir)}
	if err := d.start(ctx, progress); err != nil {
		_ = d.Stop() // the reason for failing matters more
		return nil, err
	}
	return d, nil
}

func (d *Demo) start(ctx context.Context, progress io.Writer) error {
	repo, err := newRepository(d.repository())
	if err != nil {
		return fmt.Errorf("making the demo's repository: %w", err)
	}
	if d.sandbox, err = sandbox.Start(ctx, sandbox.Options{Dir: d.dir, Progress: progress}); err != nil {
		return err
	}
	fmt.Fprintln(progress, "Deploying the demo's apps")
	deploying, deployCtx := errgroup.WithContext(ctx)
	for _, part := range []func(context.Context) error{d.deploy, d.installRelease, d.createWorkload, d.measure} {
		deploying.Go(func() error { return part(deployCtx) })
	}
	if err := deploying.Wait(); err != nil {
		return fmt.Errorf("deploying the demo's apps: %w", err)
	}
	fmt.Fprintln(progress, "Causing the incidents")
	if err := errors.Join(repo.commitMistakes(), meddle(ctx, d.sandbox.Config())); err != nil {
		return fmt.Errorf("causing the demo's incidents: %w", err)
	}
	return nil
}

// removeAfterExit starts a shell that deletes dir when its input closes. The kernel closes that input when
// this process ends, even by a crash. release closes it sooner.
func removeAfterExit(dir string) (release func()) {
	// The second try allows for a program that was still writing as it was killed.
	const script = `trap '' HUP INT QUIT TERM TSTP; read -r line; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }`
	janitor := exec.Command("/bin/sh", "-c", script, dir)
	janitor.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	lifeline, err := janitor.StdinPipe()
	if err != nil || janitor.Start() != nil {
		return func() {} // without a shell, only Stop deletes it
	}
	return func() {
		lifeline.Close()
		_ = janitor.Wait() // Stop reports what cannot be deleted
	}
}

// Stop ends the sandbox and deletes the demo's folder.
func (d *Demo) Stop() error {
	defer d.release()
	var err error
	if d.sandbox != nil {
		err = d.sandbox.Stop()
	}
	return errors.Join(err, os.RemoveAll(d.dir))
}

// Enter makes the repository the working directory. A path that is typed in the console is then found there, and a
// file that the console saves goes with the demo.
func (d *Demo) Enter() error { return os.Chdir(d.repository()) }

func (d *Demo) repository() string { return filepath.Join(d.dir, "repo") }

func (d *Demo) apps() string { return filepath.Join(d.repository(), "apps") }

// Options open a console on the demo's apps, and on no other cluster.
func (d *Demo) Options() engine.Options {
	return engine.Options{
		Mode:     engine.Console,
		Targets:  []string{d.apps(), releaseNamespace + "/" + releaseName, legacyNamespace + "/" + legacyNamespace},
		Rules:    &clientcmd.ClientConfigLoadingRules{ExplicitPath: d.sandbox.Kubeconfig},
		Interval: interval,
		CacheDir: filepath.Join(d.dir, "cache"),
		StateDir: filepath.Join(d.dir, "state"),
	}
}

// Welcome introduces the demo, a paragraph each. Commands are indented.
func (d *Demo) Welcome() []string {
	return []string{
		"A real API server with a simulated node; quitting deletes it all. To solve:",
		"",
		"checkout         customers get a 503 when they pay: why, and who did it?",
		"payment-service  patched by hand: w keeps that in Git, h reverts it",
		"storefront       Git and an autoscaler disagree on replicas: i ignores them",
		"gateway          three managers want one Deployment: f fixes each conflict",
		"metrics          a StatefulSet runs out of memory: b has a playbook",
		"orders-db        a DatabaseInstance has a misspelt field: e edits it",
		"billing          read fails, as its folder has moved: e edits its path",
		"notifications    observe fails for want of a CRD: s on platform brings it",
		"catalog          diff fails on a broken commit: H rolls back",
		"search           apply fails on an immutable field: b has a playbook",
		"mailer           its Secret is sealed, and the rest differs: w keeps that",
		"status-page      a Helm release: H rolls back, A adopts charts/status-page",
		"legacy           a workload of no app, changed by hand: P patches it",
		"",
		"In another terminal, cause drift with kubectl or commit to the repository:",
		"  export KUBECONFIG=" + quote(d.sandbox.Kubeconfig),
		"  cd " + quote(d.repository()),
	}
}

func quote(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"\\$`&|;<>()*?[]{}#!~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
