package apitest

import (
	"context"
	"log/slog"
	"net/http"
	"os/exec"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/sources"
)

// Constants.
func _() {
	constant[engine.Change](new(engine.None), facts{false: {}, engine.None == "none": {}})
	constant[engine.Change](new(engine.Create), facts{false: {}, engine.Create == "create": {}})
	constant[engine.Change](new(engine.Update), facts{false: {}, engine.Update == "update": {}})
	constant[engine.Change](new(engine.Prune), facts{false: {}, engine.Prune == "prune": {}})
	constant[engine.Change](new(engine.ChangeUnknown), facts{false: {}, engine.ChangeUnknown == "unknown": {}})

	constant[engine.Driver](new(engine.DriverArgoCD), facts{false: {}, engine.DriverArgoCD == "argocd": {}})
	constant[engine.Driver](new(engine.DriverFlux), facts{false: {}, engine.DriverFlux == "flux": {}})
	constant[engine.Driver](new(engine.DriverReconsole), facts{false: {}, engine.DriverReconsole == "reconsole": {}})

	constant[engine.Fate](new(engine.FateChange), facts{false: {}, engine.FateChange == "change": {}})
	constant[engine.Fate](new(engine.FateRevert), facts{false: {}, engine.FateRevert == "revert": {}})
	constant[engine.Fate](new(engine.FateConflict), facts{false: {}, engine.FateConflict == "conflict": {}})
	constant[engine.Fate](new(engine.FateStay), facts{false: {}, engine.FateStay == "stay": {}})
	constant[engine.Fate](new(engine.FateIgnored), facts{false: {}, engine.FateIgnored == "ignored": {}})

	constant[engine.Health](new(engine.Healthy), facts{false: {}, engine.Healthy == "Healthy": {}})
	constant[engine.Health](new(engine.Progressing), facts{false: {}, engine.Progressing == "Progressing": {}})
	constant[engine.Health](new(engine.Degraded), facts{false: {}, engine.Degraded == "Degraded": {}})
	constant[engine.Health](new(engine.Suspended), facts{false: {}, engine.Suspended == "Suspended": {}})
	constant[engine.Health](new(engine.Missing), facts{false: {}, engine.Missing == "Missing": {}})
	constant[engine.Health](new(engine.HealthUnknown), facts{false: {}, engine.HealthUnknown == "Unknown": {}})

	constant[engine.Loop](new(engine.Running), facts{false: {}, engine.Running == "Running": {}})
	constant[engine.Loop](new(engine.Broken), facts{false: {}, engine.Broken == "Broken": {}})
	constant[engine.Loop](new(engine.Stuck), facts{false: {}, engine.Stuck == "Stuck": {}})
	constant[engine.Loop](new(engine.Stopped), facts{false: {}, engine.Stopped == "Stopped": {}})

	constant[engine.Method](new(engine.Server), facts{false: {}, engine.Server == "server": {}})
	constant[engine.Method](new(engine.Local), facts{false: {}, engine.Local == "local": {}})

	constant[engine.Mode](new(engine.Once), facts{false: {}, engine.Once == 0: {}})
	constant[engine.Mode](new(engine.Console), facts{false: {}, engine.Console == 1: {}})
	constant[engine.Mode](new(engine.Headless), facts{false: {}, engine.Headless == 2: {}})

	constant[engine.RuleSource](new(engine.RuleFromDefinition), facts{false: {}, engine.RuleFromDefinition == "definition": {}})
	constant[engine.RuleSource](new(engine.RuleFromRecord), facts{false: {}, engine.RuleFromRecord == "record": {}})
	constant[engine.RuleSource](new(engine.RuleBuiltIn), facts{false: {}, engine.RuleBuiltIn == "built-in": {}})

	constant[engine.StepState](new(engine.StepPending), facts{false: {}, engine.StepPending == "pending": {}})
	constant[engine.StepState](new(engine.StepWaiting), facts{false: {}, engine.StepWaiting == "waiting": {}})
	constant[engine.StepState](new(engine.StepDone), facts{false: {}, engine.StepDone == "done": {}})
	constant[engine.StepState](new(engine.StepSkipped), facts{false: {}, engine.StepSkipped == "skipped": {}})
	constant[engine.StepState](new(engine.StepFailed), facts{false: {}, engine.StepFailed == "failed": {}})

	constant[engine.SyncStatus](new(engine.Synced), facts{false: {}, engine.Synced == "Synced": {}})
	constant[engine.SyncStatus](new(engine.OutOfSync), facts{false: {}, engine.OutOfSync == "OutOfSync": {}})
	constant[engine.SyncStatus](new(engine.SyncUnknown), facts{false: {}, engine.SyncUnknown == "Unknown": {}})

	constant[engine.Way](new(engine.Take), facts{false: {}, engine.Take == "take": {}})
	constant[engine.Way](new(engine.GiveUp), facts{false: {}, engine.GiveUp == "give-up": {}})
	constant[engine.Way](new(engine.Share), facts{false: {}, engine.Share == "share": {}})
	constant[engine.Way](new(engine.Drop), facts{false: {}, engine.Drop == "drop": {}})
}

