package api

import (
	"log/slog"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// Mode says how much an engine may do unasked.
type Mode int

// The modes.
const (
	// Once writes only what Commit is given. It suits one-off commands.
	Once Mode = iota
	// Console also auto-syncs the automated apps among Targets. An app's first
	// sync needs a person, unless Bare.Auto is set.
	Console
	// Headless auto-syncs the automated apps among Targets from the start.
	Headless
)

// Options configure an Engine.
type Options struct {
	Mode Mode
	// Targets are folders, files, source URLs or [namespace/]name. None means
	// every app known in the cluster.
	Targets []string
	Bare    Bare

	// Rules and Overrides are kubectl's way to find a cluster. The kubeconfig is
	// read once, so a later change of the current context has no effect.
	Rules     *clientcmd.ClientConfigLoadingRules
	Overrides *clientcmd.ConfigOverrides
	// Contexts are further contexts whose known apps are shown when there is no
	// target, and which an ApplicationSet's clusters generator yields.
	Contexts []string

	// ReadOnly refuses every write in the cluster client; ReadOnlyContexts does so for some.
	ReadOnly         bool
	ReadOnlyContexts []string
	// ConfirmContexts never count as local, whatever their address.
	ConfirmContexts []string
	// Yes lets Bare.Auto make the first sync on a cluster that may not be local.
	Yes                    bool
	AllowLocalSources      bool
	IncludeMutationWebhook bool
	// LocalDiff uses the local method even where dry runs are allowed.
	LocalDiff bool
	// LocalSource is the absolute path of a working copy to read in place of the
	// apps' repository. It is meant for a ReadOnly engine.
	LocalSource string
	// RepositorySecrets fetches the sources of Argo CD's and Flux's apps with the logins in those controllers' Secrets.
	RepositorySecrets bool
	// SOPS decrypts sealed values with the user's own sops program and keys.
	SOPS bool
	// All adds Helm's releases and the workloads of no app to the apps that a one-off command finds without a target.
	All bool
	// ReadParents completes an app whose record lacks its inline values, from the file or the parent app that declares it.
	// It is meant for a one-off command, since the definition is not read again.
	ReadParents bool

	// Interval is how often remote sources are polled. Zero means 30 seconds.
	Interval time.Duration
	// CacheDir defaults to reconsole's folder in the user's cache.
	CacheDir string
	// StateDir has the targets that were synced from this machine. It defaults to reconsole's folder in the user's state.
	StateDir string
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// Bare completes a target that is a folder, a file or a URL.
type Bare struct {
	Name   string
	Auto   bool
	Prune  bool
	Values []string
	Set    []string
}
