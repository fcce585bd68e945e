package remote

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Home returns a path in the user's home folder, or nothing when there is none.
func Home(parts ...string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(append([]string{home}, parts...)...)
}

// Loopback reports whether a host name or address means this machine.
func Loopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Netrc returns the login that ~/.netrc holds for a server. The default entry is never used, because a source
// could name any host and receive it. A server without TLS gets no login unless it is on this machine.
//
// The file is read here because the Go libraries for it lose logins that users have, such as an entry after
// the default one. TestNetrc lists the forms that must work.
func Netrc(server *url.URL) *url.Userinfo {
	content, err := os.ReadFile(cmp.Or(os.Getenv("NETRC"), Home(".netrc")))
	if err != nil || server.Scheme != "https" && !Loopback(server.Hostname()) {
		return nil
	}
	var words []string
	for line := range strings.Lines(string(content)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	entry := map[string]string{}
	for len(words) > 1 {
		if words[0] == "default" || words[0] == "machine" {
			clear(entry)
		}
		if words[0] == "default" {
			words = words[1:]
			continue
		}
		entry[words[0]], words = strings.Trim(words[1], `"`), words[2:]
		if strings.EqualFold(entry["machine"], server.Hostname()) && entry["login"] != "" && entry["password"] != "" {
			return url.UserPassword(entry["login"], entry["password"])
		}
	}
	return nil
}
