package folder

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// gitQuiet covers the gaps in a command such as git stash, which takes Git's lock more than once.
	gitQuiet = 200 * time.Millisecond
	// stoppedAfter is how long a rebase or a merge may rest before it counts as stopped.
	stoppedAfter = time.Second
	// longestLock is how long Git may hold its lock before it counts as stopped.
	longestLock = 10 * time.Second
	// vanishedGrace covers an editor that moves a file aside before it writes the new one.
	vanishedGrace = 2 * time.Second
	// emptiedGrace covers a slow program whose output the shell has sent to the file.
	emptiedGrace = 10 * time.Second
	// missingKept is how long it is remembered when a file went missing.
	missingKept = time.Minute
)

// Hold is a reason not to use what was read, because the folder may be between two states.
type Hold struct {
	// Reason starts with "waiting for".
	Reason, Remedy string
	// Stopped says that it will not end by itself.
	Stopped bool

	git gitState
}

// AddTo adds the paths whose change may end a Hold that is Stopped.
func (h *Hold) AddTo(interest Interest) { interest.AddPath(h.git.gitDir, Listing) }

// Outdated reports whether Git has done anything since a Hold that is Stopped was found.
func (h *Hold) Outdated() bool { return h.git.state() != h.git }

// Guard decides whether what was read from folders is a state that the user really had. One Guard serves all
// apps, so that those which share a file wait for it together. The zero value is ready for use.
type Guard struct {
	mu sync.Mutex
	// missing has the time at which each file was first found gone or empty.
	missing map[string]time.Time
	// conflicts has the last answer for each work tree, since reading an index takes time.
	conflicts map[workTree]knownConflict
}

type knownConflict struct {
	at   gitState
	file string
}

// Check is one question to a Guard.
type Check struct {
	Readings []*Reading
	// Trusted are the last readings that were used, if a file that they had is to be waited for.
	Trusted []*Reading
	// Unattended says that an event chose the moment of the read, and not a person.
	Unattended bool
}

// Hold returns the reason to wait, or nil.
func (g *Guard) Hold(c Check, now time.Time) *Hold {
	g.mu.Lock()
	defer g.mu.Unlock()
	var hold *Hold
	for _, state := range gitStates(c.Readings) {
		hold = cmp.Or(hold, g.gitHold(state, c.Unattended, now))
	}
	if hold != nil {
		return hold
	}
	return g.missingHold(c, now)
}

func gitStates(readings []*Reading) (states []gitState) {
	for _, r := range readings {
		for _, w := range r.workTrees {
			states = append(states, w.state())
		}
	}
	return states
}

func (g *Guard) gitHold(s gitState, unattended bool, now time.Time) *Hold {
	// A network disk's clock may be ahead of ours.
	age := func(written int64) time.Duration { return now.Sub(time.Unix(0, written)).Abs() }
	hold := &Hold{git: s, Reason: "waiting for Git to finish in " + s.root, Stopped: age(s.indexTime) > stoppedAfter}
	switch {
	case s.lock != "":
		hold.Stopped = age(s.lockTime) > longestLock
		hold.Remedy = "Let the Git command end. If none is running, remove " + filepath.Join(s.gitDir, s.lock) + "."
	case s.operation.name != "":
		hold.Reason = fmt.Sprintf("waiting for the %s in %s to end", s.operation.name, s.root)
		hold.Remedy = fmt.Sprintf("Finish it, or undo it with `%s --abort`. `git status` shows what is left.", s.operation.command)
	case g.conflict(s) != "":
		hold.Reason = fmt.Sprintf("waiting for the conflict in %s to be resolved", filepath.Join(s.root, g.conflict(s)))
		hold.Remedy = "Resolve it and run `git add`. `git status` shows what is left."
	case !unattended || age(s.indexTime) > gitQuiet:
		return nil
	}
	return hold
}

func (g *Guard) conflict(s gitState) string {
	known := g.conflicts[s.workTree]
	if known.at != s {
		if g.conflicts == nil {
			g.conflicts = map[workTree]knownConflict{}
		}
		known = knownConflict{s, s.conflict()}
		g.conflicts[s.workTree] = known
	}
	return known.file
}

// missingHold waits for the files that had content and have none now. An ordinary save has no such file, and
// so costs nothing here.
func (g *Guard) missingHold(c Check, now time.Time) (hold *Hold) {
	read := func(file string) bool {
		return slices.ContainsFunc(c.Readings, func(r *Reading) bool { return r.hasContentOf(file) })
	}
	if g.missing == nil {
		g.missing = map[string]time.Time{}
	}
	maps.DeleteFunc(g.missing, func(file string, since time.Time) bool { return read(file) || now.Sub(since) > missingKept })
	for _, earlier := range c.Trusted {
		lost := slices.DeleteFunc(slices.Clone(earlier.filled), read)
		// A symlink that now leads to another folder has swapped one whole state for another.
		if len(lost) == 0 || earlier.folder.Moved() {
			continue
		}
		for _, file := range lost {
			grace, how := vanishedGrace, "vanished"
			if stat, err := os.Stat(file); err == nil && stat.Size() > 0 {
				delete(g.missing, file)
				continue
			} else if err == nil {
				grace, how = emptiedGrace, "become empty"
			}
			if g.missing[file] = cmp.Or(g.missing[file], now); hold == nil && now.Sub(g.missing[file]) < grace {
				hold = &Hold{Reason: fmt.Sprintf("waiting for %s, which has just %s", earlier.folder.DisplayName(file), how)}
			}
		}
	}
	return hold
}

// Verdict is the result of Confirm.
type Verdict uint8

// The verdicts.
const (
	// Steady says that there was a moment at which all the files were as they were read, and Git was idle.
	Steady Verdict = iota
	// Changed says that some file has changed since it was read, and not through Git.
	Changed
	// GitMoved says that Git has been at work since the readings were checked.
	GitMoved
	// Replaced says that a folder's name now leads elsewhere, so reading the same folder again does not help.
	Replaced
)

// Mark is the state of Git around some readings.
type Mark struct {
	readings []*Reading
	git      []gitState
}

// MarkOf is called before Guard.Hold. Confirm then knows that its answer is still true.
func MarkOf(readings []*Reading) Mark { return Mark{readings, gitStates(readings)} }

// SameGit reports whether Git did nothing between two marks.
func (m Mark) SameGit(other Mark) bool {
	return len(m.git) == len(other.git) && !slices.ContainsFunc(m.git, func(s gitState) bool { return !slices.Contains(other.git, s) })
}

// Confirm reads the files again. A file that is the same before and after a moment was so at that moment.
func (m Mark) Confirm() Verdict {
	outdated := slices.ContainsFunc(m.readings, (*Reading).Outdated)
	switch {
	case !m.SameGit(MarkOf(m.readings)):
		return GitMoved
	case !outdated:
		return Steady
	case slices.ContainsFunc(m.readings, func(r *Reading) bool { return r.folder.Moved() }):
		return Replaced
	}
	return Changed
}
