package git

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/kevinburke/ssh_config"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// sshHost is what a URL and the user's ssh config say about a server.
type sshHost struct {
	server, keyName string // host:port to dial, and to look up in known_hosts
	user, agent     string
	knownHosts      []string
	identities      []string
	namedIdentities bool
	identitiesOnly  bool
}

// sshSettings answers for one host from ~/.ssh/config.
type sshSettings struct {
	config *ssh_config.Config
	alias  string
}

func (s sshSettings) all(key string) []string {
	if s.config == nil {
		return nil
	}
	values, _ := s.config.GetAll(s.alias, key)
	return values
}

func (s sshSettings) get(key string) string { return strings.Trim(cmp.Or(s.all(key)...), `"`) }

func readSSHSettings(a address) (sshSettings, error) {
	gap := func(what string) error {
		return needsGitError{fault.New(fault.Read, fault.Other, "Install git and OpenSSH, which are then used for this repository.", "cannot read %s: ~/.ssh/config uses %s, which needs ssh itself", a, what)}
	}
	settings := sshSettings{alias: a.Hostname()}
	if content, err := os.ReadFile(remote.Home(".ssh", "config")); err == nil {
		if settings.config, err = ssh_config.DecodeBytes(content); err != nil {
			return settings, gap("Match or other advanced syntax")
		}
	}
	for _, key := range []string{"ProxyCommand", "ProxyJump", "CertificateFile", "PKCS11Provider"} {
		if value := settings.get(key); value != "" && value != "none" {
			return settings, gap(key)
		}
	}
	return settings, nil
}

func lookUpHost(a address) (*sshHost, error) {
	settings, err := readSSHSettings(a)
	if err != nil {
		return nil, err
	}
	name := strings.ReplaceAll(cmp.Or(settings.get("HostName"), "%h"), "%h", a.Hostname())
	port := cmp.Or(a.Port(), settings.get("Port"), "22")
	host := &sshHost{
		server:         net.JoinHostPort(name, port),
		keyName:        net.JoinHostPort(name, port),
		user:           cmp.Or(a.User.Username(), settings.get("User"), localUser()),
		identitiesOnly: strings.EqualFold(settings.get("IdentitiesOnly"), "yes"),
	}
	if alias := settings.get("HostKeyAlias"); alias != "" {
		host.keyName = net.JoinHostPort(alias, "22")
	}
	tokens := strings.NewReplacer("%%", "%", "%d", remote.Home(), "%h", name, "%n", a.Hostname(), "%p", port, "%r", host.user, "%u", localUser())
	expand := func(file string) string {
		file = tokens.Replace(os.ExpandEnv(strings.Trim(file, `"`)))
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			return remote.Home(rest)
		}
		return file
	}
	if host.agent = expand(settings.get("IdentityAgent")); host.agent == "" || host.agent == "SSH_AUTH_SOCK" {
		host.agent = os.Getenv("SSH_AUTH_SOCK")
	}
	identities := settings.all("IdentityFile")
	if host.namedIdentities = len(identities) > 0; !host.namedIdentities {
		identities = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"}
	}
	for _, file := range identities {
		host.identities = append(host.identities, expand(file))
	}
	host.knownHosts = append(filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS")), "/etc/ssh/ssh_known_hosts")
	for file := range strings.FieldsSeq(cmp.Or(settings.get("UserKnownHostsFile"), "~/.ssh/known_hosts ~/.ssh/known_hosts2")) {
		host.knownHosts = append(host.knownHosts, expand(file))
	}
	return host, nil
}

func localUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "git"
}
