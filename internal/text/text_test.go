package text

import (
	"testing"
	"time"
)

func TestInert(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"keeps ordinary text":          {"数据 🚀\ta\nb \ufffd", "数据 🚀\ta\nb \ufffd"},
		"spells out an escape":         {"\x1b]0;title\a", `\x1b]0;title\x07`},
		"spells out a carriage return": {"ok\rbad", `ok\x0dbad`},
		"spells out a C1 control":      {"\u009b2J", `\u009b2J`},
		"spells out an invalid byte":   {"\x9b2J", `\x9b2J`},
		"spells out an override":       {"a\u202eb", `a\u202eb`},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Inert(c.in); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if got := Line("a\nb\tc"); got != `a\nb    c` {
		t.Errorf("Line gave %q", got)
	}
}

func TestAge(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59 * time.Second: "59s", 200 * time.Second: "3m",
		90 * time.Minute: "90m", 5 * time.Hour: "5h", 50 * time.Hour: "2d",
	} {
		if got := Age(d); got != want {
			t.Errorf("Age(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestRevision(t *testing.T) {
	const hash = "3f2a91c0d4e5f60718293a4b5c6d7e8f90123456"
	for in, want := range map[string]string{hash: "3f2a91c", "sha256:" + hash: "3f2a91c", "6.14.1": "6.14.1"} {
		if got := Revision(in); got != want {
			t.Errorf("Revision(%q) = %q, want %q", in, got, want)
		}
	}
}
