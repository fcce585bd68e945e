package backoff

import (
	"testing"
	"time"
)

func TestFail(t *testing.T) {
	now := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		failures, factor int
		first, want      time.Duration
	}{
		"the first wait":                {0, 2, time.Second, time.Second},
		"it grows by the factor":        {2, 3, time.Second, 9 * time.Second},
		"a factor of one keeps it":      {9, 1, time.Second, time.Second},
		"it stops at the longest":       {6, 2, time.Second, time.Minute},
		"so does the first wait":        {0, 2, time.Hour, time.Minute},
		"many failures do not overflow": {1000, 2, time.Second, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			b := Backoff{Failures: c.failures}
			if !b.Due(now) {
				t.Error("it is not due before a wait has begun")
			}
			if got := b.Fail(now, c.first, time.Minute, c.factor); got != c.want || b.Failures != c.failures+1 || b.Due(now.Add(got-1)) || !b.Due(now.Add(got)) {
				t.Errorf("got %s and %+v", got, b)
			}
		})
	}
}
