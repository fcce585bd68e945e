package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// server talks to a repository in process. It falls back to the user's git for setups that only git supports.
type server struct {
	builtIn peer
	git     gitPeer
	decided bool
	useGit  bool
}

func newServer(env remote.Env, a address) *server {
	s := &server{git: gitPeer{env: env, address: a}, builtIn: &streamPeer{env: env, address: a}}
	if strings.HasPrefix(a.Scheme, "http") {
		s.builtIn = &httpPeer{env: env, address: a}
	}
	return s
}

func (s *server) list(ctx context.Context) (all refs, err error) {
	err = s.try(ctx, func(p peer) (err error) {
		all, err = p.list(ctx)
		return err
	})
	return all, err
}

func (s *server) fetch(ctx context.Context, into clone, wants []plumbing.Hash, progress func(string)) error {
	return s.try(ctx, func(p peer) error { return p.fetch(ctx, into, wants, progress) })
}

func (s *server) try(ctx context.Context, work func(peer) error) error {
	if !s.decided {
		s.decided, s.useGit = true, s.git.configured(ctx)
	}
	if s.useGit {
		err := work(s.git)
		s.decided = err == nil
		return err
	}
	err := work(s.builtIn)
	if err == nil || ctx.Err() != nil || !s.gitMayHelp(err) {
		return err
	}
	if _, missing := exec.LookPath("git"); missing != nil {
		return err
	}
	gitErr := work(s.git)
	if _, gap := errors.AsType[needsGitError](err); gitErr == nil || gap || errors.Is(gitErr, errRefused) {
		s.useGit = gitErr == nil
		return gitErr
	}
	return err
}

// gitMayHelp is false for failures that any client would meet.
func (s *server) gitMayHelp(err error) bool {
	_, permanent := errors.AsType[remote.PermanentError](err)
	if refusal, ok := errors.AsType[*remote.StatusError](err); ok {
		return refusal.Code == 401 || refusal.Code == 400 // git also knows Negotiate, NTLM and protocol version 2
	}
	return !permanent && !remote.TimedOut(err) && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ENOSPC)
}

// needsGitError is a setting that only git and ssh themselves can follow.
type needsGitError struct{ fault *fault.Error }

func (e needsGitError) Error() string { return e.fault.Error() }
func (e needsGitError) Unwrap() error { return e.fault }

// gitPeer uses the user's git.
type gitPeer struct {
	env     remote.Env
	address address
}

// configured reports whether git is set up to reach this repository in a way of its own.
func (p gitPeer) configured(ctx context.Context) bool {
	settings, err := program{env: p.env}.run(ctx, "config", "--list")
	if errors.Is(err, exec.ErrNotFound) {
		return false
	}
	isSSH := p.address.Scheme == "ssh"
	for line := range strings.Lines(settings) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		switch name := key[strings.LastIndex(key, ".")+1:]; name {
		case "insteadof":
			if strings.HasPrefix(p.address.raw, value) {
				return true
			}
		case "sshcommand":
			if isSSH {
				return true
			}
		case "proxy", "extraheader", "sslcainfo", "sslcapath", "sslcert", "cookiefile":
			if strings.HasPrefix(key, "http.") && !isSSH && (key == "http."+name || strings.Contains(key, p.address.Hostname())) {
				return true
			}
		}
	}
	return isSSH && (os.Getenv("GIT_SSH_COMMAND") != "" || os.Getenv("GIT_SSH") != "")
}

func (p gitPeer) program() program {
	return program{env: p.env, settings: [][2]string{
		{"remote.reconsole.url", p.address.raw}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
		{"fetch.unpackLimit", "1"}, {"pack.writeReverseIndex", "false"}, {"core.hooksPath", os.DevNull},
	}}
}

func (p gitPeer) list(ctx context.Context) (refs, error) {
	listing, err := p.program().run(ctx, "ls-remote", "reconsole")
	return parseRefs(listing), p.explain(err)
}

func (p gitPeer) fetch(ctx context.Context, into clone, wants []plumbing.Hash, progress func(string)) error {
	git := p.program()
	git.progress = progress
	for _, hash := range wants {
		git.input += hash.String() + "\n"
	}
	// git stops at a reference whose commit is gone.
	if len(into.missing(into.tips())) > 0 {
		if err := errors.Join(into.wipe(), into.prepare()); err != nil {
			return err
		}
	}
	_, err := git.run(ctx, "--git-dir", into.dir, "fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--stdin", "reconsole")
	return p.explain(err)
}

// explain classifies what git, or a server over SSH, wrote as it failed.
func (p gitPeer) explain(err error) error {
	failed, ok := errors.AsType[*programError](err)
	if !ok {
		return err
	}
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(strings.ToLower(failed.words), phrase) {
				return true
			}
		}
		return false
	}
	words := remote.Scrub(failed.words, remote.SecretsOf(p.address.raw)...)
	cause, remedy := fault.Other, "Run git ls-remote on the address to see more."
	switch {
	case says("not our ref", "unadvertised object", "couldn't find remote ref"):
		return fmt.Errorf("%w: %s", errRefused, words)
	case says("no space left", "disk quota"):
		return syscall.ENOSPC
	case says("bad object", "is corrupt", "unresolved delta", "index file"):
		return fmt.Errorf("%w: %s", errDamaged, words)
	case says("error: 429", "rate limit"):
		return &remote.StatusError{Code: 429}
	case says("host key"):
		cause, remedy = fault.Credentials, hostKeyRemedy
	case says("permission denied", "authentication failed", "could not read username", "could not read password", "error: 40", "access denied"):
		cause, remedy = fault.Credentials, loginRemedy(p.address)
	case says("not found", "does not exist", "does not appear to be a git repository", "could not be found", "no such repository"):
		cause, remedy = fault.NotFound, "Check the address, and that your login may read the repository."
	case says("could not resolve", "connect", "timed out", "unable to access", "hung up", "early eof"):
		cause, remedy = fault.Network, remote.CheckNetwork
	}
	return fault.New(fault.Read, cause, remedy, "cannot read %s: %s", p.address, words)
}
