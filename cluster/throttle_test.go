package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottle(t *testing.T) {
	admitted := func(ctx context.Context, roundTrip, within time.Duration) (count int) {
		limit := newThrottle()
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
		urgent            bool
		roundTrip, within time.Duration
		want              int
	}{
		"a near server gets few requests at once":     {false, time.Millisecond / 2, slowRequest / 2, leastInFlight},
		"a distant one gets many":                     {false, 50 * time.Millisecond, slowRequest / 2, mostInFlight},
		"requests that hang make room, up to a limit": {false, time.Millisecond / 2, time.Minute, mostInFlight},
		"urgent ones never wait":                      {true, time.Millisecond / 2, slowRequest / 2, 100},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.urgent {
					ctx = Urgent(ctx)
				}
				if got := admitted(ctx, c.roundTrip, c.within); got != c.want {
					t.Errorf("%d were admitted, want %d", got, c.want)
				}
			})
		})
	}
}

func TestBulkRequestsGiveWayForAMomentOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := newThrottle()
		_, _ = limit.admit(Urgent(t.Context()))
		for _, want := range []time.Duration{rightOfWay, 0} {
			began := time.Now()
			done, err := limit.admit(t.Context())
			if err != nil || time.Since(began) != want {
				t.Fatalf("it waited %s, want %s (%v)", time.Since(began), want, err)
			}
			done()
		}
	})
}
