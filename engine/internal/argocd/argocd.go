// Package argocd is the foreign.Driver for Argo CD. It maps an Application to a foreign.App, and turns actions into
// changes of the Application or its parent.
//
// It must not do I/O, use Argo CD's API server, or change an object that Argo CD applies.
package argocd

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

const (
	group              = "argoproj.io"
	prefix             = "argocd.argoproj.io/"
	trackingAnnotation = prefix + "tracking-id"
	installationID     = prefix + "installation-id"
	instanceLabel      = "app.kubernetes.io/instance"
	respectOption      = "RespectIgnoreDifferences=true"
)

// Driver is the foreign.Driver for Applications.
type Driver struct{}

// Name is the driver's name in reports.
func (Driver) Name() string { return "argocd" }

// Product is the controller's name.
func (Driver) Product() string { return "Argo CD" }

// Kind is Application.
func (Driver) Kind() cluster.Key { return cluster.Key{Group: group, Kind: "Application"} }

// Home is where Argo CD is usually installed.
func (Driver) Home() string { return "argocd" }

// Managers has the manager of client-side and server-side applies, and then that of a sync under Replace=true.
func (Driver) Managers() []string {
	return []string{"argocd-controller", "argocd-application-controller"}
}

// TrackedBy reads the tracking id. Without one it reads the instance label, by which Argo CD tracked before 3.0. Helm
// charts set that label too, so it counts only on an object that Argo CD has written.
func (d Driver) TrackedBy(key cluster.Key, meta foreign.Metadata) (cluster.Key, bool) {
	if meta.Annotations[trackingAnnotation] == "" {
		// Argo CD's Helm chart configures a label of its own.
		instance := cmp.Or(meta.Labels[prefix+"instance"], meta.Labels[instanceLabel])
		managers := d.Managers()
		if key.GroupKind() == d.Kind().GroupKind() {
			// The second one writes the status of every Application.
			managers = managers[:1]
		}
		return d.appOf(instance), instance != "" && meta.WrittenBy(managers...)
	}
	return d.trackedBy(key, meta)
}

// appOf parses an app's name in tracking metadata. It is NAME, or NAMESPACE_NAME for an app outside Argo CD's
// namespace.
func (d Driver) appOf(instance string) cluster.Key {
	owner := d.Kind()
	if owner.Name = instance; strings.Contains(instance, "_") {
		owner.Namespace, owner.Name, _ = strings.Cut(instance, "_")
	}
	return owner
}

// trackedBy parses a tracking id, which is APP:GROUP/KIND:NAMESPACE/NAME. An id that names another object was copied
// from that one, and does not count.
func (d Driver) trackedBy(key cluster.Key, meta foreign.Metadata) (cluster.Key, bool) {
	parts := strings.SplitN(meta.Annotations[trackingAnnotation], ":", 3)
	if len(parts) != 3 || parts[0] == "" || parts[1] != key.Group+"/"+key.Kind {
		return cluster.Key{}, false
	}
	namespace, name, _ := strings.Cut(parts[2], "/")
	return d.appOf(parts[0]), name == key.Name && (key.Namespace == "" || key.Namespace == namespace)
}

// instanceOf is the name that appOf parses.
func instanceOf(app cluster.Key, home string) string {
	if app.Namespace == home || app.Namespace == "" {
		return app.Name
	}
	return app.Namespace + "_" + app.Name
}

// IsAtHome reports whether an Application is in the namespace of its Argo CD. Tracking metadata without a namespace
// names only such an app.
func IsAtHome(resource *cluster.Object) bool {
	return decode(resource.JSON).home(resource.Key) == resource.Key.Namespace
}

// Inventory is empty for an app whose destination is another server.
func (Driver) Inventory(resource *cluster.Object) []cluster.Key {
	var keys []cluster.Key
	if a := decode(resource.JSON); a.inCluster() || a.Spec.Destination.Name != "" {
		for _, listed := range a.Status.Resources {
			if !listed.Hook {
				keys = append(keys, listed.Key)
			}
		}
	}
	return keys
}

