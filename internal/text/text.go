// Package text prepares strings from clusters and repositories for a terminal. It must not add colour or lay
// out a screen.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Inert escapes whatever a terminal would act on instead of printing: control characters, invalid bytes and
// direction overrides. Line feeds and tabs stay.
func Inert(s string) string {
	if !strings.ContainsFunc(s, isActive) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size > 1, !isActive(r):
			out.WriteString(s[:size])
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		s = s[size:]
	}
	return out.String()
}

func isActive(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7f || r < ' ' && r != '\n' && r != '\t'
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

var flatten = strings.NewReplacer("\n", `\n`, "\t", "    ")

// Line is Inert for a place that holds one line, such as a table's cell.
func Line(s string) string {
	s = Inert(s)
	if strings.ContainsAny(s, "\n\t") {
		return flatten.Replace(s)
	}
	return s
}

// Age rounds a duration down to its largest unit: "45s", "3m", "5h", "12d".
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// ParseDuration is time.ParseDuration that also reads whole days, as Age writes them.
func ParseDuration(written string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(written, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 12); err == nil {
			return time.Duration(n) * 24 * time.Hour, nil
		}
	}
	return time.ParseDuration(written)
}

// Ago gives "3m ago", or nothing for the zero time.
func Ago(then, now time.Time) string {
	if then.IsZero() {
		return ""
	}
	return Age(now.Sub(then)) + " ago"
}

// Count gives "1 app" or "3 apps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Revision shortens a commit hash or a digest, and leaves a tag or version whole.
func Revision(revision string) string {
	hash := strings.TrimPrefix(revision, "sha256:")
	if len(hash) >= 32 && strings.Trim(hash, "0123456789abcdef") == "" {
		return hash[:7]
	}
	return revision
}
