package definition

import (
	"cmp"
	"strings"

	"github.com/reconsole/reconsole/sources"
)

// OnThisMachine reports whether a source is a folder, a file or a file:// repository.
func OnThisMachine(source sources.Source) bool {
	source.RepoURL = strings.TrimSpace(source.RepoURL)
	return sources.IsLocal(source) || strings.HasPrefix(strings.ToLower(source.RepoURL), "file:")
}

// ReadApartFrom warns that a child is not read from the checkout or the branch that its parent is read from.
// Someone who diffs the parent on a branch would otherwise take the child's diff for that of the branch.
// It gives "" if there is nothing to warn of, or no parent.
func (a *App) ReadApartFrom(parent *App) string {
	if parent == nil {
		return ""
	}
	for _, ours := range a.Sources {
		for _, theirs := range parent.Sources {
			if ours.Chart != "" || sources.IsLocal(ours) || theirs.Chart != "" {
				continue
			}
			same := SameRepository(ours.RepoURL, theirs.RepoURL)
			own, parents := cmp.Or(ours.TargetRevision, "HEAD"), cmp.Or(theirs.TargetRevision, "HEAD")
			from := "It is read from " + sources.Redact(ours.RepoURL) + " at " + own + ", not from "
			switch {
			case sources.IsLocal(theirs), OnThisMachine(theirs) && !OnThisMachine(ours):
				return from + "the files on this machine that its parent " + parent.Name + " is read from. Changes to its manifests there are not compared."
			// A parent on a server's default branch may well pin its children, and hides nothing by that.
			case same && own != parents && (parents != "HEAD" || OnThisMachine(theirs)):
				return from + parents + " like its parent " + parent.Name + ". Changes to its manifests there are not compared."
			}
		}
	}
	return ""
}
