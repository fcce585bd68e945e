package git

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const hostKeyRemedy = "Connect once with ssh, check the fingerprint against the one that the server's owner publishes, and accept it into ~/.ssh/known_hosts."

func (p *streamPeer) openSSH(ctx context.Context, hangUp context.CancelCauseFunc) (*stream, error) {
	host, err := lookUpHost(p.address)
	if err != nil {
		return nil, err
	}
	given, err := signersOf(p.key)
	if err != nil {
		return nil, err
	}
	known, err := trustedHosts(host.knownHosts, p.key.KnownHosts)
	if err != nil {
		return nil, fault.New(fault.Read, fault.Credentials, "Repair or remove that line.", "cannot read known_hosts: %s", remote.Scrub(err.Error()))
	}
	conn, err := p.dial(ctx, hangUp, host.server)
	if err != nil {
		return nil, err
	}
	keys, locked := host.keys(ctx)
	config := &ssh.ClientConfig{
		User: host.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(append(given, keys...)...)},
		HostKeyCallback: known.HostKeyCallback(),
		// Ask only for the key types in known_hosts. A server with several keys might otherwise present one
		// that is not listed.
		HostKeyAlgorithms: known.HostKeyAlgorithms(host.keyName),
	}
	link, channels, requests, err := ssh.NewClientConn(conn, host.keyName, config)
	if err != nil {
		return nil, p.explainHandshake(err, locked)
	}
	return p.startUploadPack(ssh.NewClient(link, channels, requests))
}

func (p *streamPeer) explainHandshake(err error, locked []string) error {
	refuse := func(remedy, why string) *fault.Error {
		return fault.New(fault.Read, fault.Credentials, remedy, "cannot read %s: %s", p.address, why)
	}
	switch {
	case knownhosts.IsHostKeyChanged(err):
		return refuse("Someone may be intercepting the connection. If the server's owner confirms a new key, remove the old one with ssh-keygen -R.",
			"the server's host key differs from the one in known_hosts")
	case knownhosts.IsHostUnknown(err):
		return refuse(hostKeyRemedy, "the server's host key is not in known_hosts")
	case !strings.Contains(err.Error(), "unable to authenticate"):
		return err
	case len(locked) > 0:
		return refuse("Unlock it with ssh-add.", "the server accepted no key, and "+locked[0]+" needs a passphrase")
	}
	return refuse(loginRemedy(p.address), "the server accepted none of your SSH keys")
}

func (p *streamPeer) startUploadPack(client *ssh.Client) (*stream, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	stderr, errErr := session.StderrPipe()
	name := p.address.Path
	if strings.HasPrefix(name, "/~") {
		name = name[1:]
	}
	quoted := "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(name) + "'"
	stderrText := func() string {
		words, _ := io.ReadAll(io.LimitReader(stderr, 4096))
		return string(words)
	}
	return &stream{Reader: stdout, Writer: stdin, stderrText: stderrText}, errors.Join(inErr, outErr, errErr, session.Start("git-upload-pack "+quoted))
}

// keys returns the keys to offer, in ssh's order, and the files that need a passphrase.
func (h *sshHost) keys(ctx context.Context) (keys []ssh.Signer, locked []string) {
	held := h.agentKeys(ctx)
	for _, file := range h.identities {
		content, _ := os.ReadFile(file)
		key, err := ssh.ParsePrivateKey(content)
		if err == nil {
			keys = append(keys, key)
			continue
		}
		public := publicKeyOf(file, err)
		if i := slices.IndexFunc(held, func(key ssh.Signer) bool { return string(key.PublicKey().Marshal()) == public }); i >= 0 {
			keys, held = append(keys, held[i]), slices.Delete(held, i, i+1)
		} else if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
			locked = append(locked, file)
		}
	}
	switch {
	case h.identitiesOnly:
		return keys, locked
	case h.namedIdentities:
		return append(keys, held...), locked
	}
	return append(held, keys...), locked
}

// publicKeyOf finds the public half of a key file that could not be parsed.
func publicKeyOf(file string, parseErr error) string {
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](parseErr); ok && encrypted.PublicKey != nil {
		return string(encrypted.PublicKey.Marshal())
	}
	content, _ := os.ReadFile(strings.TrimSuffix(file, ".pub") + ".pub")
	if key, _, _, _, err := ssh.ParseAuthorizedKey(content); err == nil {
		return string(key.Marshal())
	}
	return ""
}

func (h *sshHost) agentKeys(ctx context.Context) []ssh.Signer {
	if h.agent == "" || h.agent == "none" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", h.agent)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	keys, _ := agent.NewClient(conn).Signers()
	return keys
}
