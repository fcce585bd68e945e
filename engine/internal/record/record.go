// Package record defines what the cluster remembers of an app: one ConfigMap that teammates and later runs share.
//
// It only encodes and decodes that, and must not do I/O. A record must never contain a credential or a Secret's value.
// Records of released versions must stay readable.
package record

import (
	"maps"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

const (
	maxHistory = 20
	maxDetail  = 600
)

// Record is one app's stored state.
type Record struct {
	Definition *definition.App `json:"definition,omitempty"`
	// Parent is the namespace/name of the app that renders the definition.
	Parent string `json:"parent,omitempty"`
	// Holder is the process that may write the app.
	Holder *Holder `json:"holder,omitempty"`
	// Borrower asks the holder to hand the app over for one operation.
	Borrower *Holder `json:"borrower,omitempty"`

	Pause        *Hold         `json:"pause,omitempty"`
	SelfHealOff  *Hold         `json:"selfHealOff,omitempty"`
	ObjectPauses []ObjectHold  `json:"objectPauses,omitempty"`
	Rules        []ignore.Rule `json:"ignoreDifferences,omitempty"`
	// Serial goes up with each change that the holder must obey, such as a pause. The holder sets Acknowledged to the
	// last Serial that it obeys.
	Serial       int `json:"serial,omitempty"`
	Acknowledged int `json:"acknowledged,omitempty"`
	// Cancelled is the Serial at which a running sync was told to stop.
	Cancelled int `json:"cancelled,omitempty"`
	// LastCancel keeps the loop from starting a cancelled sync again. The next sync to begin clears it.
	LastCancel *Cancel `json:"lastCancel,omitempty"`
	// Running is the sync that has begun, and whose end has not been recorded.
	Running *Running `json:"running,omitempty"`
	// NeedsSync stops automatic writes until a person syncs.
	NeedsSync bool     `json:"needsSync,omitempty"`
	Request   *Request `json:"request,omitempty"`
	// YieldUntil stops automatic writes until that time, because a person's sync is about to begin.
	YieldUntil time.Time `json:"yieldUntil,omitzero"`

	LastAttempted string `json:"lastAttemptedRevision,omitempty"`
	LastApplied   string `json:"lastAppliedRevision,omitempty"`
	// Unfinished marks a sync with hooks that has begun and not succeeded.
	Unfinished bool `json:"unfinished,omitempty"`
	// Installing marks a first sync that has not succeeded yet, whose retry runs Helm's install hooks again.
	Installing bool      `json:"installing,omitempty"`
	Rollback   *Rollback `json:"rollback,omitempty"`
	// Answers has a digest of each answer that the cluster gave to a render which had every object that is not retired.
	// It is replaced, and never changed.
	Answers map[string]string `json:"answers,omitempty"`
	// Hooks has a digest of each hook as of the last sync that succeeded. It is nil, and not empty, if that sync kept none.
	// It is only ever replaced as a whole.
	Hooks map[string]string `json:"hooks,omitzero"`
	// Tools names the tool of each local folder that Kustomize or Helm built for the last sync. It is only ever replaced as a whole.
	Tools map[string]string `json:"tools,omitempty"`
	// History is oldest first.
	History []Entry `json:"history,omitempty"`
	// Journal has the rest of the timeline, oldest first.
	Journal []Moment `json:"journal,omitempty"`

	// Inventory has every object that was or is about to be applied.
	Inventory map[cluster.Key]Item `json:"-"`
}

// Item is one object of the inventory.
type Item struct {
	// Digest is that of the manifest that was applied; empty until one was. A Secret's covers only its keys, and any ciphertext.
	Digest string
	// Retired marks an object that the source no longer renders, which another app may take over.
	Retired bool
	// Doubted marks a retired object that the render lost while the cluster's answers changed. No commit may have removed it.
	Doubted bool
}

// Holder names a process by its Lease.
type Holder struct {
	Namespace string `json:"namespace"`
	Lease     string `json:"lease"`
	// Who describes it for people.
	Who string `json:"who,omitempty"`
}

// Hold is a pause, or self-heal switched off.
type Hold struct {
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"`
}

// Expired reports whether the hold's time is up.
func (h *Hold) Expired(now time.Time) bool {
	return h != nil && !h.Until.IsZero() && !now.Before(h.Until)
}

// ObjectHold pauses one object.
type ObjectHold struct {
	Object cluster.Key `json:"object"`
	Hold
}

// Request asks the holder for an ordinary sync.
type Request struct {
	ID      string        `json:"id"`
	By      string        `json:"by"`
	Objects []cluster.Key `json:"objects,omitempty"`
	// Timeout is in seconds; zero means the holder's default.
	Timeout int `json:"timeout,omitempty"`
	// PlanHash is the digest of what the requester previewed.
	PlanHash string `json:"effect,omitempty"`
	Done     bool   `json:"done,omitempty"`
	Failure  string `json:"failure,omitempty"`
	Cause    string `json:"cause,omitempty"`
}

// Rollback keeps an app at the revision To for as long as its source is at From.
type Rollback struct {
	From string `json:"from"`
	To   string `json:"to"`
	By   string `json:"by"`
}

// Entry is one sync of a revision.
type Entry struct {
	Revision string    `json:"revision"`
	Author   string    `json:"author,omitempty"`
	Message  string    `json:"message,omitempty"`
	By       string    `json:"by"`
	Time     time.Time `json:"time"`
	Result   string    `json:"result"`
	Detail   string    `json:"detail,omitempty"`
	// Repeated says that the same objects have been applied again since Time. Revision is then that of the last time.
	Repeated bool `json:"-"`
}

// Retrying is the Result of a sync that has failed, and that its controller is still trying.
const Retrying = "Retrying"

// Failed reports whether the sync has failed, for good or so far.
func (e Entry) Failed() bool { return e.Result == "Failed" || e.Result == Retrying }

// Clone returns a copy that may be changed. Values behind pointers are still shared. A nil record gives an empty one.
func (r *Record) Clone() *Record {
	if r == nil {
		return &Record{Inventory: map[cluster.Key]Item{}}
	}
	clone := *r
	clone.ObjectPauses, clone.Rules = slices.Clone(r.ObjectPauses), slices.Clone(r.Rules)
	clone.History, clone.Inventory = slices.Clone(r.History), maps.Clone(r.Inventory)
	return &clone
}

// ObjectPause returns the hold on one object, or nil.
func (r *Record) ObjectPause(key cluster.Key) *Hold {
	for i := range r.ObjectPauses {
		if r.ObjectPauses[i].Object == key {
			return &r.ObjectPauses[i].Hold
		}
	}
	return nil
}

// Remember adds to the history. A failure that repeats for the same person replaces its last entry.
func (r *Record) Remember(entry Entry) {
	if detail := []rune(entry.Detail); len(detail) > maxDetail {
		entry.Detail = string(detail[:maxDetail]) + "…"
	}
	if last := len(r.History) - 1; last >= 0 && entry.Detail != "" && r.History[last].Detail != "" && r.History[last].Revision == entry.Revision && r.History[last].By == entry.By {
		r.History = r.History[:last]
	}
	r.History = append(r.History, entry)
	r.History = r.History[max(0, len(r.History)-maxHistory):]
}
