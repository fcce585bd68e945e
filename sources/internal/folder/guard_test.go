package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

func TestHowLongAHoldLasts(t *testing.T) {
	const gone = "gone"
	for name, c := range map[string]struct {
		// file gets content, or goes.
		file, content string
		attended      bool
		after         time.Duration
		want          string
	}{
		"a save":                         {file: "a.yaml", content: "b"},
		"a file has just gone":           {file: "a.yaml", content: gone, after: time.Second, want: "has just vanished"},
		"a file stays gone":              {file: "a.yaml", content: gone, after: vanishedGrace},
		"a file has just been emptied":   {file: "a.yaml", after: vanishedGrace, want: "has just become empty"},
		"a file stays empty":             {file: "a.yaml", after: emptiedGrace},
		"an editor's swap file has gone": {file: ".a.yaml.swp", content: gone},
		"Git holds its lock":             {file: ".git/index.lock", after: 5 * time.Second, want: "Git to finish"},
		"Git has left its lock behind":   {file: ".git/index.lock", after: time.Minute, want: "stopped: waiting for Git"},
		"a stash restores its files":     {file: ".git/index.stash.7.lock", want: "Git to finish"},
		"Git has just written":           {file: ".git/index", want: "Git to finish"},
		"Git has just written, by hand":  {file: ".git/index", attended: true},
		"Git wrote a second ago":         {file: ".git/index", after: time.Second},
		"a revert has stopped":           {file: ".git/REVERT_HEAD", want: "stopped: waiting for the revert"},
		"a merge has stashed changes":    {file: ".git/MERGE_AUTOSTASH", want: "stopped: waiting for the merge"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, began := t.TempDir(), time.Now()
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			write := func(name, content string) {
				name = filepath.Join(dir, name)
				must(os.MkdirAll(filepath.Dir(name), 0o755))
				must(os.WriteFile(name, []byte(content), 0o600))
				must(os.Chtimes(name, began, began))
			}
			read := func() []*Reading {
				folder, err := Open(dir, true)
				must(err)
				reads := tree.NewReads()
				_, _ = folder.FS.Recording(reads).ReadFile("a.yaml")
				_, _ = folder.FS.Recording(reads).ReadFile(".a.yaml.swp")
				return []*Reading{folder.Reading(reads)}
			}
			for _, name := range []string{".git/HEAD", "a.yaml", ".a.yaml.swp"} {
				write(name, "a")
			}
			check := Check{Trusted: read(), Unattended: !c.attended}
			if write(c.file, c.content); c.content == gone {
				must(os.Remove(filepath.Join(dir, c.file)))
			}
			check.Readings = read()

			var guard Guard
			guard.Hold(check, began)
			got := ""
			if hold := guard.Hold(check, began.Add(c.after)); hold != nil && hold.Stopped {
				got = "stopped: " + hold.Reason
			} else if hold != nil {
				got = hold.Reason
			}
			if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || strings.HasPrefix(got, "stopped") != strings.HasPrefix(c.want, "stopped") {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
