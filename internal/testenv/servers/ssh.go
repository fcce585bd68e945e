package servers

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH serves Git to the user "git" with one key.
type SSH struct {
	// URL is the repository's, and Address is 127.0.0.1:port.
	URL, Address string
	// Key is the one that the server accepts, and KeyFile the same as a file's content.
	Key     ed25519.PrivateKey
	KeyFile string
	// KnownHosts is a line for one of the server's two host keys, and not the one that Go's client prefers.
	KnownHosts string
}

// NewSSH serves the repository in dir, and any other by its path.
func NewSSH(t testing.TB, dir string) *SSH {
	t.Helper()
	git, err := exec.LookPath("git")
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	_, knownKey, _ := ed25519.GenerateKey(rand.Reader)
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	client, _ := ssh.NewSignerFromKey(key)
	known, _ := ssh.NewSignerFromKey(knownKey)
	other, _ := ssh.NewSignerFromKey(otherKey)
	server := &sshd.Server{
		HostSigners: []sshd.Signer{other, known},
		PublicKeyHandler: func(ctx sshd.Context, offered sshd.PublicKey) bool {
			return ctx.User() == "git" && sshd.KeysEqual(offered, client.PublicKey())
		},
		Handler: func(session sshd.Session) { _ = session.Exit(runGit(git, session)) },
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	address := listener.Addr().String()
	return &SSH{
		URL: "ssh://git@" + address + filepath.ToSlash(dir), Address: address, Key: key, KeyFile: string(pem.EncodeToMemory(block)),
		KnownHosts: knownhosts.Line([]string{address}, known.PublicKey()) + "\n",
	}
}

func runGit(git string, session sshd.Session) (status int) {
	words := session.Command()
	if len(words) != 2 || !slices.Contains([]string{"git-upload-pack", "git-receive-pack"}, words[0]) {
		return 127
	}
	command := exec.CommandContext(session.Context(), git, words[0][len("git-"):], "--", words[1])
	command.Stdout, command.Stderr = session, session.Stderr()
	input, err := command.StdinPipe()
	if err != nil {
		return 1
	}
	go func() {
		_, _ = io.Copy(input, session)
		_ = input.Close()
	}()
	if command.Run() != nil {
		return 128
	}
	return 0
}

// Trust puts the key and the host key where a client with this home folder finds them.
func (s *SSH) Trust(t testing.TB, home string) {
	t.Helper()
	dir := filepath.Join(home, ".ssh")
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "id_ed25519"), []byte(s.KeyFile), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "known_hosts"), []byte(s.KnownHosts), 0o600))
}
