package git

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Push creates the branch in the source's repository. It never moves a branch that exists.
func (b *Branch) Push(ctx context.Context) error {
	at := b.repo.address
	var err error
	if at.local() {
		err = b.pushToDisk()
	} else {
		err = b.pushToServer(ctx)
	}
	if err != nil {
		return refused("Push it yourself.", "cannot push to %s: %s", at, remote.Scrub(err.Error(), remote.SecretsOf(at.raw)...))
	}
	// The last listing lacks the branch, which would read as deleted.
	b.repo.Forget()
	storage := openStorage(b.Dir)
	defer storage.Close()
	// Without the note, the branch would only seem unpushed once the origin has deleted it.
	_ = storage.SetReference(plumbing.NewHashReference(plumbing.ReferenceName(pushed+b.ref.Short()), plumbing.NewHash(b.Hash)))
	return nil
}

func (b *Branch) pushToDisk() error {
	found, err := diskPeer{b.repo.address}.layout()
	if err != nil {
		return err
	}
	storage := openStorage(found.common)
	defer storage.Close()
	if _, err := storage.Reference(b.ref); err == nil {
		return errBranchExists
	}
	return b.store(storage)
}

var errBranchExists = errors.New("the branch exists already")

// pushToServer prefers the user's git, which knows their setup, and then tries the logins that only we know.
func (b *Branch) pushToServer(ctx context.Context) error {
	at, ref := b.repo.address, b.ref.String()
	git := gitPeer{env: b.repo.env, address: at}.program()
	git.messages = &b.Answer
	// --force-with-lease with an empty value succeeds only if the branch does not exist yet.
	_, gitErr := git.run(ctx, "--git-dir", b.Dir, "push", "--progress", "--force-with-lease="+ref+":", "reconsole", ref+":"+ref)
	isHTTP := strings.HasPrefix(at.Scheme, "http")
	if errors.Is(gitErr, exec.ErrNotFound) {
		gitErr = nil
	} else if gitErr == nil || !isHTTP {
		return gitErr
	}
	ctx, cancel := context.WithTimeout(ctx, remote.LongestFetch)
	defer cancel()
	var err error
	if gitErr == nil {
		if err = b.pushBuiltIn(ctx, nil); err == nil || !isHTTP {
			return err
		}
	}
	for login := range storedLogins(ctx, b.repo.env, at.URL, at.User) {
		password, _ := login.Password()
		if b.pushBuiltIn(ctx, &http.BasicAuth{Username: login.Username(), Password: password}) == nil {
			return nil
		}
	}
	return cmp.Or(gitErr, err)
}

func (b *Branch) pushBuiltIn(ctx context.Context, auth transport.AuthMethod) error {
	storage := openStorage(b.Dir)
	defer storage.Close()
	origin := gogit.NewRemote(storage, &config.RemoteConfig{Name: "origin", URLs: []string{b.repo.address.raw}})
	existing, err := origin.ListContext(ctx, &gogit.ListOptions{Auth: auth})
	if err != nil {
		return err
	}
	for _, ref := range existing {
		if ref.Name() == b.ref {
			return errBranchExists
		}
	}
	return origin.PushContext(ctx, &gogit.PushOptions{Auth: auth, RefSpecs: []config.RefSpec{config.RefSpec(b.ref + ":" + b.ref)}})
}
