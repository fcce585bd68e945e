// Package controlplane runs etcd, kube-apiserver and kube-controller-manager. They must listen on loopback
// only.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/reconsole/reconsole/cluster/sandbox/internal/child"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/pki"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/programs"
)

// startTimeout is per program, and generous because test machines are often overloaded.
const startTimeout = 3 * time.Minute

// Options say where and how a control plane runs.
type Options struct {
	// Inert leaves out the controller manager.
	Inert    bool
	Dir      string // an empty private folder
	Programs programs.Paths
	Audit    bool
}

// Plane is a running control plane.
type Plane struct {
	Authority *pki.Authority
	Admin     *rest.Config

	options     Options
	port        int
	releasePort func()
	client      kubernetes.Interface

	mu      sync.Mutex
	running map[string]*child.Process // nil once stopped
}

// Start returns once the API server and the controllers are at work.
func Start(ctx context.Context, options Options) (*Plane, error) {
	port, release, err := reservePort()
	if err != nil {
		return nil, fmt.Errorf("finding a free port: %w", err)
	}
	p := &Plane{options: options, port: port, releasePort: release, running: map[string]*child.Process{}}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context) (err error) {
	if p.Authority, err = pki.New(); err != nil {
		return err
	}
	if p.Admin, err = p.User(AdminUser, Masters); err != nil {
		return err
	}
	if p.client, err = kubernetes.NewForConfig(p.Admin); err != nil {
		return err
	}
	if err := p.writeFiles(); err != nil {
		return err
	}
	if err := p.launch(ctx, programs.Etcd, etcdArgs(), p.etcdListens); err != nil {
		return err
	}
	if err := p.launch(ctx, programs.APIServer, p.apiServerArgs(), p.answers("/readyz")); err != nil {
		return err
	}
	if p.options.Inert {
		return nil
	}
	// No Pod is admitted before the controllers have made this account.
	return p.launch(ctx, programs.ControllerManager, controllerManagerArgs(),
		p.answers("/api/v1/namespaces/default/serviceaccounts/default"))
}

func (p *Plane) etcdListens(context.Context) error {
	_, err := os.Stat(filepath.Join(p.options.Dir, etcdSocket))
	return err
}

func (p *Plane) answers(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		return p.client.CoreV1().RESTClient().Get().AbsPath(path).MaxRetries(0).Timeout(10 * time.Second).Do(ctx).Error()
	}
}

func (p *Plane) launch(ctx context.Context, name string, args []string, ready func(context.Context) error) error {
	process, err := p.spawn(name, args)
	if err != nil {
		return err
	}
	var notReady error
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		notReady = ready(ctx)
		return notReady == nil, p.Err()
	})
	if ctx.Err() == nil && wait.Interrupted(err) {
		return fmt.Errorf("%s is not ready after %s: %w\n%s", name, startTimeout, notReady, process.LastOutput())
	}
	return err
}

// spawn starts a program in place of any that runs under that name.
func (p *Plane) spawn(name string, args []string) (*child.Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return nil, errStopped
	}
	if old := p.running[name]; old != nil {
		old.Kill()
	}
	process, err := child.Start(p.options.Dir, p.options.Programs[name], environment, args...)
	if err == nil {
		p.running[name] = process
	}
	return process, err
}

var errStopped = errors.New("the sandbox has been stopped")

// Err is nil while every program runs.
func (p *Plane) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return errStopped
	}
	for _, process := range p.running {
		if err := process.Err(); err != nil {
			return err
		}
	}
	return nil
}

// RestartAPIServer kills the API server and waits for a new one at the same address.
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	return p.launch(ctx, programs.APIServer, p.apiServerArgs(), p.answers("/readyz"))
}

// Stop ends every program and waits for them.
func (p *Plane) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, process := range p.running {
		process.Kill()
	}
	p.running = nil
	p.releasePort()
}
