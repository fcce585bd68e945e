package logmerge

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestMerging(t *testing.T) {
	following := Options{Delay: 2 * time.Second, Silence: 5 * time.Second, Patience: 9 * time.Second}
	// A script has these steps: "?a" awaits the Pod a, and ".a" says that it has caught up. "a3" is its line of second 3,
	// and "a!" its notice. "+2" lets two seconds pass and takes what is due. want has "|" after each take.
	for name, c := range map[string]struct {
		options      Options
		script, want string
	}{
		"earlier lines are interleaved":          {Options{}, "?a ?b a1 a4 .a b2 b3 b5 .b +0", "a1 b2 b3 a4 b5 |"},
		"nothing passes a Pod that has not sent": {Options{}, "?a ?b a2 .a +999 b1 .b +0", "| b1 a2 |"},
		"what is certain is not held":            {Options{}, "?a ?b a1 a5 b3 +0 b4 .b .a +0", "a1 | b3 b4 a5 |"},
		"equal times go by name":                 {Options{}, "?a ?b b1 b2 a1 +0 a1 .a .b +0", "| a1 a1 b1 b2 |"},
		"a Pod's own order stays":                {Options{}, "a5 a1 b3 +0", "b3 a5 a1 |"},
		"a notice follows its Pod's last line":   {Options{}, "a2 a! a4 b1 b3 +0", "b1 a2 a! b3 a4 |"},
		"a followed line waits for older ones":   {following, "a5 +1 b4 +1", "| b4 a5 |"},
		"but a newer one has its own wait":       {following, "a5 +1 b6 +1 +1", "| a5 | b6 |"},
		"a silent Pod holds up nothing":          {following, "?a ?b .b a1 .a +2 a2 +2", "a1 | a2 |"},
		"a fast clock delays no line":            {following, "a900 +2 b1 +2", "a900 | b1 |"},
		"a line that is too late is still shown": {following, "a5 +2 b4 +2", "a5 | b4 |"},
		"earlier lines outwait the delay":        {following, "?a ?b a2 .a +4 b1 .b +0", "| b1 a2 |"},
		"a Pod that hangs is given up on":        {following, "?a ?b a2 .a +4 +1 b1 +2", "| b! a2 | b1 |"},
		"and so is one that trickles":            {following, "?a ?b a9 .a +4 b1 +4 b2 +1", "| | b! b1 b2 a9 |"},
	} {
		t.Run(name, func(t *testing.T) {
			m, now := New(c.options), time.Unix(5000, 0)
			var got []string
			for step := range strings.FieldsSeq(c.script) {
				number, _ := strconv.Atoi(step[1:])
				switch step[0] {
				case '?':
					m.Await(step[1:], now)
				case '.':
					m.CaughtUp(step[1:])
				case '+':
					now = now.Add(time.Duration(number) * time.Second)
					for _, line := range m.Due(now) {
						if line.Notice {
							line.Text = line.Pod + "!"
						}
						got = append(got, line.Text)
					}
					got = append(got, "|")
				default:
					line := api.LogLine{Pod: step[:1], Text: step, Notice: step[1] == '!'}
					if !line.Notice {
						line.Time = time.Unix(int64(number), 0)
					}
					m.Add(line, now)
				}
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if rest := m.Rest(); len(rest)+len(m.pods)+len(m.byArrival) > 0 {
				t.Errorf("left over: the lines %v, and %d Pods", rest, len(m.pods))
			}
		})
	}
}
