package remembered

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Recorded is an app that is known only from its record.
type Recorded struct {
	ID         api.AppID
	Definition *definition.App
	Parent     *api.AppID
	// Remembered is nil unless the user has named the app's target on this machine.
	Remembered *Target
}

// Withheld says why a request for the app's sources cannot be served here, with the command that would compare the app.
// It is nil if nothing is withheld.
func (r Recorded) Withheld(request sources.Request) *fault.Error {
	if r.Definition.Incomplete {
		return fault.New(fault.Read, fault.Withheld, r.originalCommand()+".",
			"the record does not hold the whole definition of %s: inline values and logins are never stored", r.ID.Name)
	}
	if path := localPath(request.Sources); path != "" && request.Untrusted {
		return fault.New(fault.Read, fault.Withheld, r.originalCommand()+". Or, if you trust the record, run "+diffCommand(r.ID, r.ID.String(), "--allow-local-sources")+".",
			"its record names the local path %s, which this machine does not remember as a target of yours", path)
	}
	return nil
}

// originalCommand says how to name the app's original target, in a sentence without its full stop.
func (r Recorded) originalCommand() string {
	def, known := r.Definition, &Target{}
	if r.Remembered.Covers(def) {
		known = r.Remembered
	}
	switch source := def.SourceName(); {
	case known.File != "":
		return "Run " + diffCommand(r.ID, known.File, "-n", r.ID.Namespace)
	case r.Parent != nil:
		return "Its parent has the whole definition: run " + diffCommand(*r.Parent, r.Parent.String())
	case !def.Bare || source == "":
		return "Run " + diffCommand(r.ID, "FILE", "-n", r.ID.Namespace) + ", where FILE has its Application"
	default:
		flags := []string{"--name", r.ID.Name, "-n", r.ID.Namespace}
		for _, file := range valueFiles(def.Sources) {
			flags = append(flags, "--values", file)
		}
		for _, key := range known.SetKeys {
			flags = append(flags, "--set", key+"=…")
		}
		if !def.Incomplete {
			return "If that is yours, run " + diffCommand(r.ID, source, flags...) + ", which also remembers it"
		}
		return "Run " + diffCommand(r.ID, source, flags...) + ", with the --set values or the login that it was synced with"
	}
}

// diffCommand quotes each word, since most come from a record.
func diffCommand(id api.AppID, target string, flags ...string) string {
	if strings.HasPrefix(target, "-") {
		target = "./" + target
	}
	return "`" + text.ShellLine(slices.Concat([]string{"reconsole", "diff", target}, flags, []string{"--context", id.Context})...) + "`"
}

// localPath is the first path on this machine that sources name, or "".
func localPath(all []sources.Source) string {
	for _, source := range all {
		if definition.OnThisMachine(source) {
			return source.RepoURL
		}
	}
	if files := valueFiles(all); len(files) > 0 {
		return files[0]
	}
	return ""
}

func valueFiles(all []sources.Source) (files []string) {
	for _, source := range all {
		if source.Fallback != nil {
			files = append(files, source.Fallback.ValueFiles...)
		}
	}
	return files
}