// Functions and variables.
func _() {
	is[error](&engine.ErrPreviewStale)
	function[func(context.Context, engine.Options) ([]engine.AppID, error)](engine.KnownApps)
	function[func(engine.Options) *engine.Engine](engine.New)
	function[func(context.Context, engine.Options) ([]engine.RenderedApp, error)](engine.Render)
	function[func() []engine.Rule](engine.StatefulPreset)
}

func _(engine.Action) {}

func _(v engine.AddRules) {
	is[engine.AppID](&v.App)
	is[[]engine.Rule](&v.Rules)
	var _ engine.Action = v
}

func _(v engine.App) {
	is[engine.AppID](&v.ID)
	is[engine.Driver](&v.Driver)
	is[*engine.AppID](&v.Parent)
	is[map[string]string](&v.Labels)
	is[string](&v.Source)
	is[engine.Origin](&v.Definition)
	is[bool](&v.Settled)
	is[string](&v.Activity)
	is[engine.SyncStatus](&v.Sync)
	is[engine.Health](&v.Health)
	is[engine.Loop](&v.Loop)
	is[bool](&v.AutoSync)
	is[bool](&v.SelfHeal)
	is[bool](&v.Prune)
	is[*engine.Hold](&v.Pause)
	is[*engine.Hold](&v.SelfHealOff)
	is[string](&v.Waiting)
	is[string](&v.Holder)
	is[bool](&v.Orphaned)
	is[string](&v.Revision)
	is[*engine.Commit](&v.Commit)
	is[string](&v.LastAttemptedRevision)
	is[string](&v.LastAppliedRevision)
	is[bool](&v.SourceStale)
	is[engine.Phases](&v.Phases)
	is[*engine.Operation](&v.Operation)
	is[[]*engine.Resource](&v.Resources)
	is[[]string](&v.Hooks)
	is[[]string](&v.Warnings)
	is[[]string](&v.Skipped)
	function[func(*engine.App, engine.ObjectID) *engine.Resource]((*engine.App).Resource)
	function[func(*engine.App) bool]((*engine.App).SafeToResume)
}

func _(v engine.AppID) {
	comparableType(v)
	is[string](&v.Context)
	is[string](&v.Namespace)
	is[string](&v.Name)
	function[func(engine.AppID) string](engine.AppID.String)
}

func _(v engine.Autoscale) {
	comparableType(v)
	is[int64](&v.Min)
	is[int64](&v.Max)
	var _ engine.Edit = v
}

func _(v engine.Bare) {
	is[string](&v.Name)
	is[bool](&v.Auto)
	is[bool](&v.Prune)
	is[[]string](&v.Values)
	is[[]string](&v.Set)
}

func _(v engine.Cancel) {
	comparableType(v)
	is[engine.AppID](&v.App)
	var _ engine.Action = v
}

func _(v engine.Change) {
	stringType(v)
}

func _(v engine.ClearManager) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Object)
	is[string](&v.Manager)
	var _ engine.Action = v
}

func _(v engine.Cluster) {
	comparableType(v)
	is[string](&v.Context)
	is[string](&v.Server)
	is[string](&v.Namespace)
	is[bool](&v.ReadOnly)
	is[bool](&v.Connected)
	is[*engine.Problem](&v.Problem)
	is[time.Time](&v.StaleSince)
}

func _(v engine.Column) {
	is[cluster.Column](&v)
}

func _(v engine.Commit) {
	is[sources.Commit](&v)
}

func _(v engine.Container) {
	comparableType(v)
	is[string](&v.Name)
	is[int](&v.Restarts)
	is[bool](&v.Running)
	is[bool](&v.Started)
}

func _(v engine.DeletePod) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Pod)
	is[string](&v.UID)
	var _ engine.Action = v
}

