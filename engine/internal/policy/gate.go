package policy

import (
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// Gate is what decides whether this process may write an app without being asked.
type Gate struct {
	// AutoSync says that the app is a target with an automated policy, and that this process runs the loop and may write.
	AutoSync bool
	// FirstSyncAllowed says that an app which was never synced needs no confirmation; see the function of that name.
	FirstSyncAllowed bool
	// RemoteSign is what says that the cluster is not local, if that is why it needs one.
	RemoteSign string
	// RecordLost says that a record which this process has seen has been deleted.
	RecordLost bool
	// SourceBehind says that the source is down, and that its cached revision may be older than the one last synced.
	SourceBehind bool
	// DefinitionBehind says that another process has synced another definition, which may be the newer one.
	DefinitionBehind bool
	// LostTool says which local folder has lost its kustomization or its Chart.yaml since the last sync, or is "".
	LostTool string
	// Sealed says that the source has values which this process has not decrypted.
	Sealed bool
}

// FirstSyncAllowed reports whether a process may create an app's objects without a person confirming the first sync.
func FirstSyncAllowed(options api.Options, local bool) bool {
	return options.Mode == api.Headless || (options.Bare.Auto && (options.Yes || local))
}

// Waiting says why automatic writes wait for a person or for the source. It gives "" if they do not, or if the app has none.
func (g Gate) Waiting(r *record.Record) string {
	switch {
	case !g.AutoSync:
		return ""
	case g.Sealed:
		return "its source is encrypted with SOPS, so this process neither syncs nor heals it; start it with --sops"
	case g.RecordLost || r.NeedsSync:
		return "its record was deleted, and any pause or ignore rule with it; a sync by hand resumes it"
	case r.LastAttempted == "" && g.RemoteSign != "":
		return "nothing is written until you confirm a first sync, since the cluster may not be local: " + g.RemoteSign
	case r.LastAttempted == "" && !g.FirstSyncAllowed:
		return "nothing is written until you confirm a first sync"
	case g.LostTool != "":
		return g.LostTool + "; nothing is written until the file is back or you sync by hand"
	case g.SourceBehind:
		return "the source is down, and the cached revision is not the one last applied"
	case g.DefinitionBehind:
		return "another process has synced another definition of it, so its parent or generator must be read again"
	}
	return ""
}

// Open reports whether automatic writes are allowed, pauses aside.
func (g Gate) Open(r *record.Record) bool { return g.AutoSync && g.Waiting(r) == "" }

// Holds reports whether this process stays the app's holder between syncs. It leaves a sealed app to one that can decrypt it.
func (g Gate) Holds() bool { return g.AutoSync && !g.Sealed }
