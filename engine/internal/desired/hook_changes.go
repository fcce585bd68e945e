package desired

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/record"
)

const (
	// varies stands for the digest of a hook that may differ although the source does not.
	varies = "varies"
	// secretRounds makes it slow to try passwords against the digest of a hook that is a Secret.
	secretRounds = 100_000
)

// digestHooks notes the hooks that an upgrade runs. A change to any other hook is no reason for a sync.
func (d *State) digestHooks(app api.AppID) {
	d.HookDigests = map[string]string{}
	for _, m := range d.Hooks {
		if !m.Hook.RunsOn(Upgrade) {
			continue
		}
		name, content := m.DisplayKey().String(), m.Public()
		if m.Unstable || m.Variation.LookedUp || d.HookDigests[name] == varies {
			d.HookDigests[name] = varies
			continue
		}
		if m.Key.Is("", "Secret") {
			// Anyone who reads ConfigMaps can see the record. This fails only for a key length that is out of range.
			content, _ = pbkdf2.Key(sha256.New, string(content), []byte(api.TrackingID(app)+name), secretRounds, sha256.Size)
		}
		// Several hooks may have one name.
		d.HookDigests[name] = digest.Short([]byte(d.HookDigests[name]), content)
	}
}

// ChangedHooks lists the hooks that are new or different since the last sync that succeeded, one for each name.
// It lists none if the record does not say which hooks that sync had, or if d is nil.
func (d *State) ChangedHooks(r *record.Record) (changed []*Manifest) {
	if d == nil || r.Hooks == nil {
		return nil
	}
	var names []string
	for _, m := range d.Hooks {
		name := m.DisplayKey().String()
		now, before := d.HookDigests[name], r.Hooks[name]
		// A hook that no longer varies may only have lost an object that it looked up.
		byCluster := before == varies && d.Lookups != nil && len(d.Lookups.Objects) > 0
		if m.Hook.RunsOn(Upgrade) && now != before && now != varies && !byCluster && !slices.Contains(names, name) {
			changed, names = append(changed, m), append(names, name)
		}
	}
	return changed
}

// HooksUnrecorded reports whether an app was last synced by a release that kept no digests of hooks.
// Its present hooks must then be recorded without being run.
func (d *State) HooksUnrecorded(r *record.Record) bool {
	return d != nil && d.HookDigests != nil && r.Hooks == nil && r.LastApplied != ""
}
