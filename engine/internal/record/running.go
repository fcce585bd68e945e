package record

import "time"

// CutShort is the history's detail for a sync whose process ended before it did.
const CutShort = "it was cut short, so some of its objects may have been written and others not"

// Running is a sync that has begun. It is stored before the first object is written, so that it outlives its process.
type Running struct {
	Revision string    `json:"revision"`
	By       string    `json:"by"`
	Since    time.Time `json:"since"`
	// Partial marks a sync of chosen objects, which is no entry of the history.
	Partial bool `json:"partial,omitempty"`
}

// Cancel is a person's word that the loop must not sync a revision.
type Cancel struct {
	Revision string    `json:"revision"`
	By       string    `json:"by"`
	Time     time.Time `json:"time"`
}

// CloseAbandoned records that the running sync, if there is one, will never end. The caller must know that its process has stopped.
func (r *Record) CloseAbandoned() {
	switch lost := r.Running; {
	case lost == nil:
	case lost.Partial:
		r.Journal = Bounded(r.Journal, Moment{Time: lost.Since, Kind: Action, By: lost.By, Text: "Sync of chosen objects; failed: " + CutShort})
	default:
		r.Remember(Entry{Revision: lost.Revision, By: lost.By, Time: lost.Since, Result: "Failed", Detail: CutShort})
	}
	r.Running = nil
}
