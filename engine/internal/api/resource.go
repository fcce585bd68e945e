package api

import "time"

// Change is what a sync would do to an object.
type Change string

// The changes.
const (
	None          Change = "none"
	Create        Change = "create"
	Update        Change = "update"
	Prune         Change = "prune"
	ChangeUnknown Change = "unknown"
)

// Method says how a diff was made.
type Method string

// The methods.
const (
	Server Method = "server"
	Local  Method = "local"
)

// Resource is the result of comparing one object with its source.
type Resource struct {
	ID ObjectID
	// UID is empty for an object that does not exist. ResourceVersion moves with each live change.
	UID, ResourceVersion string
	Sync                 SyncStatus
	Action               Change
	Method               Method
	// OwnershipOnly marks an object that matches the source, but that a sync
	// would write in order to own its fields. Its Action is None.
	OwnershipOnly bool
	Health        Health
	HealthReason  string
	Problem       *Problem
	// Fields are the differing ones, of an object that exists.
	Fields []Field
	// Unknown has the paths of the values that could not be compared, such as sealed ones.
	Unknown []string
	// Note is one sentence on what is special here, such as why it will not be pruned.
	Note string
	// Caveat says what happens to a missing object, where Action alone would mislead.
	Caveat string
	// Deletion describes an object that has been deleted and is not gone yet, with the finalizers that keep it. Otherwise it is empty.
	Deletion string
	// Warnings are those of the server's last answer to a dry run or an apply of the object.
	Warnings []string
	Fight    *Fight
	Pause    *Hold
	File     string
	Line     int
	Wave     int
}

// Fate says what will happen to a differing field.
type Fate string

// The fates.
const (
	FateChange   Fate = "change"
	FateRevert   Fate = "revert"
	FateConflict Fate = "conflict"
	FateStay     Fate = "stay"
	FateIgnored  Fate = "ignored"
	// FateUnknown is that of a field which someone has set by hand, where there is nothing to compare it with.
	FateUnknown Fate = "unknown"
)

// Field is one difference.
type Field struct {
	// Path is spelt as the API server spells it in conflicts.
	Path string
	// Segments are Path in pieces, such as "spec", `containers[name="web"]`, "image".
	Segments []string
	// Live and Desired are unstructured values, nil where absent, and masked in a Secret.
	Live, Desired any
	Owners        []Owner
	Fate          Fate
	// Autoscaler names the HorizontalPodAutoscaler that scales this field.
	Autoscaler string
	// Caveat says what Argo CD or Flux does to the field, or why it stays, where Fate alone would mislead.
	Caveat string
}

// Owner is one manager's claim on a field.
type Owner struct {
	Manager     string
	Operation   string
	Subresource string
	Time        time.Time // zero when the server recorded none
	Writer      Writer
}

// Fight is a field that is changed back as often as it is healed.
type Fight struct {
	Path     string
	Opponent string
	Reverts  int
	// NextHeal is when self-heal will try again.
	NextHeal time.Time
	// Message and Remedy are set for a fight between an autoscaler and Argo CD or Flux, in place of NextHeal. They say what happens, and the way out.
	Message, Remedy string
}