// SetOf returns the ApplicationSet that generates an Application.
func SetOf(key cluster.Key, meta foreign.Metadata) (cluster.Key, bool) {
	for _, owner := range meta.OwnerReferences {
		if owner.Kind == "ApplicationSet" && strings.HasPrefix(owner.APIVersion, group+"/") {
			return cluster.Key{Group: group, Kind: owner.Kind, Namespace: key.Namespace, Name: owner.Name}, true
		}
	}
	return cluster.Key{}, false
}

// application is the part of an Application that the app's definition does not cover.
type application struct {
	Metadata foreign.Metadata
	Spec     struct {
		Source         map[string]any
		Sources        []any
		SourceHydrator *struct{}
		Destination    struct{ Server, Name, Namespace string }
		SyncPolicy     struct {
			Automated *struct {
				Enabled         *bool
				Prune, SelfHeal bool
			}
			SyncOptions []string
			Retry       map[string]any
		}
		IgnoreDifferences []ignore.Rule
	}
	Operation *operation
	Status    struct {
		ControllerNamespace string
		ReconciledAt        time.Time
		SourceType          string
		SourceTypes         []string
		Sync                struct {
			Status string
			revisions
		}
		Health     struct{ Status string }
		Conditions []condition
		Resources  []struct {
			cluster.Key
			Status string
			Hook   bool
		}
		History        []deployment
		OperationState *operationState
	}
}

type condition struct {
	Type, Message      string
	LastTransitionTime time.Time
}

type revisions struct {
	Revision  string
	Revisions []string
}

func (r revisions) joined() string { return cmp.Or(strings.Join(r.Revisions, ","), r.Revision) }

type operation struct {
	InitiatedBy initiator
	Sync        revisions
}

type initiator struct {
	Username  string
	Automated bool
}

func (i initiator) String() string {
	if i.Automated {
		return "auto-sync"
	}
	return cmp.Or(i.Username, "someone")
}

type deployment struct {
	revisions
	DeployedAt  time.Time
	InitiatedBy initiator
	Source      map[string]any
	Sources     []any
}

type operationState struct {
	Phase, Message        string
	StartedAt, FinishedAt time.Time
	Operation             operation
	SyncResult            struct {
		revisions
		Resources []struct {
			cluster.Key
			Status, Message, HookType, HookPhase, SyncPhase string
		}
	}
}

func (s *operationState) running() bool {
	return s != nil && (s.Phase == "Running" || s.Phase == "Terminating")
}

func decode(data []byte) *application {
	var a application
	// The CRD's schema has fixed these fields' types.
	_ = json.Unmarshal(data, &a)
	return &a
}

func decodeContent(content map[string]any) *application {
	encoded, _ := json.Marshal(content)
	return decode(encoded)
}

// home is the namespace of the Argo CD that has the app.
func (a *application) home(app cluster.Key) string {
	return cmp.Or(a.Status.ControllerNamespace, app.Namespace)
}

// skipped reports whether Argo CD is told to leave the app alone. It takes any spelling of a boolean, such as True or 1.
func (a *application) skipped() bool {
	skip, _ := strconv.ParseBool(a.Metadata.Annotations[prefix+"skip-reconcile"])
	return skip
}

func (a *application) inCluster() bool {
	to := a.Spec.Destination
	return to.Name == "in-cluster" || (to.Name == "" && (to.Server == "" || strings.HasPrefix(to.Server, "https://kubernetes.default.svc")))
}

// objects has the app's objects, each with its sync status.
func (a *application) objects() map[cluster.Key]string {
	objects := map[cluster.Key]string{}
	for _, listed := range a.Status.Resources {
		if !listed.Hook {
			objects[listed.Key] = listed.Status
		}
	}
	return objects
}

func (a *application) hasSourcesOf(deployed deployment) bool {
	if len(a.Spec.Sources)+len(deployed.Sources) > 0 {
		return reflect.DeepEqual(a.Spec.Sources, deployed.Sources)
	}
	return reflect.DeepEqual(a.Spec.Source, deployed.Source)
}

func (a *application) automatic() bool {
	auto := a.Spec.SyncPolicy.Automated
	return auto != nil && (auto.Enabled == nil || *auto.Enabled)
}

func (a *application) selfHeals() bool { return a.automatic() && a.Spec.SyncPolicy.Automated.SelfHeal }