func _(v engine.Difference) {
	is[engine.ObjectID](&v.Object)
	is[engine.Change](&v.Action)
	is[[]string](&v.Lines)
}

func _(v engine.Driver) {
	stringType(v)
}

func _(engine.Edit) {}

func _(v *engine.Engine) {
	function[func(*engine.Engine)]((*engine.Engine).Close)
	function[func(*engine.Engine, context.Context, *engine.Preview, bool) (*engine.Outcome, error)]((*engine.Engine).Commit)
	function[func(*engine.Engine, context.Context, engine.AppID, string, string) ([]engine.Difference, error)]((*engine.Engine).Compare)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID) ([]engine.Event, error)]((*engine.Engine).Events)
	function[func(*engine.Engine, engine.AppID, engine.ObjectID, string) []engine.Offer]((*engine.Engine).FieldOffers)
	function[func(*engine.Engine, context.Context, string) (engine.ObjectID, error)]((*engine.Engine).Find)
	function[func(*engine.Engine, context.Context, engine.AppID) ([]engine.HistoryEntry, error)]((*engine.Engine).History)
	function[func(*engine.Engine, engine.AppID, engine.ObjectID, string) []engine.Offer]((*engine.Engine).IgnoreOffers)
	function[func(*engine.Engine, string) (*engine.Login, error)]((*engine.Engine).Login)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID, engine.LogOptions, func(engine.LogLine)) error]((*engine.Engine).Logs)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID, bool) (string, error)]((*engine.Engine).Manifest)
	function[func(*engine.Engine) http.Handler]((*engine.Engine).Monitor)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID, string) (engine.Origin, error)]((*engine.Engine).Origin)
	function[func(*engine.Engine, context.Context, string, engine.ObjectID) (*engine.Ownership, error)]((*engine.Engine).Owners)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID) (*engine.Patchable, error)]((*engine.Engine).Patchable)
	function[func(*engine.Engine, context.Context, engine.Action) (*engine.Preview, error)]((*engine.Engine).Preview)
	function[func(*engine.Engine, engine.AppID)]((*engine.Engine).Refresh)
	function[func(*engine.Engine, context.Context, engine.AppID) ([]engine.RuleStatus, error)]((*engine.Engine).Rules)
	function[func(*engine.Engine, context.Context) (*engine.Snapshot, error)]((*engine.Engine).Settle)
	function[func(*engine.Engine) *engine.Snapshot]((*engine.Engine).Snapshot)
	function[func(*engine.Engine, context.Context)]((*engine.Engine).Start)
	function[func(*engine.Engine) (<-chan struct{}, func())]((*engine.Engine).Subscribe)
	function[func(*engine.Engine, context.Context, engine.AppID) (*engine.Timeline, error)]((*engine.Engine).Timeline)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID) (*engine.Node, error)]((*engine.Engine).Tree)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID, func([]engine.Event, error))]((*engine.Engine).WatchEvents)
	function[func(*engine.Engine, context.Context, engine.AppID, func(*engine.Timeline, error))]((*engine.Engine).WatchTimeline)
	function[func(*engine.Engine, context.Context, engine.AppID, engine.ObjectID, func(*engine.Node, error))]((*engine.Engine).WatchTree)
	function[func(*engine.Engine, string) http.Handler]((*engine.Engine).Webhook)
}

func _(v engine.Event) {
	comparableType(v)
	is[string](&v.UID)
	is[engine.ObjectID](&v.Object)
	is[time.Time](&v.Time)
	is[int](&v.Count)
	is[bool](&v.Warning)
	is[string](&v.Reason)
	is[string](&v.Message)
	is[string](&v.Source)
}

func _(v engine.Fate) {
	stringType(v)
}

func _(v engine.Field) {
	is[string](&v.Path)
	is[[]string](&v.Segments)
	is[any](&v.Live)
	is[any](&v.Desired)
	is[[]engine.Owner](&v.Owners)
	is[engine.Fate](&v.Fate)
	is[string](&v.Autoscaler)
	is[string](&v.Caveat)
}

func _(v engine.Fight) {
	comparableType(v)
	is[string](&v.Path)
	is[string](&v.Opponent)
	is[int](&v.Reverts)
	is[time.Time](&v.NextHeal)
}

func _(v engine.GrowVolume) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Claim)
	is[string](&v.Size)
	var _ engine.Action = v
}

