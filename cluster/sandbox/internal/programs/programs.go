// Package programs finds the control plane's programs, and installs them when they are absent. It must not
// start a control plane.
package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/reconsole/reconsole/internal/fault"
)

// The programs' file names.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
)

// KubernetesVersion is the release that gets installed.
const KubernetesVersion = "1.34.3"

const (
	binVariable  = "RECONSOLE_SANDBOX_BIN"
	supplyRemedy = "Put etcd, kube-apiserver and kube-controller-manager in a folder and name it in " + binVariable + "."
)

var names = []string{Etcd, APIServer, ControllerManager}

// Paths maps each program's name to its absolute path.
type Paths map[string]string

// Ensure returns the programs, installing them into the user's cache if need be.
func Ensure(ctx context.Context, progress io.Writer) (Paths, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		if paths := find(""); paths != nil {
			return paths, nil
		}
		return nil, fault.New(fault.Observe, fault.Other, supplyRemedy, "no cache folder for the sandbox's programs: %v", err)
	}
	upstream := releases{kubernetes: kubernetesReleases, etcd: etcdReleases, os: runtime.GOOS, arch: runtime.GOARCH}
	return ensure(ctx, filepath.Join(cache, "reconsole", "sandbox-programs"), upstream, progress)
}

func ensure(ctx context.Context, root string, upstream releases, progress io.Writer) (Paths, error) {
	installed := filepath.Join(root, KubernetesVersion)
	if paths := find(installed); paths != nil {
		return paths, nil
	}
	lock, err := lockInstall(ctx, root, progress)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if paths := find(installed); paths != nil {
		return paths, nil
	}
	if err := install(ctx, installed, upstream, progress); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fault.New(fault.Observe, fault.Other, "Check the network and try again. Or: "+supplyRemedy,
			"installing the sandbox's programs: %v", err)
	}
	if paths := find(installed); paths != nil {
		return paths, nil
	}
	return nil, fault.New(fault.Observe, fault.Other, supplyRemedy, "the programs installed in %s cannot be run", installed)
}

// find returns nil unless every program is somewhere.
func find(installed string) Paths {
	paths := Paths{}
	for _, name := range names {
		if paths[name] = locate(name, os.Getenv(binVariable), installed); paths[name] == "" {
			return nil
		}
	}
	return paths
}

func locate(name string, folders ...string) string {
	for _, folder := range folders {
		if folder == "" {
			continue
		}
		if path, err := filepath.Abs(filepath.Join(folder, name)); err == nil {
			if _, err := exec.LookPath(path); err == nil {
				return path
			}
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return ""
}

func lockInstall(ctx context.Context, root string, progress io.Writer) (*flock.Flock, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fault.New(fault.Observe, fault.Other, supplyRemedy, "making the cache for the sandbox's programs: %v", err)
	}
	lock := flock.New(filepath.Join(root, "install.lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		fmt.Fprintln(progress, "Waiting for another process that is installing the sandbox's programs")
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	return lock, err
}

// install fills a staging folder and renames it, so that an interrupted run leaves nothing half usable.
func install(ctx context.Context, installed string, upstream releases, progress io.Writer) error {
	staging := installed + ".partial"
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	fmt.Fprintf(progress, "Installing etcd and Kubernetes %s for the sandbox; this happens once\n", KubernetesVersion)
	var err error
	if micromamba, missing := exec.LookPath("micromamba"); missing == nil {
		err = fromCondaForge(ctx, micromamba, staging, progress)
	} else {
		err = upstream.download(ctx, staging, progress)
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(installed); err != nil {
		return err
	}
	return os.Rename(staging, installed)
}

func fromCondaForge(ctx context.Context, micromamba, folder string, progress io.Writer) error {
	fmt.Fprintln(progress, "Fetching them from conda-forge with micromamba")
	prefix := filepath.Join(folder, "conda")
	output, err := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+KubernetesVersion, "etcd").CombinedOutput()
	if err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, output)
	}
	// The packages hold half a gigabyte of other programs.
	for _, name := range names {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return os.RemoveAll(prefix)
}
