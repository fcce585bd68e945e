package cluster

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottle(t *testing.T) {
	admitted := func(ctx context.Context, loopback bool, roundTrip, within time.Duration) (count int) {
		limit := newThrottle(loopback)
		limit.answered(roundTrip)
		ctx, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		for ; count < 100; count++ {
			if _, err := limit.admit(ctx); err != nil {
				break
			}
		}
		return count
	}
	for name, c := range map[string]struct {
		urgent, loopback  bool
		roundTrip, within time.Duration
		want              int
	}{
		"a near server gets few requests at once":        {false, false, time.Millisecond / 2, slowRequest / 2, leastInFlight},
		"a distant one gets many":                        {false, false, 50 * time.Millisecond, slowRequest / 2, mostInFlight},
		"one on this machine gets as many as it can use": {false, true, time.Millisecond / 2, slowRequest / 2, min(leastInFlight, runtime.NumCPU()+1)},
		"one behind a tunnel gets many too":              {false, true, 50 * time.Millisecond, slowRequest / 2, mostInFlight},
		"requests that hang make room, up to a limit":    {false, false, time.Millisecond / 2, time.Minute, mostInFlight},
		"urgent ones never wait":                         {true, false, time.Millisecond / 2, slowRequest / 2, 100},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.urgent {
					ctx = Urgent(ctx)
				}
				if got := admitted(ctx, c.loopback, c.roundTrip, c.within); got != c.want {
					t.Errorf("%d were admitted, want %d", got, c.want)
				}
			})
		})
	}
}

func TestBulkRequestsGiveWayForAMomentOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := newThrottle(false)
		_, _ = limit.admit(Urgent(t.Context()))
		for _, want := range []time.Duration{urgentHeadStart, 0} {
			began := time.Now()
			done, err := limit.admit(t.Context())
			if err != nil || time.Since(began) != want {
				t.Fatalf("it waited %s, want %s (%v)", time.Since(began), want, err)
			}
			done()
		}
	})
}
