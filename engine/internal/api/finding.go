package api

import "time"

// Reason names the kind of a finding. Scripts match on these values. A failing phase has its Problem's cause as its reason.
type Reason string

// The reasons.
const (
	ReasonNoEndpoints      Reason = "no-endpoints"
	ReasonRouteRejected    Reason = "route-rejected"
	ReasonCrashLoop        Reason = "crash-loop"
	ReasonOutOfMemory      Reason = "out-of-memory"
	ReasonImagePull        Reason = "image-pull"
	ReasonUnschedulable    Reason = "unschedulable"
	ReasonMissingReference Reason = "missing-reference"
	ReasonNode             Reason = "node"
	ReasonRolloutStalled   Reason = "rollout-stalled"
	ReasonHookFailed       Reason = "hook-failed"
	ReasonFinalizer        Reason = "finalizer"
	ReasonDependency       Reason = "dependency"
	ReasonSource           Reason = "source"
)

// Harm says how much a finding hurts. A greater value is worse.
type Harm int

// The degrees of harm.
const (
	// HarmBlocked means that all that ran still runs, but changes do not arrive.
	HarmBlocked Harm = iota + 1
	// HarmReduced means that a workload has fewer working Pods than it asks for.
	HarmReduced
	// HarmDown means that a workload has no working Pod, or that traffic reaches none.
	HarmDown
)

// Finding is one root cause, with all the apps that suffer from it.
type Finding struct {
	Reason Reason
	Harm   Harm
	// Object is the one at fault, and Context has it. It is zero where an app fails as a whole.
	Object  ObjectID
	Context string
	// Apps start with the one that has Object, if one does.
	Apps []AppID
	// Message says what is wrong, in one sentence.
	Message string
	// Since is zero if nothing says when the fault began.
	Since time.Time
	// Path leads from where the fault is felt, such as an Ingress, to Object.
	Path []ObjectID
	// Related are further objects that take part, such as the workload whose labels a selector misses.
	Related []ObjectID
	// Evidence are the facts that the finding rests on, such as a selector or a log's last lines, a line each.
	Evidence []string
	// Remedy is the next step in words, and Offers are the actions that take it.
	Remedy string
	Offers []Offer
	// Suspects are the changes on its path just before it began, the likeliest first.
	Suspects []ChangeEntry
}

// Findings is what is broken.
type Findings struct {
	// Findings have the most harmful first.
	Findings []Finding
	// Unchecked says what could not be read. No findings means "nothing is broken" only if this is empty too.
	Unchecked []*Problem
}
