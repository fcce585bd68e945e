// Package sandbox runs a real Kubernetes control plane on loopback, with one simulated node.
// It never reads or writes the user's kubeconfig.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/reconsole/reconsole/cluster/sandbox/internal/child"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/controlplane"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/node"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/programs"
	"github.com/reconsole/reconsole/internal/fault"
)

// Options configure a sandbox. The zero value works.
type Options struct {
	// Dir holds the kubeconfig and the cluster's state. When empty, Start uses a temporary folder,
	// and Up, Serve and Down use one in the user's cache.
	Dir string
	// Progress receives a line for each slow step. It may be nil.
	Progress io.Writer
	// Audit records the requests of every user but the sandbox's own in Sandbox.AuditLog.
	Audit bool
	// Inert leaves out the controllers and the node, so that the cluster only stores what it is sent.
	Inert bool
}

func (o Options) progress() io.Writer {
	if o.Progress == nil {
		return io.Discard
	}
	return o.Progress
}

// Sandbox is a running cluster. Its programs end with this process, however that ends.
type Sandbox struct {
	// Kubeconfig is the path of an administrator's kubeconfig, whose context is named sandbox.
	Kubeconfig string
	// AuditLog is the path of the API server's audit log, with Options.Audit.
	AuditLog string

	plane *controlplane.Plane

	mu   sync.Mutex
	undo []func() error
}

// Start installs the programs if need be, and returns an empty cluster that is ready for Pods.
// ctx bounds only the start; the cluster runs until Stop.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	s := &Sandbox{}
	home, err := s.occupy(options.Dir)
	if err == nil {
		err = s.start(ctx, home, options)
	}
	if err != nil {
		_ = s.Stop() // the reason for failing matters more
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	return s, nil
}

func supported() error {
	if child.Supported {
		return nil
	}
	return fault.New(fault.Observe, fault.Other, "Run reconsole under WSL, or point it at a cluster of your own.",
		"the sandbox is not supported on %s", runtime.GOOS)
}

func (s *Sandbox) start(ctx context.Context, home folder, options Options) error {
	paths, err := programs.Ensure(ctx, options.progress())
	if err != nil {
		return err
	}
	fmt.Fprintln(options.progress(), "Starting the sandbox's control plane")
	s.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: home.state(), Programs: paths, Audit: options.Audit, Inert: options.Inert})
	if err != nil {
		return fault.New(fault.Observe, fault.Other,
			"Check that etcd and Kubernetes "+programs.KubernetesVersion+" run on this machine; RECONSOLE_SANDBOX_BIN names a folder of other builds.",
			"the sandbox did not start: %v", err)
	}
	s.onStop(func() error { s.plane.Stop(); return nil })
	if !options.Inert {
		if err := s.startNode(ctx, home); err != nil {
			return fmt.Errorf("starting the sandbox's node: %w", err)
		}
	}
	if options.Audit {
		s.AuditLog = filepath.Join(home.state(), controlplane.AuditFile)
	}
	s.Kubeconfig = home.kubeconfig()
	// Up takes the kubeconfig as the sign of readiness, so it appears last and whole.
	draft := filepath.Join(home.state(), "admin.kubeconfig")
	if err := controlplane.WriteKubeconfig(draft, s.plane.Admin); err != nil {
		return err
	}
	return os.Rename(draft, s.Kubeconfig)
}

func (s *Sandbox) startNode(ctx context.Context, home folder) error {
	config, err := s.plane.User(controlplane.NodeUser, controlplane.Masters)
	if err != nil {
		return err
	}
	serving, err := s.plane.Authority.MutualTLS(controlplane.NodeUser, controlplane.KubeletClient)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(home.state(), "node.log"))
	if err != nil {
		return err
	}
	s.onStop(log.Close)
	simulated, err := node.Start(ctx, node.Options{Config: config, TLS: serving, Version: "v" + programs.KubernetesVersion, Log: log})
	if err == nil {
		s.onStop(func() error { simulated.Stop(); return nil })
	}
	return err
}

func (s *Sandbox) occupy(dir string) (_ folder, err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "reconsole-sandbox-"); err != nil {
			return "", err
		}
		s.onStop(func() error { return os.RemoveAll(dir) })
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	home := folder(dir)
	lock, err := home.claim()
	if err != nil {
		return "", err
	}
	s.onStop(lock.Close)
	s.onStop(home.clear)
	return home, nil
}

func (s *Sandbox) onStop(step func() error) { s.undo = append(s.undo, step) }

// Stop ends the cluster and deletes its state. Calling it again does nothing.
func (s *Sandbox) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, step := range slices.Backward(s.undo) {
		err = errors.Join(err, step())
	}
	s.undo = nil
	return err
}

// Config returns the administrator's credentials, without a client-side rate limit.
func (s *Sandbox) Config() *rest.Config { return rest.CopyConfig(s.plane.Admin) }

// User returns credentials for any user in any groups. The group system:masters may do anything.
func (s *Sandbox) User(name string, groups ...string) (*rest.Config, error) {
	return s.plane.User(name, groups...)
}

// RestartAPIServer kills the API server and returns when a new one is ready, with the same address and data.
func (s *Sandbox) RestartAPIServer(ctx context.Context) error { return s.plane.RestartAPIServer(ctx) }
