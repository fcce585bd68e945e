package remote

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNetrc(t *testing.T) {
	const host = "machine git.example "
	for name, test := range map[string]struct{ content, want string }{
		"one line":                      {host + "login ann password pw", "ann:pw"},
		"a line for each key, in CRLF":  {host + "\r\n\tlogin ann\r\n\tpassword pw\r\n", "ann:pw"},
		"the password first":            {host + "password pw login ann", "ann:pw"},
		"a host in capitals":            {"machine Git.Example login ann password pw", "ann:pw"},
		"quotes":                        {host + `login "ann" password "pw"`, "ann:pw"},
		"spaces in quotes":              {host + `password " p w  x" login ann`, "ann: p w  x"},
		"escapes in quotes":             {host + `login ann password "p\" \\w\x"`, `ann:p" \w\x`},
		"keywords in quotes":            {host + `login ann password "a machine b"`, "ann:a machine b"},
		"a quote at the end":            {host + `login ann password pw"`, `ann:pw"`},
		"a quote that is not closed":    {host + "password \"pw\nlogin \"ann\"", "ann:pw"},
		"a comment after a value":       {host + "# my work\nlogin ann password pw", "ann:pw"},
		"a macro":                       {"macdef init\ncd a b\n\n" + host + "login ann password pw", "ann:pw"},
		"a password that is not ASCII":  {host + "login ann password voilà1", "ann:voilà1"},
		"a password that starts with #": {host + "password #pw login ann", "ann:#pw"},
		"a login that is a keyword":     {host + "login default password pw", "default:pw"},
		"comments":                      {host + "\n# login old\n# password old\nlogin ann\npassword pw\n", "ann:pw"},
		"keys of other programs":        {host + "port 443 login ann protocol https password pw", "ann:pw"},
		"two entries for one host":      {host + "login old\n" + host + "login ann password pw\n" + host + "login bob password other", "ann:pw"},
		"two logins in one entry":       {host + "login ann password pw login bob password other", "ann:pw"},
		"an entry after the default":    {"default login bob password other\n" + host + "login ann password pw", "ann:pw"},
		"a file that is cut short":      {host + "login ann password pw\nmachine", "ann:pw"},
		"only the default":              {"default login bob password other", ""},
		"half an entry and a default":   {host + "login ann\ndefault login bob password other", ""},
		"another host":                  {"machine sub.git.example login bob password other", ""},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "netrc")
			if err := os.WriteFile(file, []byte(test.content), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Setenv("NETRC", file)
			got := ""
			if login := Netrc(&url.URL{Scheme: "https", Host: "git.example:8443"}); login != nil {
				password, _ := login.Password()
				got = login.Username() + ":" + password
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if login := Netrc(&url.URL{Scheme: "http", Host: "git.example"}); login != nil {
				t.Errorf("%s would be sent without TLS", login)
			}
		})
	}
}

// FuzzNetrc checks that any password can be written in quotes, whatever follows it.
func FuzzNetrc(f *testing.F) {
	f.Add(`p" \w #`, "macdef x\ndefault login \"b")
	f.Fuzz(func(t *testing.T, password, rest string) {
		_ = loginFor("git.example", netrcWords(rest))
		if password == "" || strings.Contains(password, "\n") {
			return
		}
		quoted := strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(password)
		login := loginFor("git.example", netrcWords(`machine git.example login ann password "`+quoted+`" `+rest))
		if got, _ := login.Password(); got != password {
			t.Fatalf("got %q", got)
		}
	})
}
