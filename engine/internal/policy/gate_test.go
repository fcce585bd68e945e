package policy

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestFirstSyncAllowed(t *testing.T) {
	auto := api.Bare{Auto: true}
	for name, row := range map[string]struct {
		options        api.Options
		loopback, want bool
	}{
		"a runner needs no yes":                       {api.Options{Mode: api.Headless}, false, true},
		"a console does":                              {api.Options{Mode: api.Console}, false, false},
		"so does --auto on a remote cluster":          {api.Options{Mode: api.Console, Bare: auto}, false, false},
		"--auto on a local cluster needs none":        {api.Options{Mode: api.Console, Bare: auto}, true, true},
		"--auto with --yes has it":                    {api.Options{Mode: api.Console, Bare: auto, Yes: true}, false, true},
		"--yes and a local cluster need --auto still": {api.Options{Mode: api.Console, Yes: true}, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := FirstSyncAllowed(row.options, row.loopback); got != row.want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestGate(t *testing.T) {
	synced := &record.Record{LastAttempted: "r1"}
	for name, row := range map[string]struct {
		gate    Gate
		record  *record.Record
		waiting string
		open    bool
	}{
		"an automated app that has been synced is open":     {Gate{AutoSync: true}, synced, "", true},
		"any other is closed, and waits for nothing":        {Gate{RecordLost: true, SourceBehind: true}, record.None, "", false},
		"a lost record is named before the first sync":      {Gate{AutoSync: true, RecordLost: true}, record.None, "record was deleted", false},
		"the first sync is named before the source":         {Gate{AutoSync: true, SourceBehind: true}, record.None, "first sync", false},
		"the source is named before the definition":         {Gate{AutoSync: true, SourceBehind: true, DefinitionBehind: true}, synced, "source is down", false},
		"allowing a first sync lifts no other reason":       {Gate{AutoSync: true, FirstSyncAllowed: true, DefinitionBehind: true}, record.None, "another definition", false},
		"a pause is not the gate's business, so it is open": {Gate{AutoSync: true}, &record.Record{LastAttempted: "r1", Pause: &record.Hold{}}, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			waiting, open := row.gate.Waiting(row.record), row.gate.Open(row.record)
			if !says(waiting, row.waiting) || open != row.open {
				t.Errorf("waiting %q, open %v", waiting, open)
			}
		})
	}
}

// says reports whether a text has a part. An empty part stands for an empty text.
func says(text, part string) bool {
	return (text == "") == (part == "") && strings.Contains(text, part)
}
