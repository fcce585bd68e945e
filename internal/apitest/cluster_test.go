package apitest

import (
	"context"
	"io"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
)

// Constants.
func _() {
	untypedString(cluster.AnnotationRecord, facts{false: {}, cluster.AnnotationRecord == "reconsole.dev/record": {}})
	untypedString(cluster.AnnotationApplied, facts{false: {}, cluster.AnnotationApplied == "reconsole.dev/applied": {}})
	untypedString(cluster.LabelRecord, facts{false: {}, cluster.LabelRecord == "reconsole.dev/record": {}})
}

// Functions and variables.
func _() {
	function[func([]byte, any) error](cluster.DecodeMetadata)
	is[error](&cluster.ErrNoSchema)
	is[error](&cluster.ErrReadOnly)
	function[func(context.Context) bool](cluster.IsUrgent)
	function[func(*clientcmd.ClientConfigLoadingRules, *clientcmd.ConfigOverrides) (*cluster.Config, error)](cluster.LoadConfig)
	function[func(context.Context) context.Context](cluster.Urgent)
	function[func(context.Context, func() error) context.Context](cluster.WithGuard)
}

func _(v cluster.APIDownError) {
	comparableType(v)
	is[*errors.StatusError](&v.StatusError)
	is[metav1.Status](&v.ErrStatus)
	function[func(cluster.APIDownError) (string, []any)](cluster.APIDownError.DebugError)
	function[func(cluster.APIDownError) string](cluster.APIDownError.Error)
	function[func(cluster.APIDownError) metav1.Status](cluster.APIDownError.Status)
	var _ error = v
}

func _(v *cluster.Client) {
	function[func(*cluster.Client, context.Context) ([]string, error)]((*cluster.Client).APIVersions)
	function[func(*cluster.Client, context.Context, cluster.Type, string) (map[string][]cluster.Column, error)]((*cluster.Client).Columns)
	function[func(*cluster.Client) cluster.Context]((*cluster.Client).Context)
	function[func(*cluster.Client, context.Context, cluster.Type, string, any, cluster.WriteOptions) (*cluster.Object, error)]((*cluster.Client).Create)
	function[func(*cluster.Client, context.Context, cluster.Type, *cluster.Object, cluster.DeleteOptions) error]((*cluster.Client).Delete)
	function[func(*cluster.Client, context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)]((*cluster.Client).Get)
	function[func(*cluster.Client, context.Context, cluster.Type, string, cluster.ListOptions) ([]*cluster.Object, error)]((*cluster.Client).List)
	function[func(*cluster.Client, context.Context, cluster.Key, cluster.LogOptions) (io.ReadCloser, error)]((*cluster.Client).Log)
	function[func(*cluster.Client) (*exec.Cmd, func() error, error)]((*cluster.Client).Login)
	function[func(*cluster.Client) bool]((*cluster.Client).Loopback)
	function[func(*cluster.Client, context.Context) bool]((*cluster.Client).MayPatchEverything)
	function[func(*cluster.Client, context.Context, cluster.ObserverOptions) *cluster.Observer]((*cluster.Client).Observe)
	function[func(*cluster.Client, context.Context, cluster.Type, cluster.Key, types.PatchType, any, cluster.WriteOptions) (*cluster.Object, error)]((*cluster.Client).Patch)
	function[func(*cluster.Client) bool]((*cluster.Client).ReadOnly)
	function[func(*cluster.Client, context.Context, schema.GroupVersionKind, time.Time) (typed.ParseableType, error)]((*cluster.Client).Schema)
	function[func(*cluster.Client, context.Context, schema.GroupVersionKind) (cluster.Type, error)]((*cluster.Client).Type)
	function[func(*cluster.Client, context.Context, string) (cluster.Type, error)]((*cluster.Client).TypeNamed)
	function[func(*cluster.Client, context.Context, schema.GroupVersionKind, time.Time) (cluster.Type, error)]((*cluster.Client).TypeSince)
	function[func(*cluster.Client, context.Context, cluster.Type, cluster.Key, any, cluster.WriteOptions) (*cluster.Object, error)]((*cluster.Client).Update)
	function[func(*cluster.Client, context.Context) (string, error)]((*cluster.Client).User)
	function[func(*cluster.Client, context.Context) (string, error)]((*cluster.Client).Version)
	function[func(*cluster.Client) bool]((*cluster.Client).SubstitutesSchemas)
}

func _(v cluster.ClientOptions) {
	comparableType(v)
	is[bool](&v.ReadOnly)
	is[bool](&v.NoPrompts)
}

func _(v cluster.Column) {
	comparableType(v)
	is[string](&v.Name)
	is[string](&v.Value)
}

