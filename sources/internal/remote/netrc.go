package remote

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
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
	return loginFor(server.Hostname(), netrcWords(string(content)))
}

// netrcWord matches a word in quotes, which may hold spaces, or else any other.
var netrcWord = regexp.MustCompile(`"((?:\\.|[^"\\])*)"(?:\s|$)|\S+`)

var netrcEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// netrcWords returns keys and values in turn, without comments and macros. The key default gets an empty value.
func netrcWords(content string) (words []string) {
	inMacro := false
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); inMacro || strings.HasPrefix(line, "#") {
			inMacro = inMacro && line != ""
			continue
		}
		for _, match := range netrcWord.FindAllStringSubmatch(line, -1) {
			word, isKey := strings.TrimSpace(match[0]), len(words)%2 == 0
			if inMacro = isKey && word == "macdef"; inMacro || isKey && strings.HasPrefix(word, "#") {
				break
			}
			if strings.HasPrefix(word, `"`) {
				word = cmp.Or(netrcEscapes.Replace(match[1]), strings.Trim(word, `"`))
			}
			if words = append(words, word); isKey && word == "default" {
				words = append(words, "")
			}
		}
	}
	return words
}

func loginFor(host string, words []string) *url.Userinfo {
	entry := map[string]string{}
	for ; len(words) > 1; words = words[2:] {
		if words[0] == "default" || words[0] == "machine" {
			clear(entry)
		}
		entry[words[0]] = words[1]
		if strings.EqualFold(entry["machine"], host) && entry["login"] != "" && entry["password"] != "" {
			return url.UserPassword(entry["login"], entry["password"])
		}
	}
	return nil
}
