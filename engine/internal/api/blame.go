package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Blame says where the fields of one object get their values.
type Blame struct {
	Object ObjectID
	// Fields are in document order with sorted keys.
	Fields []BlamedField
	// Gaps say what could not be known, a sentence each.
	Gaps []string
}

// BlamedField is one field that the source or the live object has.
type BlamedField struct {
	Path string
	// Value is the source's, and Live the cluster's. Each is unstructured, nil where absent, and masked if it is secret.
	Value, Live any
	// Differs says that the live value is not the source's.
	Differs bool
	// Owners are the managers of the live field. Autoscaler names the one that sets a field without owners.
	Owners     []Owner
	Autoscaler string
	// Lines has the line that decides Value, and then the others that it is computed from. It is empty if the source does not set the field.
	Lines []BlameLine
	// Overrides are the lines that would count without those, from the highest precedence to the lowest.
	Overrides []BlameLine
	// Notes say what the lines leave open.
	Notes []string
}

// BlameLine is a line of a source, or an option that stands in no file.
type BlameLine struct {
	Origin
	// Repository has the file. It is "" for a file on this machine.
	Repository string
	// Key and Value are as written. Value is masked in a secret field, and "" if it is sealed or does not show in the field.
	Key, Value string
	// PartlyOverridden says that the line gives one part of the value and has lost another. It is then not among the Overrides.
	PartlyOverridden bool
	// Text is the line's file. It is nil for an option.
	Text *sources.FileText
}

// EarlierValues is how one field has changed in an app's source.
type EarlierValues struct {
	// Changes are newest first.
	Changes []ValueChange
	// Gaps say what could not be known, or was not looked at.
	Gaps []string
}

// ValueChange is one change of a field's value.
type ValueChange struct {
	Time time.Time
	// Commit made the change. Otherwise a chart's version did, or a Helm release, which has a ChartVersion too.
	Commit       *sources.Commit
	ChartVersion string
	Release      int
	// Key is set if the values are those of that key in the app's definition, and not those of the field.
	Key string
	// Before and After are as in ChangedField.
	Before, After *string
}

// Place is the file and the line, or the option.
func (l BlameLine) Place() string {
	if l.Line > 0 {
		return fmt.Sprintf("%s:%d", l.File, l.Line)
	}
	return l.File
}

// Says is the key and the value, on one line.
func (l BlameLine) Says() string {
	value, _, more := strings.Cut(strings.TrimSpace(l.Value), "\n")
	if more {
		value += " …"
	}
	if l.Key == "" || value == "" {
		return l.Key + value
	}
	return l.Key + ": " + value
}

// Caveat qualifies a line that gives a field its value. It is "" for most.
func (l BlameLine) Caveat() string {
	switch {
	case l.Unproved:
		return "not proved"
	case l.PartlyOverridden:
		return "partly overridden"
	}
	return ""
}

// Foreign reports whether the live value is another's than the source's: it differs, or the source does not set the field.
func (f BlamedField) Foreign() bool { return f.Differs || f.Value == nil }

// Setter says who has given the field its live value.
func (f BlamedField) Setter(now time.Time) string {
	var names []string
	for _, owner := range f.Owners {
		name := owner.Manager
		if behind := owner.Writer.Name; behind != "" && behind != name && owner.Writer.Kind != WriterPerson {
			name += " (" + behind + ")"
		}
		names = append(names, strings.TrimSpace(name+" "+text.Ago(owner.Time, now)))
	}
	switch {
	case names != nil:
		return "set by " + strings.Join(names, ", ")
	case f.Autoscaler != "":
		return "scaled by " + f.Autoscaler
	case f.Live == nil:
		return "absent from the cluster"
	}
	return "no manager owns it, as with a default of the server"
}

// Cause names the commit, the release or the chart's version.
func (c ValueChange) Cause() string {
	switch {
	case c.Commit != nil:
		return text.Revision(c.Commit.Hash) + " by " + c.Commit.Author
	case c.Release > 0:
		return fmt.Sprintf("release %d, chart %s", c.Release, c.ChartVersion)
	}
	return "chart " + c.ChartVersion
}

// Step writes the two values, each on one line.
func (c ValueChange) Step() string {
	if c.Before == nil || c.After == nil {
		return "changed"
	}
	before, after := strings.Split(*c.Before, "\n"), strings.Split(*c.After, "\n")
	for len(before) > 1 && len(after) > 1 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	step := cmp.Or(strings.TrimSpace(before[0]), "(none)") + " → " + cmp.Or(strings.TrimSpace(after[0]), "(none)")
	if c.Key != "" {
		return c.Key + ": " + step
	}
	return step
}
