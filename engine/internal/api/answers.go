package api

import (
	"os/exec"
	"strconv"
	"time"

	"github.com/reconsole/reconsole/sources"
)

// Ownership says who owns each field of an object.
type Ownership struct {
	Object ObjectID
	// Fields are all the object's leaves, in document order with sorted keys.
	Fields []OwnedField
	// Managers are the entries of managedFields.
	Managers []Owner
	// References are its ownerReferences.
	References []Reference
}

// OwnedField is one leaf of an object. It has no owner, one, or several that share it.
type OwnedField struct {
	Path     string
	Segments []string
	Value    any // unstructured, and masked in a Secret
	Owners   []Owner
	// Autoscaler names the one that sets an unowned field. The server records no scale of replicas that nobody owned.
	Autoscaler string
}

// Reference is one ownerReference.
type Reference struct {
	APIVersion, Kind, Name string
	Controller             bool
}

// Origin is the file, line and commit that give a field its value.
type Origin = sources.Origin

// RuleSource says where an ignore rule comes from.
type RuleSource string

// The sources of rules. Only RuleFromRecord can be removed here.
const (
	RuleFromDefinition RuleSource = "definition"
	RuleFromRecord     RuleSource = "record"
	RuleBuiltIn        RuleSource = "built-in"
)

// RuleStatus is an ignore rule and what it does now.
type RuleStatus struct {
	Rule   Rule
	Source RuleSource
	// Place is set for an app of Argo CD or Flux, and says better than Source where the rule is: in the app's
	// resource, such as "Application", or in the controller itself, such as "Argo CD".
	Place string
	// Summary is the rule on one line, and YAML its entry for an Application's ignoreDifferences.
	Summary, YAML string
	// Matches are the fields that it covers, each as "Kind/namespace/name path".
	Matches []string
	// Hint says why a rule may match nothing.
	Hint string
}

// HistoryEntry is one sync of a revision.
type HistoryEntry struct {
	Revision string
	// Release is the number that `helm history` shows, for an app that Helm installs. Revision is then the chart's version.
	Release int
	// Author and Message are those of Commits: all their authors, and the newest one's subject.
	Author  string
	Message string
	By      string
	Time    time.Time
	// Result is Succeeded, Failed or RolledBack; Detail gives a failure's message.
	Result, Detail string
	// NoRollback says that the app's controller cannot be asked to go back to this entry.
	NoRollback bool
	// Revertible says that a Revert can take the app's files, or its definition, back to this entry.
	Revertible bool

	// commits is a pointer, so that entries can be compared with ==.
	commits *[]Commit
}

// WithCommits gives an entry the result of its method Commits.
func WithCommits(entry HistoryEntry, commits []Commit) HistoryEntry {
	if len(commits) > 0 {
		entry.commits = &commits
	}
	return entry
}

// Commits are those of the app's own files that the sync has brought, newest first. They take access to the repository.
func (e HistoryEntry) Commits() []Commit {
	if e.commits == nil {
		return nil
	}
	return *e.commits
}

// Name is what Compare and Rollback take for this entry: its release number if it has one, and otherwise its revision.
func (e HistoryEntry) Name() string {
	if e.Release > 0 {
		return strconv.Itoa(e.Release)
	}
	return e.Revision
}

// RenderedApp is an app's desired state, with Secret values in the clear.
type RenderedApp struct {
	Name string
	// Objects hold one JSON document each.
	Objects           [][]byte
	Warnings, Skipped []string
}

// Difference is how one object differs between two revisions.
type Difference struct {
	Object ObjectID `json:"object"`
	// Values marks the difference in the values of two Helm releases. It has no Object.
	Values bool `json:"values,omitempty"`
	// Action is Create, Update or Prune.
	Action Change `json:"action"`
	// Lines are the changed lines of its YAML with their context, each after "+ ", "- " or two spaces. A Secret's values are masked.
	Lines []string `json:"lines"`
}

// Title names what differs.
func (d Difference) Title() string {
	if d.Values {
		return "Values"
	}
	return d.Object.String()
}

// Login is one interactive run of a kubeconfig's credential plugin.
type Login struct {
	// Command needs a terminal as its standard input and error. Its output is the credential, and is taken care of.
	Command *exec.Cmd
	// Finish, called once Command has succeeded, has the engine use the credential.
	Finish func() error
}
