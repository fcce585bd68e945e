package remote

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// plainParameters are the query parameters known to hold no credential.
var plainParameters = []string{"ref", "version", "submodules", "timeout", "region", "endpoint"}

var (
	hostAndPort = regexp.MustCompile(`^(\[[^\]]*\]|[^:]+)(:\d+)?$`)
	urlInText   = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"'<>]*[^\s"'<>:,.)]`)
)

// Redact strips credentials from a URL, also from one that does not parse.
// An SSH user's name stays: it is part of the address.
func Redact(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		// user:password@host/path, as opposed to user@host:path and /a/path.
		if user, host, found := cutUser(address); found && strings.Contains(user, ":") && !strings.Contains(user, `\`) {
			return host
		}
		return address
	}
	if strings.EqualFold(scheme, "file") {
		return address
	}
	user, rest, found := cutUser(rest)
	rest, query, _ := strings.Cut(rest, "?")
	if found && strings.Contains(strings.ToLower(scheme), "ssh") {
		name, _, _ := strings.Cut(user, ":")
		rest = name + "@" + rest
	}
	return scheme + "://" + rest + plainQuery(query)
}

// cutUser splits what follows a scheme at the end of its user information.
func cutUser(rest string) (user, host string, found bool) {
	authority := rest[:strings.IndexAny(rest+"/", "/?")]
	at := strings.LastIndex(authority, "@")
	if authority != "" && !hostAndPort.MatchString(authority[at+1:]) {
		at = strings.LastIndex(rest, "@") // a password with a slash or question mark in it
	}
	if at < 0 {
		return "", rest, false
	}
	return rest[:at], rest[at+1:], true
}

func plainQuery(query string) string {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); slices.Contains(plainParameters, key) {
			if plain, err := url.QueryUnescape(value); key == "endpoint" && err == nil && Redact(plain) != plain {
				pair = key + "=" + Redact(plain)
			}
			kept = append(kept, pair)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "?" + strings.Join(kept, "&")
}

// Scrub makes an error text from a server or a library safe to show. The result is one short line, without
// control codes, credentials in URLs, or any of the secrets.
func Scrub(text string, secrets ...string) string {
	text = urlInText.ReplaceAllStringFunc(text, Redact)
	for _, secret := range secrets {
		if len(secret) > 3 {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if text = strings.Join(words, " "); len(text) > 400 {
		text = strings.ToValidUTF8(text[:400], "") + "…"
	}
	return text
}

// SecretsOf lists the credentials written in a URL.
func SecretsOf(address string) []string {
	_, rest, _ := strings.Cut(address, "://")
	user, _, _ := cutUser(rest)
	if _, password, found := strings.Cut(user, ":"); found && password != "" && password != "x-oauth-basic" {
		user = password
	} else if strings.Contains(address, "ssh://") {
		return nil
	} else {
		user, _, _ = strings.Cut(user, ":")
	}
	plain, _ := url.PathUnescape(user)
	return []string{user, plain}
}
