package sources

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/userdir"
	"github.com/reconsole/reconsole/sources/internal/git"
)

// KeepOptions say how edits reach Git. A folder needs none.
type KeepOptions struct {
	// Branch must be new. Empty means reconsole/keep-APP-TIME.
	Branch string
	// Message defaults to a list of the fields kept.
	Message string
	// Author is "Name <email>" or a name. Empty means the user's Git identity.
	Author string
	// Push sends the branch to the source's repository.
	Push bool
}

// KeepResult says what Keep wrote. After an error it holds what was written before that.
type KeepResult struct {
	// Files were edited in place.
	Files   []string
	Commits []KeptCommit
}

// KeptCommit is the commit made for one repository.
type KeptCommit struct {
	// Repository is the source's, without credentials.
	Repository, Branch, Hash string
	// Dir is the bare repository on this machine that holds the branch. It is not a cache.
	Dir    string
	Pushed bool
	// PushCommand is the shell command that pushes the branch.
	PushCommand string
	// PullRequest is the page that opens one for a pushed branch, if the kind of server is known.
	PullRequest string
}

// Keep writes a plan's edits: a folder's files in place, and a Git source's as a commit on a new branch.
func (s *Store) Keep(ctx context.Context, kept *KeepPlan, options KeepOptions) (KeepResult, error) {
	var result KeepResult
	onDisk, inGit := kept.destinations()
	options.Branch = cmp.Or(options.Branch, branchName(keepPrefix, kept.app))
	options.Message = cmp.Or(strings.TrimSpace(options.Message), kept.message())
	err := result.replace(onDisk)
	for _, files := range inGit {
		if err == nil {
			err = result.commit(ctx, files[0].repo, files[0].source, proposalOf(files, options), options.Push)
		}
	}
	return result, err
}

// CheckBranch foresees whether Keep would refuse a branch's name. It writes nothing. The default name needs no check.
func (s *Store) CheckBranch(ctx context.Context, kept *KeepPlan, branch string) error {
	_, inGit := kept.destinations()
	if branch == "" || inGit == nil {
		return nil
	}
	home, err := keepHome()
	for _, files := range inGit {
		if err == nil {
			err = files[0].repo.Check(ctx, home, proposalOf(files, KeepOptions{Branch: branch}))
		}
	}
	return err
}

// destinations tells the files that are edited in place from those of each commit.
func (p *KeepPlan) destinations() (onDisk []*editedFile, inGit [][]*editedFile) {
	for _, file := range p.edited() {
		last := len(inGit) - 1
		switch {
		case file.repo == nil:
			onDisk = append(onDisk, file)
		case last >= 0 && inGit[last][0].repository == file.repository && inGit[last][0].revision == file.revision:
			inGit[last] = append(inGit[last], file)
		default:
			inGit = append(inGit, []*editedFile{file})
		}
	}
	return onDisk, inGit
}

var unsafeInBranch = regexp.MustCompile(`[^\w-]+`)

func branchName(prefix, app string) string {
	return prefix + unsafeInBranch.ReplaceAllString(app, "-") + time.Now().UTC().Format(keepTime)
}

func (p *KeepPlan) message() string {
	lines := []string{"Keep live changes to " + text.Line(p.app), ""}
	for _, change := range p.Kept {
		// A line break in a name could add a trailer, such as Signed-off-by.
		lines = append(lines, text.Line(fmt.Sprintf("- %s/%s %s", change.Object.Kind, change.Object.Name, change.Label)))
	}
	return strings.Join(lines, "\n")
}

// replace stages every file before it renames any, so that a refusal or a full disk changes nothing.
func (r *KeepResult) replace(files []*editedFile) error {
	unwritable := func(file *editedFile, err error) error {
		return fault.New(fault.Apply, fault.Other, "Check the file's permissions and its disk.", "cannot write the file: %v", err).At(file.shown, 0)
	}
	staged := make([]string, len(files))
	for i, file := range files {
		var err error
		staged[i], err = stage(file)
		defer os.Remove(staged[i])
		if err != nil {
			return unwritable(file, err)
		}
	}
	for _, file := range files {
		if now, err := os.ReadFile(file.path); err != nil || !bytes.Equal(now, file.before) {
			return fault.New(fault.Apply, fault.Conflict, "Run keep again.", "the file has changed since the preview, so nothing was written").At(file.shown, 0)
		}
	}
	for i, file := range files {
		if err := os.Rename(staged[i], file.path); err != nil {
			return unwritable(file, err)
		}
		r.Files = append(r.Files, file.shown)
	}
	return nil
}

// stage writes a file's new content beside it, under a name that renders ignore.
func stage(file *editedFile) (string, error) {
	info, err := os.Stat(file.path)
	if err != nil {
		return "", err
	}
	temporary, err := os.CreateTemp(filepath.Dir(file.path), ".#keep-*")
	if err != nil {
		return "", err
	}
	_, err = temporary.Write(file.after)
	return temporary.Name(), errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Sync(), temporary.Close())
}

func (r *KeepResult) commit(ctx context.Context, repo *git.Repo, source Source, proposal git.Proposal, push bool) error {
	home, err := keepHome()
	if err != nil {
		return err
	}
	branch, err := repo.Propose(ctx, home, proposal)
	if err != nil {
		return fault.From(err, fault.Apply)
	}
	made := KeptCommit{
		Repository: Redact(source.RepoURL), Branch: proposal.Branch, Hash: branch.Hash, Dir: branch.Dir,
		PushCommand: pushCommand(branch.Dir, proposal.Branch),
	}
	if push {
		base, _ := repo.Tracked(remoteRefOf(source).target)
		if err = branch.Push(ctx); err != nil {
			failed := *fault.From(err, fault.Apply)
			failed.Remedy = "The commit is saved. Push it with: " + made.PushCommand
			err = &failed
		}
		if made.Pushed = err == nil; made.Pushed {
			made.PullRequest = git.PullRequest{Branch: proposal.Branch, Base: base}.Link(source.RepoURL, branch.Answer)
		}
	}
	r.Commits = append(r.Commits, made)
	return err
}

func proposalOf(files []*editedFile, options KeepOptions) git.Proposal {
	proposal := git.Proposal{Base: files[0].revision, Branch: options.Branch, Message: options.Message, Author: options.Author, Files: map[string][]byte{}}
	for _, file := range files {
		proposal.Files[file.path] = file.after
	}
	return proposal
}

func keepHome() (string, error) {
	state, err := userdir.State()
	if err != nil {
		return "", fault.New(fault.Apply, fault.Other, "Set HOME or XDG_STATE_HOME.", "there is no folder for the commit: %v", err)
	}
	return filepath.Join(state, "keep"), nil
}

var shellSafe = regexp.MustCompile(`^[\w@%+:,./-]+$`)

func shellWords(words ...string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