func _(v cluster.Config) {
	function[func(*cluster.Config, string, cluster.ClientOptions) (*cluster.Client, error)]((*cluster.Config).Connect)
	function[func(*cluster.Config) []cluster.Context]((*cluster.Config).Contexts)
	function[func(*cluster.Config) cluster.Context]((*cluster.Config).Current)
}

func _(v cluster.Context) {
	comparableType(v)
	is[string](&v.Name)
	is[string](&v.Cluster)
	is[string](&v.Server)
	is[string](&v.Namespace)
}

func _(v cluster.DeleteOptions) {
	comparableType(v)
	is[metav1.DeletionPropagation](&v.Propagation)
	is[bool](&v.DryRun)
}

func _(v cluster.Key) {
	comparableType(v)
	is[string](&v.Group)
	is[string](&v.Kind)
	is[string](&v.Namespace)
	is[string](&v.Name)
	function[func(cluster.Key, cluster.Key) int](cluster.Key.Compare)
	function[func(cluster.Key) schema.GroupKind](cluster.Key.GroupKind)
	function[func(cluster.Key, string, string) bool](cluster.Key.Is)
	function[func(cluster.Key) string](cluster.Key.String)
}

func _(v cluster.ListOptions) {
	comparableType(v)
	is[string](&v.Labels)
	is[string](&v.Fields)
}

func _(v cluster.LogOptions) {
	comparableType(v)
	is[string](&v.Container)
	is[bool](&v.Follow)
	is[bool](&v.Previous)
	is[int](&v.Tail)
	is[time.Time](&v.Since)
}

func _(v cluster.Object) {
	is[cluster.Key](&v.Key)
	is[string](&v.APIVersion)
	is[string](&v.UID)
	is[string](&v.ResourceVersion)
	is[string](&v.Record)
	is[bool](&v.IsRecord)
	is[bool](&v.Terminating)
	is[[]byte](&v.JSON)
	function[func(*cluster.Object) map[string]any]((*cluster.Object).Content)
	function[func(*cluster.Object, any) error]((*cluster.Object).Decode)
	is[[]string](&v.Warnings)
}

func _(v *cluster.Observer) {
	function[func(*cluster.Observer, int)]((*cluster.Observer).ExpectNamespaces)
	function[func(*cluster.Observer, context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)]((*cluster.Observer).Get)
	function[func(*cluster.Observer, context.Context, cluster.Type, string) ([]*cluster.Object, error)]((*cluster.Observer).Kept)
	function[func(*cluster.Observer, cluster.Key)]((*cluster.Observer).Release)
	function[func(*cluster.Observer, cluster.Type, string)]((*cluster.Observer).Relist)
	function[func(*cluster.Observer, context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)]((*cluster.Observer).Reread)
	function[func(*cluster.Observer) cluster.State]((*cluster.Observer).State)
	function[func(*cluster.Observer, cluster.Key)]((*cluster.Observer).Want)
	function[func(*cluster.Observer, schema.GroupKind)]((*cluster.Observer).WantAll)
	function[func(*cluster.Observer, cluster.Type, *cluster.Object)]((*cluster.Observer).Wrote)
}

func _(v cluster.ObserverOptions) {
	is[func(cluster.Key)](&v.Changed)
	is[func()](&v.StateChanged)
	is[time.Duration](&v.WatchFor)
}

func _(v cluster.State) {
	comparableType(v)
	is[bool](&v.Connected)
	is[error](&v.Err)
	is[time.Time](&v.StaleSince)
}

func _(v cluster.Type) {
	comparableType(v)
	is[schema.GroupVersionKind](&v.GroupVersionKind)
	is[string](&v.Plural)
	is[bool](&v.Namespaced)
	is[bool](&v.HasStatus)
	is[string](&v.Group)
	is[string](&v.Version)
	is[string](&v.Kind)
	function[func(cluster.Type) string](cluster.Type.APIVersion)
	function[func(cluster.Type) bool](cluster.Type.Empty)
	function[func(cluster.Type) schema.GroupKind](cluster.Type.GroupKind)
	function[func(cluster.Type) schema.GroupVersion](cluster.Type.GroupVersion)
	function[func(cluster.Type, string, string) cluster.Key](cluster.Type.Key)
	function[func(cluster.Type) string](cluster.Type.String)
	function[func(cluster.Type) (string, string)](cluster.Type.ToAPIVersionAndKind)
}

func _(v cluster.UnknownKindError) {
	comparableType(v)
	is[schema.GroupVersionKind](&v.Kind)
	is[*cluster.Type](&v.Served)
	function[func(*cluster.UnknownKindError) string]((*cluster.UnknownKindError).Error)
	var _ error = &v
}

func _(v cluster.WriteOptions) {
	comparableType(v)
	is[string](&v.Manager)
	is[bool](&v.Force)
	is[bool](&v.DryRun)
}
