package git

import (
	"errors"
	"os"
	"slices"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// UseKey has a key offered before the user's own, and its host keys trusted beside theirs. Call it before the first Resolve.
func (r *Repo) UseKey(key spec.SSHKey) {
	if s, remote := r.peer.(*server); remote && r.address.Scheme == "ssh" {
		s.builtIn = &streamPeer{env: r.env, address: r.address, key: key}
	}
}

// signersOf is empty for the zero key.
func signersOf(key spec.SSHKey) ([]ssh.Signer, error) {
	if key.Private == "" {
		return nil, nil
	}
	signer, err := ssh.ParsePrivateKey([]byte(key.Private))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(key.Private), []byte(key.Passphrase))
	}
	if err != nil {
		return nil, fault.New(fault.Read, fault.Credentials, "Correct the Secret, or use your own keys: leave out --use-repository-secrets.",
			"the SSH key in the repository's Secret cannot be used: %s", remote.Scrub(err.Error()))
	}
	return []ssh.Signer{signer}, nil
}

// trustedHosts reads the known_hosts files that exist, and more lines in the same format.
func trustedHosts(files []string, more string) (*knownhosts.HostKeyDB, error) {
	files = slices.DeleteFunc(files, func(file string) bool { return !exists(file) })
	if more != "" {
		// The library reads only files. Host keys are public.
		file, err := os.CreateTemp("", "known_hosts")
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		_, err = file.WriteString(more)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		files = append(files, file.Name())
	}
	return knownhosts.NewDB(files...)
}
