package apitest

import (
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/sources"
)

// Functions and variables.
func _() {
	function[func(sources.Source) bool](sources.IsLocal)
	function[func(sources.Options) *sources.Store](sources.NewStore)
	function[func(string) string](sources.Redact)
}

func _(v sources.Change) {
	is[*sources.Object](&v.Object)
	is[[]sources.Step](&v.Path)
	is[string](&v.Label)
	is[any](&v.Value)
	is[bool](&v.Remove)
}

func _(v sources.Cluster) {
	function[func(sources.Cluster, context.Context) (string, []string, error)](sources.Cluster.Capabilities)
	function[func(sources.Cluster, context.Context, string, string, string, string) (map[string]any, error)](sources.Cluster.Lookup)
	var _ sources.Cluster = interface {
		Capabilities(context.Context) (string, []string, error)
		Lookup(context.Context, string, string, string, string) (map[string]any, error)
	}(nil)
}

func _(v sources.Commit) {
	comparableType(v)
	is[string](&v.Hash)
	is[string](&v.Author)
	is[string](&v.Subject)
	is[time.Time](&v.Time)
}

func _(v sources.Directory) {
	comparableType(v)
	is[bool](&v.Recurse)
	is[string](&v.Include)
	is[string](&v.Exclude)
	pointer(v.Jsonnet)
	slice(v.Jsonnet.ExtVars)
	comparableType(v.Jsonnet.ExtVars[0])
	is[string](&v.Jsonnet.ExtVars[0].Name)
	is[string](&v.Jsonnet.ExtVars[0].Value)
	is[bool](&v.Jsonnet.ExtVars[0].Code)
	slice(v.Jsonnet.TLAs)
	v.Jsonnet.TLAs = v.Jsonnet.ExtVars
	is[[]string](&v.Jsonnet.Libs)
}

func _(v sources.Fallback) {
	is[bool](&v.Recurse)
	is[[]string](&v.ValueFiles)
	is[[]string](&v.Set)
	is[bool](&v.Flux)
	is[bool](&v.Filtered)
}

func _(v sources.Fetched) {
	is[[]string](&v.Revisions)
	is[*engine.Problem](&v.Stale)
}

func _(v sources.Helm) {
	is[[]string](&v.ValueFiles)
	is[string](&v.Values)
	is[json.RawMessage](&v.ValuesObject)
	slice(v.Parameters)
	comparableType(v.Parameters[0])
	is[string](&v.Parameters[0].Name)
	is[string](&v.Parameters[0].Value)
	is[bool](&v.Parameters[0].ForceString)
	slice(v.FileParameters)
	comparableType(v.FileParameters[0])
	is[string](&v.FileParameters[0].Name)
	is[string](&v.FileParameters[0].Path)
	is[string](&v.ReleaseName)
	is[string](&v.Namespace)
	is[string](&v.Version)
	is[string](&v.KubeVersion)
	is[[]string](&v.APIVersions)
	is[bool](&v.PassCredentials)
	is[bool](&v.IgnoreMissingValueFiles)
	is[bool](&v.SkipCrds)
	is[bool](&v.SkipTests)
	is[bool](&v.SkipSchemaValidation)
}

func _(v sources.KeepOptions) {
	comparableType(v)
	is[string](&v.Branch)
	is[string](&v.Message)
	is[string](&v.Author)
	is[bool](&v.Push)
}

func _(v sources.KeepPlan) {
	is[[]sources.KeptFile](&v.Files)
	is[[]sources.Change](&v.Kept)
	is[[]sources.Refusal](&v.Refused)
}

func _(v sources.KeepResult) {
	is[[]string](&v.Files)
	is[[]sources.KeptCommit](&v.Commits)
}

func _(v sources.KeptCommit) {
	comparableType(v)
	is[string](&v.Repository)
	is[string](&v.Branch)
	is[string](&v.Hash)
	is[string](&v.Dir)
	is[bool](&v.Pushed)
	is[string](&v.PushCommand)
}

func _(v sources.KeptFile) {
	is[string](&v.Path)
	is[string](&v.Repository)
	is[[]byte](&v.Before)
	is[[]byte](&v.After)
	is[string](&v.Diff)
}

func _(v sources.Kustomize) {
	is[string](&v.NamePrefix)
	is[string](&v.NameSuffix)
	is[string](&v.Namespace)
	is[[]string](&v.Images)
	slice(v.Replicas)
	comparableType(v.Replicas[0])
	is[string](&v.Replicas[0].Name)
	is[json.Number](&v.Replicas[0].Count)
	is[[]json.RawMessage](&v.Patches)
	is[[]string](&v.Components)
	is[bool](&v.IgnoreMissingComponents)
	is[map[string]string](&v.CommonLabels)
	is[bool](&v.LabelWithoutSelector)
	is[bool](&v.LabelIncludeTemplates)
	is[bool](&v.ForceCommonLabels)
	is[map[string]string](&v.CommonAnnotations)
	is[bool](&v.CommonAnnotationsEnvsubst)
	is[bool](&v.ForceCommonAnnotations)
	is[string](&v.Version)
	is[string](&v.KubeVersion)
	is[[]string](&v.APIVersions)
}

