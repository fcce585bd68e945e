package engine

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/crash"
)

const (
	// The loop may announce eventBurst moments of one app at once, and then one each eventGap.
	eventBurst = 10
	eventGap   = 30 * time.Second
	// waitingEvents bounds those that a slow server has not taken yet.
	waitingEvents = 256
	// saveJournalAfter is well within the hour for which a cluster keeps Events.
	saveJournalAfter = 10 * time.Minute
	eventTimeout     = 10 * time.Second
	// oneOutage is how long objects that fail for one cause count as a single failure.
	oneOutage = time.Minute
)

// journal holds the moments that this process has seen and the record lacks. They reach
// the record with its next write, which costs no request. Its lock is taken last of all.
type journal struct {
	mu sync.Mutex
	// stored is the record's own slice, and no copy.
	stored, unsaved []record.Moment
	// failed says when each kind of failure last began to hit the app's objects.
	failed map[failureKind]time.Time
	// owed is set while the record lacks a moment that deserves a write of its own.
	owed  *time.Timer
	limit flowcontrol.PassiveRateLimiter
}

func (j *journal) add(moment record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unsaved = record.Bounded(j.unsaved, moment)
}

func (j *journal) moments() (stored, unsaved []record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stored, j.unsaved
}

// follow takes the journal of a new version of the record, which is nil if that is gone or unusable.
func (j *journal) follow(r *record.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r == nil {
		j.stored, j.unsaved = nil, record.Bounded(j.stored, j.unsaved...)
		return
	}
	j.stored = r.Journal
	j.drop(r.Journal)
}

// saved drops what a write carried, even if the record had no room left for it.
func (j *journal) saved(moments []record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.drop(moments)
}

func (j *journal) drop(moments []record.Moment) {
	if j.unsaved = record.Without(j.unsaved, moments); len(j.unsaved) == 0 && j.owed != nil {
		j.owed.Stop()
		j.owed = nil
	}
}

// followsAnother reports whether a failure of this kind has just hit another object, and notes that one has now.
func (j *journal) followsAnother(kind failureKind) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.failed[kind]) < oneOutage {
		return true
	}
	if j.failed == nil {
		j.failed = map[failureKind]time.Time{}
	}
	j.failed[kind] = time.Now()
	return false
}

func (j *journal) owe(save func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.owed == nil && len(j.unsaved) > 0 {
		j.owed = time.AfterFunc(saveJournalAfter, save)
	}
}

// settleDebt reports whether a write was owed, and leaves that to the caller.
func (j *journal) settleDebt() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	owed := j.owed
	if j.owed = nil; owed != nil {
		owed.Stop()
	}
	return owed != nil
}

func (j *journal) mayAnnounce() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.limit == nil {
		j.limit = flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/eventGap.Seconds()), eventBurst)
	}
	return j.limit.TryAccept()
}

// saveJournal writes what is owed, but makes no record for it.
func (a *app) saveJournal(ctx context.Context) {
	if !a.journal.settleDebt() {
		return
	}
	_ = a.editRecord(ctx, func(_ *record.Record, exists bool) error {
		if !exists {
			return errUnchanged
		}
		return nil
	})
}

// announcer writes Events in the background, one at a time.
type announcer struct {
	mu      sync.Mutex
	waiting []func()
	// idle is closed once nothing is waiting; nil before the first Event.
	idle    chan struct{}
	writing bool
}

func (n *announcer) add(write func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.waiting) < waitingEvents {
		n.waiting = append(n.waiting, write)
	}
	if !n.writing {
		n.writing, n.idle = true, make(chan struct{})
		go n.drain()
	}
}

func (n *announcer) drain() {
	defer crash.Guard()
	for {
		n.mu.Lock()
		if len(n.waiting) == 0 {
			n.writing = false
			close(n.idle)
			n.mu.Unlock()
			return
		}
		write := n.waiting[0]
		n.waiting = n.waiting[1:]
		n.mu.Unlock()
		write()
	}
}

// flush waits, no longer than patience, until every Event has been written.
func (n *announcer) flush(patience time.Duration) {
	n.mu.Lock()
	idle := n.idle
	n.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience):
		}
	}
}

// flushJournals is the last thing that an engine writes about its apps.
func (e *Engine) flushJournals() {
	e.announcer.flush(closeTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var saves errgroup.Group
	saves.SetLimit(objectsAtOnce)
	for _, a := range e.allApps() {
		saves.Go(func() error {
			a.saveJournal(ctx)
			return nil
		})
	}
	_ = saves.Wait()
}

// announce notes what the loop did or met. Only the app's holder tells the
// cluster, so that looking writes nothing. The caller may hold mu.
func (a *app) announce(moment record.Moment, warning bool) {
	moment = moment.Trimmed()
	a.journal.add(moment)
	if a.engine.options.Mode == Once {
		return
	}
	a.engine.announcer.add(func() {
		if !a.site.isOwn(a.currentBasis().record.Holder) {
			return
		}
		if a.journal.owe(func() { a.saveJournal(a.engine.ctx) }); a.journal.mayAnnounce() {
			a.writeEvent(moment, warning)
		}
	})
}

func (a *app) writeEvent(moment record.Moment, warning bool) {
	// An Event that is under way when the engine closes is still wanted.
	ctx, cancel := context.WithTimeout(cluster.Urgent(context.Background()), eventTimeout)
	defer cancel()
	event := eventOf(a.recordKey(), moment, warning)
	if _, err := a.site.client.Create(ctx, eventType, a.id.Namespace, event, cluster.WriteOptions{Manager: manager}); err != nil && a.engine.ctx.Err() == nil {
		a.log.Debug("an Event was not written", "error", err)
	}
}

// momentAnnotation holds, on an Event of ours, the moment as the record stores it.
const momentAnnotation = "reconsole.dev/moment.v1"

func eventOf(about ObjectID, moment record.Moment, warning bool) *corev1.Event {
	encoded, _ := json.Marshal(moment) // strings and a time always encode
	message := moment.Text
	if moment.Object.Name != "" && !strings.Contains(message, moment.Object.Name) {
		message = moment.Object.String() + ": " + message
	}
	if moment.By != "" {
		message += " (by " + moment.By + ")"
	}
	kind, severity := string(moment.Kind), corev1.EventTypeNormal
	if warning {
		severity = corev1.EventTypeWarning
	}
	return &corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:     metav1.ObjectMeta{GenerateName: manager + "-", Annotations: map[string]string{momentAnnotation: string(encoded)}},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Type:           severity,
		Reason:         strings.ToUpper(kind[:1]) + kind[1:], Message: message, Source: corev1.EventSource{Component: manager},
		FirstTimestamp: metav1.NewTime(moment.Time), LastTimestamp: metav1.NewTime(moment.Time), Count: 1,
	}
}