func _(v engine.Health) {
	stringType(v)
}

func _(v engine.HistoryEntry) {
	comparableType(v)
	is[string](&v.Revision)
	is[string](&v.Author)
	is[string](&v.Message)
	is[string](&v.By)
	is[time.Time](&v.Time)
	is[string](&v.Result)
	is[string](&v.Detail)
}

func _(v engine.Hold) {
	comparableType(v)
	is[string](&v.By)
	is[string](&v.Reason)
	is[time.Time](&v.Since)
	is[time.Time](&v.Until)
	is[bool](&v.Overdue)
}

func _(v engine.Keep) {
	is[engine.AppID](&v.App)
	is[*engine.ObjectID](&v.Object)
	is[[]string](&v.Paths)
	is[string](&v.Branch)
	is[string](&v.Message)
	is[bool](&v.Push)
	var _ engine.Action = v
}

func _(v engine.LogLine) {
	comparableType(v)
	is[string](&v.Pod)
	is[string](&v.Container)
	is[time.Time](&v.Time)
	is[string](&v.Text)
	is[bool](&v.Notice)
}

func _(v engine.LogOptions) {
	comparableType(v)
	is[string](&v.Container)
	is[bool](&v.Follow)
	is[bool](&v.Previous)
	is[int](&v.Tail)
	is[bool](&v.Controller)
}

func _(v engine.Login) {
	is[*exec.Cmd](&v.Command)
	is[func() error](&v.Finish)
}

func _(v engine.Loop) {
	stringType(v)
}

func _(v engine.Method) {
	stringType(v)
}

func _(v engine.Mode) {
	intType(v)
}

func _(v engine.Moment) {
	comparableType(v)
	is[time.Time](&v.Time)
	stringType(v.Kind)
	is[string](&v.By)
	is[cluster.Key](&v.Object)
	is[string](&v.Text)
	function[func(engine.Moment) engine.Moment](engine.Moment.Trimmed)
}

func _(v engine.Node) {
	is[engine.ObjectID](&v.ID)
	is[string](&v.UID)
	is[map[string]string](&v.Labels)
	is[time.Time](&v.Created)
	is[engine.Health](&v.Health)
	is[string](&v.Reason)
	is[[]engine.Column](&v.Columns)
	is[[]engine.Container](&v.Containers)
	is[[]*engine.Node](&v.Children)
	is[*engine.Problem](&v.Problem)
	function[func(*engine.Node) []string]((*engine.Node).ContainerNames)
	function[func(*engine.Node) []*engine.Node]((*engine.Node).Pods)
	function[func(*engine.Node) int]((*engine.Node).Restarts)
	function[func(*engine.Node, func(*engine.Node, int))]((*engine.Node).Walk)
}

func _(v engine.ObjectID) {
	is[cluster.Key](&v)
}

func _(v engine.Offer) {
	comparableType(v)
	is[string](&v.Label)
	is[engine.Action](&v.Action)
}

func _(v engine.Operation) {
	is[string](&v.By)
	is[string](&v.Revision)
	is[time.Time](&v.Started)
	is[time.Time](&v.Finished)
	is[*engine.Problem](&v.Problem)
	is[[]engine.Step](&v.Steps)
}

func _(v engine.Options) {
	is[engine.Mode](&v.Mode)
	is[[]string](&v.Targets)
	is[engine.Bare](&v.Bare)
	is[*clientcmd.ClientConfigLoadingRules](&v.Rules)
	is[*clientcmd.ConfigOverrides](&v.Overrides)
	is[[]string](&v.Contexts)
	is[bool](&v.ReadOnly)
	is[[]string](&v.ReadOnlyContexts)
	is[bool](&v.Yes)
	is[bool](&v.AllowLocalSources)
	is[bool](&v.IncludeMutationWebhook)
	is[bool](&v.LocalDiff)
	is[string](&v.LocalSource)
	is[bool](&v.RepositorySecrets)
	is[time.Duration](&v.Interval)
	is[string](&v.CacheDir)
	is[*slog.Logger](&v.Logger)
}

func _(v engine.Origin) {
	is[sources.Origin](&v)
}

func _(v engine.OutOfMemory) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Object)
	is[string](&v.Container)
	is[string](&v.Memory)
	var _ engine.Action = v
}

func _(v engine.Outcome) {
	is[string](&v.Summary)
	is[*engine.Operation](&v.Operation)
	is[[]engine.Offer](&v.Next)
}

