package timeline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// The loop may write EventBurst Events for one app at once, and after that one each EventGap.
	EventBurst = 10
	EventGap   = 30 * time.Second
	// OneOutage is for how long objects that fail for the same cause count as a single failure.
	OneOutage = time.Minute
	// remindAfter is when a failure that lasts is entered again.
	remindAfter  = time.Hour
	eventTimeout = 10 * time.Second
	// ActionPatience lets an action's Event arrive before its caller goes on, unless the server is slow.
	ActionPatience = 2 * time.Second
)

// Storage is the record in which a journal is kept.
type Storage interface {
	// Held reports whether this process is the app's holder.
	Held() bool
	// SaveJournal writes the unsaved entries, but makes no record for them.
	SaveJournal(context.Context)
}

// Recorder keeps one app's timeline. Its methods may be called with the app's lock held, except Action and Save.
type Recorder struct {
	Journal Journal
	// Storage is nil for an app that has no record. It must be set before the recorder is used.
	Storage Storage

	// ctx is the engine's.
	ctx    context.Context
	app    api.AppID
	client *cluster.Client
	queue  *EventQueue
	log    *slog.Logger
	// quiet is set in a one-off command, which writes Events only for a person's actions.
	quiet bool
	limit flowcontrol.PassiveRateLimiter

	mu sync.Mutex
	// outages says when each kind of failure last began to hit the app's objects.
	outages map[outage]time.Time
}

type outage struct {
	phase fault.Phase
	cause fault.Cause
}

// NewRecorder makes the recorder of an app.
func NewRecorder(ctx context.Context, app api.AppID, mode api.Mode, client *cluster.Client, queue *EventQueue, log *slog.Logger) *Recorder {
	return &Recorder{
		ctx: ctx, app: app, client: client, queue: queue, log: log, quiet: mode == api.Once, outages: map[outage]time.Time{},
		limit: flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/EventGap.Seconds()), EventBurst),
	}
}

// Add notes what the loop has done or met. Only the app's holder writes Events, so that looking at an app writes nothing.
func (r *Recorder) Add(entries ...Entry) {
	for _, entry := range entries {
		moment := entry.Trimmed()
		r.Journal.Add(moment)
		if entry.Event == "" || r.quiet || r.Storage == nil {
			continue
		}
		r.queue.add(func() {
			if !r.Storage.Held() {
				return
			}
			if r.saveLater(); r.limit.TryAccept() {
				r.writeEvent(moment, entry.Event)
			}
		})
	}
}

// Failure notes a problem. It skips the retries of a failure that lasts. It also skips the further objects that
// one outage hits, since they would push everything else off the timeline, and reports when it has done that.
func (r *Recorder) Failure(problem *fault.Error) (sameOutage bool) {
	if problem.Object != "" && r.continuesOutage(outage{problem.Phase, problem.Cause}) {
		return true
	}
	moment := record.Moment{Time: time.Now(), Kind: record.Failure, Text: fmt.Sprintf("%s failed (%s): %s", problem.Phase, problem.Cause, problem.Error())}.Trimmed()
	if slices.Contains([]fault.Cause{fault.Credentials, fault.Unreachable, fault.RBAC, fault.Network}, problem.Cause) {
		// Teammates read the timeline too, and their own access may be fine.
		moment.By = clustercache.LocalUser()
	}
	if !slices.ContainsFunc(slices.Concat(r.Journal.Entries()), func(m record.Moment) bool { return m.Text == moment.Text && time.Since(m.Time) < remindAfter }) {
		r.Add(Entry{moment, corev1.EventTypeWarning})
	}
	return false
}

func (r *Recorder) continuesOutage(kind outage) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.outages[kind]) < OneOutage {
		return true
	}
	r.outages[kind] = time.Now()
	return false
}

// Action notes what a person has done, and waits a moment for its Event to be written.
func (r *Recorder) Action(entry Entry) {
	moment := entry.Trimmed()
	// A sync is in the record's history already.
	if moment.Kind != record.Sync || r.client.ReadOnly() {
		r.Journal.Add(moment)
	}
	if r.client.ReadOnly() {
		return
	}
	if moment.Kind != record.Sync {
		r.saveLater()
	}
	r.queue.add(func() { r.writeEvent(moment, entry.Event) })
	r.queue.Flush(ActionPatience)
}

func (r *Recorder) saveLater() {
	if r.Storage != nil {
		r.Journal.saveLater(func() { r.Save(r.ctx) })
	}
}

// Save writes the record now, if it lacks an entry that deserves a write of its own.
func (r *Recorder) Save(ctx context.Context) {
	if r.Journal.takePendingSave() {
		r.Storage.SaveJournal(ctx)
	}
}

func (r *Recorder) writeEvent(moment record.Moment, eventType string) {
	// An Event that is under way when the engine closes is still wanted.
	ctx, cancel := context.WithTimeout(cluster.Urgent(context.Background()), eventTimeout)
	defer cancel()
	event := eventOf(api.RecordKey(r.app), moment, eventType)
	if _, err := r.client.Create(ctx, kinds.Event, r.app.Namespace, event, cluster.WriteOptions{Manager: api.FieldManager}); err != nil && r.ctx.Err() == nil {
		r.log.Debug("an Event was not written", "error", err)
	}
}
