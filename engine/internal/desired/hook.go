package desired

import (
	"slices"
	"strings"
)

// The stages of a sync, in Argo CD's words.
const (
	PreSync  = "PreSync"
	Sync     = "Sync"
	PostSync = "PostSync"
	SyncFail = "SyncFail"
)

// Stages are in the order in which they run.
var Stages = []string{PreSync, Sync, PostSync, SyncFail}

// Occasion is what Helm would call a sync. It decides which of Helm's hooks run.
type Occasion string

// The occasions.
const (
	Install  Occasion = "install"
	Upgrade  Occasion = "upgrade"
	Rollback Occasion = "rollback"
)

// helmEvents are the Helm hooks that run, and the stage of each.
var helmEvents = map[string]string{
	"pre-install": PreSync, "pre-upgrade": PreSync, "pre-rollback": PreSync,
	"post-install": PostSync, "post-upgrade": PostSync, "post-rollback": PostSync,
}

// Hook says when an object is made and deleted.
type Hook struct {
	// Events are spelt as in Argo CD's or Helm's annotation.
	Events []string
	// OfHelm says that they are from Helm's annotation.
	OfHelm                                         bool
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
}

// RunsIn reports whether the hook runs in one stage of a sync.
func (h *Hook) RunsIn(stage string, occasion Occasion) bool {
	return slices.ContainsFunc(h.Events, func(event string) bool {
		return event == stage || (helmEvents[event] == stage && strings.HasSuffix(event, "-"+string(occasion)))
	})
}

// RunsOn reports whether the hook runs in a sync that succeeds.
func (h *Hook) RunsOn(occasion Occasion) bool {
	return h.RunsIn(PreSync, occasion) || h.RunsIn(Sync, occasion) || h.RunsIn(PostSync, occasion)
}

func supported(event string) bool { return slices.Contains(Stages, event) || helmEvents[event] != "" }