func _(v engine.OwnedField) {
	is[string](&v.Path)
	is[[]string](&v.Segments)
	is[any](&v.Value)
	is[[]engine.Owner](&v.Owners)
}

func _(v engine.Owner) {
	comparableType(v)
	is[string](&v.Manager)
	is[string](&v.Operation)
	is[string](&v.Subresource)
	is[time.Time](&v.Time)
}

func _(v engine.Ownership) {
	is[engine.ObjectID](&v.Object)
	is[[]engine.OwnedField](&v.Fields)
	is[[]engine.Owner](&v.Managers)
	is[[]engine.Reference](&v.References)
}

func _(v engine.Patch) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Object)
	is[string](&v.UID)
	is[engine.Edit](&v.Edit)
	is[bool](&v.StopSelfHeal)
	is[string](&v.Reason)
	is[time.Duration](&v.For)
	var _ engine.Action = v
}

func _(v engine.Patchable) {
	is[string](&v.UID)
	is[*int64](&v.Replicas)
	is[*engine.Scaler](&v.Scaler)
	is[bool](&v.Restartable)
	is[[]engine.PatchableContainer](&v.Containers)
	is[[]engine.PatchablePod](&v.Pods)
	is[[]engine.PatchableClaim](&v.Claims)
}

func _(v engine.PatchableClaim) {
	comparableType(v)
	is[engine.ObjectID](&v.ID)
	is[string](&v.Size)
}

func _(v engine.PatchableContainer) {
	is[string](&v.Name)
	is[string](&v.Image)
	is[map[string]string](&v.Requests)
	is[map[string]string](&v.Limits)
	is[string](&v.MoreMemory)
}

func _(v engine.PatchablePod) {
	comparableType(v)
	is[engine.ObjectID](&v.ID)
	is[string](&v.UID)
	is[string](&v.State)
}

func _(v engine.Pause) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[*engine.ObjectID](&v.Object)
	is[bool](&v.SelfHealOnly)
	is[string](&v.Reason)
	is[time.Duration](&v.For)
	var _ engine.Action = v
}

func _(v engine.Phase) {
	is[*engine.Problem](&v.Problem)
	is[bool](&v.Running)
	is[time.Duration](&v.Took)
	is[time.Time](&v.LastSuccess)
	is[[]bool](&v.Recent)
}

func _(v engine.Phases) {
	is[engine.Phase](&v.Read)
	is[engine.Phase](&v.Observe)
	is[engine.Phase](&v.Diff)
	is[engine.Phase](&v.Apply)
}

func _(v engine.Preview) {
	is[engine.Action](&v.Action)
	is[engine.AppID](&v.App)
	is[string](&v.Title)
	is[[]string](&v.Notes)
	is[[]string](&v.Warnings)
	is[[]*engine.Resource](&v.Resources)
	is[string](&v.Text)
	is[[]string](&v.Confirmations)
	is[*engine.Problem](&v.Failure)
	is[[]engine.Offer](&v.Offers)
	is[bool](&v.Nothing)
}

func _(v engine.Problem) {
	comparableType(v)
	stringType(v.Phase)
	stringType(v.Cause)
	is[string](&v.Object)
	is[string](&v.File)
	is[int](&v.Line)
	is[string](&v.Message)
	is[string](&v.Remedy)
	function[func(*engine.Problem, string, int) *engine.Problem]((*engine.Problem).At)
	function[func(*engine.Problem) string]((*engine.Problem).Error)
	var _ error = &v
}

func _(v engine.Reference) {
	comparableType(v)
	is[string](&v.APIVersion)
	is[string](&v.Kind)
	is[string](&v.Name)
	is[bool](&v.Controller)
}

func _(v engine.Refresh) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[bool](&v.Hard)
	var _ engine.Action = v
}

func _(v engine.Remove) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[bool](&v.Cascade)
	var _ engine.Action = v
}

func _(v engine.RemoveRule) {
	is[engine.AppID](&v.App)
	is[engine.Rule](&v.Rule)
	var _ engine.Action = v
}

func _(v engine.RenderedApp) {
	is[string](&v.Name)
	is[[][]byte](&v.Objects)
	is[[]string](&v.Warnings)
	is[[]string](&v.Skipped)
}

func _(v engine.ReplaceTemplates) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Object)
	var _ engine.Action = v
}

