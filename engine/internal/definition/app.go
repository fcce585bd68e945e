// Package definition turns command-line targets, Applications and ApplicationSets into app definitions.
//
// It reads local files, and repositories only through the Generators that it is given. It must not contact a cluster
// or render an app's manifests.
package definition

import (
	"time"

	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/sources"
)

// App is one app's definition. Its JSON is stored in the app's record.
type App struct {
	Name string `json:"name"`
	// Namespace is that of the Application itself, not of the app's objects.
	Namespace   string            `json:"namespace,omitempty"`
	Project     string            `json:"project,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Sources     []sources.Source  `json:"sources"`
	Destination Destination       `json:"destination"`

	AutoSync   bool    `json:"autoSync,omitempty"`
	SelfHeal   bool    `json:"selfHeal,omitempty"`
	Prune      bool    `json:"prune,omitempty"`
	AllowEmpty bool    `json:"allowEmpty,omitempty"`
	Retry      *Retry  `json:"retry,omitempty"`
	Options    Options `json:"options,omitzero"`

	NamespaceLabels        map[string]string `json:"namespaceLabels,omitempty"`
	NamespaceAnnotations   map[string]string `json:"namespaceAnnotations,omitempty"`
	IncludeMutationWebhook bool              `json:"includeMutationWebhook,omitempty"`
	Ignore                 []ignore.Rule     `json:"ignoreDifferences,omitempty"`

	// Bare marks an app made from a folder, file or URL on the command line.
	Bare bool `json:"bare,omitempty"`
	// Incomplete marks a stored definition that lacks its inline Helm values,
	// and so cannot be rendered.
	Incomplete bool `json:"incomplete,omitempty"`

	// Warnings name the options that are not honoured.
	Warnings []string `json:"-"`
	File     string   `json:"-"`
	Line     int      `json:"-"`
}

// Destination is where an app's objects go.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Retry says how a failed automatic sync is tried again.
type Retry struct {
	Limit       int           `json:"limit"` // below zero: without end
	Duration    time.Duration `json:"duration"`
	Factor      int           `json:"factor"`
	MaxDuration time.Duration `json:"maxDuration"`
}

// Consent is the value of the Prune and Delete options.
type Consent string

// The values of Consent.
const (
	Allowed Consent = ""
	Never   Consent = "false"
	Confirm Consent = "confirm"
)

// Options are the sync options of an app, or of one object on top of its app's.
type Options struct {
	CreateNamespace  bool    `json:"createNamespace,omitempty"`
	ForceConflicts   bool    `json:"forceConflicts,omitempty"`
	PruneLast        bool    `json:"pruneLast,omitempty"`
	Replace          bool    `json:"replace,omitempty"`
	Force            bool    `json:"force,omitempty"`
	SkipDryRun       bool    `json:"skipDryRunOnMissingResource,omitempty"`
	Prune            Consent `json:"prune,omitempty"`
	Delete           Consent `json:"delete,omitempty"`
	PrunePropagation string  `json:"prunePropagationPolicy,omitempty"` // foreground, background or orphan
}