func _(v sources.Object) {
	is[string](&v.APIVersion)
	is[string](&v.Kind)
	is[string](&v.Namespace)
	is[string](&v.Name)
	is[[]byte](&v.JSON)
	is[int](&v.Source)
	is[string](&v.File)
	is[int](&v.Line)
	is[bool](&v.Unstable)
	function[func(*sources.Object) string]((*sources.Object).ID)
	function[func(*sources.Object) bool]((*sources.Object).IsSecret)
	function[func(*sources.Object) map[string]any]((*sources.Object).Value)
}

func _(v sources.Options) {
	comparableType(v)
	is[string](&v.CacheDir)
	is[time.Duration](&v.Interval)
	is[time.Duration](&v.Timeout)
	is[int64](&v.CacheSize)
}

func _(v sources.Origin) {
	comparableType(v)
	is[string](&v.File)
	is[int](&v.Line)
	is[string](&v.LocalPath)
	is[*sources.Commit](&v.Commit)
}

func _(v sources.Refusal) {
	is[sources.Change](&v.Change)
	is[string](&v.Reason)
}

func _(v sources.Rendered) {
	is[[]string](&v.Revisions)
	is[*sources.Commit](&v.Commit)
	is[[]*sources.Object](&v.Objects)
	is[[]string](&v.Skipped)
	is[[]string](&v.Warnings)
	is[*engine.Problem](&v.Stale)
}

func _(v sources.Request) {
	is[string](&v.App)
	is[string](&v.Namespace)
	is[string](&v.Project)
	is[[]sources.Source](&v.Sources)
	is[[]string](&v.Pins)
	is[bool](&v.Untrusted)
	is[sources.Cluster](&v.Cluster)
	is[func(string)](&v.Progress)
}

func _(v sources.Source) {
	comparableType(v)
	is[string](&v.RepoURL)
	is[string](&v.TargetRevision)
	is[string](&v.Path)
	is[string](&v.Chart)
	is[string](&v.Ref)
	is[string](&v.Name)
	is[*sources.Helm](&v.Helm)
	is[*sources.Kustomize](&v.Kustomize)
	is[*sources.Directory](&v.Directory)
	pointer(v.Plugin)
	comparableType(*v.Plugin)
	is[string](&v.Plugin.Name)
	is[*sources.Fallback](&v.Fallback)
}

func _(v sources.Step) {
	is[string](&v.Field)
	is[map[string]string](&v.Keys)
	is[int](&v.Index)
	is[[]sources.Step](&v.Before)
	is[bool](&v.Placed)
	function[func(sources.Step, []any) int](sources.Step.IndexIn)
}

func _(v *sources.Store) {
	function[func(*sources.Store, context.Context, *sources.KeepPlan, *sources.Fetched) (bool, error)]((*sources.Store).Affects)
	function[func(*sources.Store)]((*sources.Store).Close)
	function[func(*sources.Store, context.Context, sources.Request) (*sources.Fetched, error)]((*sources.Store).Fetch)
	function[func(*sources.Store, context.Context, sources.Request) (fs.FS, bool, error)]((*sources.Store).Files)
	function[func(*sources.Store, context.Context, sources.Request, int, string) (string, error)]((*sources.Store).InHistory)
	function[func(*sources.Store, context.Context, *sources.KeepPlan, sources.KeepOptions) (sources.KeepResult, error)]((*sources.Store).Keep)
	function[func(*sources.Store, context.Context, *sources.Fetched, *sources.Object, []sources.Step) (sources.Origin, error)]((*sources.Store).Locate)
	function[func(*sources.Store, context.Context, sources.Request, int) ([]sources.Commit, error)]((*sources.Store).Log)
	function[func(*sources.Store, context.Context, *sources.Fetched, *sources.Object, []sources.Step) (sources.Origin, error)]((*sources.Store).Origin)
	function[func(*sources.Store, context.Context, *sources.Fetched, []sources.Change) (*sources.KeepPlan, error)]((*sources.Store).PlanKeep)
	function[func(*sources.Store, sources.Request)]((*sources.Store).Refresh)
	function[func(*sources.Store, context.Context, *sources.Fetched) (*sources.Rendered, error)]((*sources.Store).Render)
	function[func(*sources.Store, sources.Request, func()) func()]((*sources.Store).Watch)
	function[func(*sources.Store, string) http.Handler]((*sources.Store).Webhook)
}