func _(v engine.Resource) {
	is[engine.ObjectID](&v.ID)
	is[string](&v.UID)
	is[string](&v.ResourceVersion)
	is[engine.SyncStatus](&v.Sync)
	is[engine.Change](&v.Action)
	is[engine.Method](&v.Method)
	is[bool](&v.OwnershipOnly)
	is[engine.Health](&v.Health)
	is[string](&v.HealthReason)
	is[*engine.Problem](&v.Problem)
	is[[]engine.Field](&v.Fields)
	is[string](&v.Note)
	is[*engine.Fight](&v.Fight)
	is[*engine.Hold](&v.Pause)
	is[string](&v.File)
	is[int](&v.Line)
	is[int](&v.Wave)
	is[[]string](&v.Warnings)
}

func _(v engine.Restart) {
	comparableType(v)
	is[time.Time](&v.At)
	var _ engine.Edit = v
}

func _(v engine.Resume) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[*engine.ObjectID](&v.Object)
	is[bool](&v.SelfHealOnly)
	var _ engine.Action = v
}

func _(v engine.Rewrite) {
	comparableType(v)
	is[string](&v.Before)
	is[string](&v.After)
	var _ engine.Edit = v
}

func _(v engine.Rollback) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[string](&v.Revision)
	var _ engine.Action = v
}

func _(v engine.Rule) {
	is[string](&v.Group)
	is[string](&v.Kind)
	is[string](&v.Name)
	is[string](&v.Namespace)
	is[[]string](&v.Pointers)
	is[[]string](&v.JQ)
	is[[]string](&v.Managers)
	function[func(engine.Rule, engine.Rule) bool](engine.Rule.Equal)
	function[func(engine.Rule) string](engine.Rule.Summary)
	function[func(engine.Rule) string](engine.Rule.YAML)
}

func _(v engine.RuleSource) {
	stringType(v)
}

func _(v engine.RuleStatus) {
	is[engine.Rule](&v.Rule)
	is[engine.RuleSource](&v.Source)
	is[string](&v.Summary)
	is[string](&v.YAML)
	is[[]string](&v.Matches)
	is[string](&v.Hint)
}

func _(v engine.Scale) {
	comparableType(v)
	is[int64](&v.Replicas)
	var _ engine.Edit = v
}

func _(v engine.Scaler) {
	comparableType(v)
	is[engine.ObjectID](&v.ID)
	is[int64](&v.Min)
	is[int64](&v.Max)
}

func _(v engine.SetImage) {
	comparableType(v)
	is[string](&v.Container)
	is[string](&v.Image)
	var _ engine.Edit = v
}

func _(v engine.SetResources) {
	is[string](&v.Container)
	is[map[string]string](&v.Requests)
	is[map[string]string](&v.Limits)
	var _ engine.Edit = v
}

func _(v engine.Settle) {
	comparableType(v)
	is[engine.AppID](&v.App)
	is[engine.ObjectID](&v.Object)
	is[string](&v.Path)
	is[engine.Way](&v.Way)
	var _ engine.Action = v
}

func _(v engine.Snapshot) {
	is[[]*engine.App](&v.Apps)
	is[[]engine.Cluster](&v.Clusters)
	is[bool](&v.Loading)
	is[[]*engine.Problem](&v.Problems)
	function[func(*engine.Snapshot, engine.AppID) *engine.App]((*engine.Snapshot).App)
}

func _(v engine.Step) {
	comparableType(v)
	is[engine.ObjectID](&v.Object)
	is[string](&v.Stage)
	is[int](&v.Wave)
	is[bool](&v.Hook)
	is[engine.Change](&v.Action)
	is[engine.StepState](&v.State)
	is[string](&v.Message)
	is[*engine.Problem](&v.Problem)
}

func _(v engine.StepState) {
	stringType(v)
}

func _(v engine.Sync) {
	is[engine.AppID](&v.App)
	is[[]engine.ObjectID](&v.Objects)
	is[bool](&v.Prune)
	is[bool](&v.ForceConflicts)
	is[bool](&v.Wait)
	is[time.Duration](&v.Timeout)
	var _ engine.Action = v
}

func _(v engine.SyncStatus) {
	stringType(v)
}

func _(v engine.Timeline) {
	is[engine.AppID](&v.App)
	is[[]engine.Moment](&v.Moments)
	is[*engine.Problem](&v.Problem)
	function[func(*engine.Timeline) string]((*engine.Timeline).Markdown)
}

func _(v engine.Way) {
	stringType(v)
}
