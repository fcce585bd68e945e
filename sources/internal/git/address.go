package git

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// address is a parsed repository URL.
type address struct {
	url.URL
	raw string
	// scp marks user@host:path, whose path is relative to the user's home.
	scp bool
}

var scpLike = regexp.MustCompile(`^(?:(\w[^@/:\s]*)@)?(\w[\w.-]+|\[[0-9a-fA-F:]+\]):([^-].*)$`)

// IsLocal reports whether a URL names a repository on this machine.
func IsLocal(raw string) bool {
	return filepath.IsAbs(raw) || strings.HasPrefix(strings.ToLower(raw), "file:")
}

func parseAddress(raw string) (address, error) {
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	switch scheme = strings.ToLower(scheme); {
	case filepath.IsAbs(raw):
		return address{URL: url.URL{Scheme: "file", Path: raw}, raw: raw}, nil
	case scheme == "file" && hasScheme:
		return address{URL: url.URL{Scheme: "file", Path: localPath(rest)}, raw: raw}, nil
	case hasScheme:
		return parseURL(raw, scheme)
	}
	parts := scpLike.FindStringSubmatch(raw)
	if parts == nil || IsLocal(raw) || remote.Redact(raw) != raw || strings.HasPrefix(parts[3], ":") {
		return address{}, remote.Unusable(supported, "%q is not the address of a source", remote.Redact(raw))
	}
	parsed := address{URL: url.URL{Scheme: "ssh", Host: parts[2], Path: parts[3]}, raw: raw, scp: true}
	if parts[1] != "" {
		parsed.User = url.User(parts[1])
	}
	return parsed, nil
}

const supported = "Use https://, ssh://, user@host:path, git://, file://, oci://, s3:// or an absolute path."

func parseURL(raw, scheme string) (address, error) {
	switch scheme {
	case "git+ssh", "ssh+git":
		scheme = "ssh"
	case "http", "https", "ssh", "git":
	default:
		return address{}, remote.Unusable(supported, "%q has an unknown scheme", remote.Redact(raw))
	}
	parsed, err := remote.Parse(raw)
	if err != nil {
		return address{}, err
	}
	parsed.Scheme = scheme
	return address{URL: *parsed, raw: raw}, nil
}

func localPath(rest string) string {
	if plain, err := url.PathUnescape(rest); err == nil {
		rest = plain
	}
	rest = strings.TrimPrefix(rest, "localhost")
	if filepath.VolumeName(strings.TrimPrefix(rest, "/")) != "" {
		rest = strings.TrimPrefix(rest, "/")
	}
	return filepath.Clean(filepath.FromSlash(rest))
}

func (a address) local() bool { return a.Scheme == "file" }

// String leaves out credentials.
func (a address) String() string { return remote.Redact(a.raw) }

// relative resolves a submodule's URL. Only the path changes, so credentials stay with their host.
func (a address) relative(name string) string {
	moved := a.URL
	moved.Path, moved.RawPath = path.Join(filepath.ToSlash(a.Path), name), ""
	if a.scp {
		return strings.TrimSuffix(a.raw, a.Path) + moved.Path
	}
	return moved.String()
}

// Identity is the same for every spelling of a repository's URL: HTTPS or SSH,
// any user, port or case, with or without ".git". It is empty for a bad URL.
func Identity(raw string) string {
	parsed, err := parseAddress(raw)
	if err != nil {
		return ""
	}
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(parsed.Hostname()), "altssh."), "ssh.")
	name := strings.TrimSuffix(strings.Trim(strings.ToLower(filepath.ToSlash(parsed.Path)), "/"), ".git")
	return host + "/" + name
}
