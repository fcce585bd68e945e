package lease

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
)

func run(t *testing.T, name string, test func(*testing.T, *server)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newServer()) }) })
}

func TestHowLongAProcessMayWrite(t *testing.T) {
	outage := func(lasting time.Duration) func(*process) {
		return func(p *process) {
			p.cache.down.Store(true)
			pass(lasting)
			p.cache.down.Store(false)
		}
	}
	for name, c := range map[string]struct {
		event func(*process)
		// after is the time from the end of the event to the check.
		after    time.Duration
		mayWrite bool
	}{
		"for as long as it renews":            {func(*process) {}, time.Hour, true},
		"through an outage of ten seconds":    {outage(10 * time.Second), time.Minute, true},
		"not at eleven":                       {outage(11 * time.Second), 0, false},
		"not again once the server is back":   {outage(11 * time.Second), time.Minute, false},
		"not after its Lease was deleted":     {func(p *process) { p.cache.remove(p.key) }, 5 * time.Second, false},
		"while answers are slow":              {func(p *process) { p.cache.latency.Store(int64(4 * time.Second)) }, time.Minute, true},
		"not by an answer that came too late": {func(p *process) { p.cache.latency.Store(int64(7 * time.Second)) }, 12 * time.Second, false},
	} {
		run(t, name, func(t *testing.T, s *server) {
			p := s.start(t, "")
			c.event(p)
			if pass(c.after); p.mayWrite() != c.mayWrite {
				t.Errorf("may write: %t", p.mayWrite())
			}
			if pass(time.Second); (p.changes.Load() == 0) != c.mayWrite {
				t.Errorf("it was told of %d changes", p.changes.Load())
			}
		})
	}
}

func TestAcquireAndRelease(t *testing.T) {
	run(t, "a process has one Lease, and a release deletes it", func(t *testing.T, s *server) {
		p := s.start(t, "")
		if key, err := p.own.Acquire(t.Context(), "someone", "other"); err != nil || key != p.key || len(s.all()) != 1 {
			t.Errorf("got %s, %v", key, err)
		}
		p.own.Release(t.Context())
		if pass(time.Minute); p.mayWrite() || len(s.all()) > 0 || !errors.Is(p.own.Check(cluster.Key{}), ErrLost) {
			t.Errorf("it may still write, or left %v", s.all())
		}
	})
	run(t, "a Lease that has lapsed is replaced, and never valid again", func(t *testing.T, s *server) {
		p := s.start(t, "")
		p.cache.down.Store(true)
		pass(time.Minute)
		p.cache.down.Store(false)
		key, err := p.own.Acquire(t.Context(), "someone", "prod")
		if err != nil || p.own.Check(key) != nil || p.mayWrite() || s.all()[p.key] != nil {
			t.Errorf("got %s and %v after %s", key, err, p.key)
		}
		if !p.peers.Alive(t.Context(), key) || p.peers.Alive(t.Context(), p.key) {
			t.Error("the process does not know which of its Leases is alive")
		}
	})
	run(t, "it is made in the first namespace that allows it", func(t *testing.T, s *server) {
		own := newOwn(&connection{server: s}, Options{})
		defer own.Release(t.Context())
		if _, err := own.Acquire(t.Context(), "someone", "closed"); !apierrors.IsForbidden(err) || own.Key() != (cluster.Key{}) {
			t.Errorf("got %v and the Lease %s", err, own.Key())
		}
		if key, err := own.Acquire(t.Context(), "someone", "closed", "prod", "other"); err != nil || key.Namespace != "prod" || len(s.all()) != 1 {
			t.Errorf("got %s, %v", key, err)
		}
	})
}

func TestAProcessStopsWritingBeforeOthersTakeItForDead(t *testing.T) {
	for crashAt := time.Duration(0); crashAt < 12*time.Second; crashAt += 1300 * time.Millisecond {
		run(t, fmt.Sprint("cut off after ", crashAt), func(t *testing.T, s *server) {
			holder, other := s.start(t, ""), s.start(t, "")
			var lastWrite time.Time
			for began := time.Now(); other.peers.Alive(t.Context(), holder.key); pass(100 * time.Millisecond) {
				if holder.cache.down.Store(time.Since(began) >= crashAt); holder.mayWrite() {
					lastWrite = time.Now()
				}
				if time.Since(began) > crashAt+16*time.Second {
					t.Fatal("it still counts as alive")
				}
			}
			if margin := time.Since(lastWrite); margin < 4*time.Second {
				t.Errorf("taken for dead %s after it could last write", margin)
			}
		})
	}
}

// leftBehind stores a Lease that nobody renews.
func (s *server) leftBehind(name string, renewed time.Time, labels map[string]string) cluster.Key {
	return s.store(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name, Labels: labels},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: renewed}},
	}).Key
}

func TestAnotherClockIsTrustedOnlyBeyondAnySkew(t *testing.T) {
	for name, c := range map[string]struct {
		skew         time.Duration
		aliveAtFirst bool
	}{
		"nine minutes behind":   {-9 * time.Minute, true},
		"an hour ahead":         {time.Hour, true},
		"eleven minutes behind": {-11 * time.Minute, false},
	} {
		run(t, name, func(t *testing.T, s *server) {
			p, key := s.start(t, ""), s.leftBehind("reconsole-a", time.Now().Add(c.skew), nil)
			if alive := p.peers.Alive(t.Context(), key); alive != c.aliveAtFirst {
				t.Errorf("alive at first: %t", alive)
			}
			// The death is reported although nobody asks.
			if pass(15 * time.Second); p.changes.Load() != 1 || p.peers.Alive(t.Context(), key) {
				t.Errorf("not dead after 15 seconds, or told of %d changes", p.changes.Load())
			}
		})
	}
}

func TestInDoubtAPeerIsAlive(t *testing.T) {
	for name, trouble := range map[string]func(holder, other *process){
		"the watch lags behind its renewals": func(_, other *process) { other.cache.stall() },
		"its Lease cannot be read":           func(holder, other *process) { holder.cache.down.Store(true); other.cache.down.Store(true) },
		"its death cannot be confirmed": func(holder, other *process) {
			other.cache.stall()
			holder.cache.down.Store(true)
			other.cache.down.Store(true)
		},
	} {
		run(t, name, func(t *testing.T, s *server) {
			holder, other := s.start(t, ""), s.start(t, "")
			trouble(holder, other)
			for second := range 60 {
				if pass(time.Second); !other.peers.Alive(t.Context(), holder.key) {
					t.Fatalf("taken for dead after %d seconds", second+1)
				}
			}
		})
	}
	run(t, "the watch has not shown its new Lease", func(t *testing.T, s *server) {
		other := s.start(t, "")
		other.cache.stall()
		if !other.peers.Alive(t.Context(), s.start(t, "").key) {
			t.Error("taken for dead")
		}
	})
}

func TestAReleaseIsNoticedAtOnceAndLaterForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		holder, other := s.start(t, ""), s.start(t, "")
		other.peers.Alive(t.Context(), holder.key)
		holder.own.Release(t.Context())
		other.peers.Notice(holder.key)
		if pass(0); other.changes.Load() != 1 || other.peers.Alive(t.Context(), holder.key) {
			t.Errorf("alive, or told of %d changes", other.changes.Load())
		}
		if pass(time.Minute); other.cache.wanted.Load() != 0 {
			t.Error("the deleted Lease is still followed")
		}
	})
}

func TestWhoDeletesADeadLease(t *testing.T) {
	ours := map[string]string{managedByLabel: managedBy}
	for name, c := range map[string]struct {
		group, name string
		labels      map[string]string
		deleted     bool
	}{
		"a runner deletes one of reconsole's": {"runners", "reconsole-a", ours, true},
		"but not one without the label":       {"runners", "reconsole-a", nil, false},
		"nor one with another name":           {"runners", "kube-scheduler", ours, false},
		"a console deletes none":              {"", "reconsole-a", ours, false},
	} {
		run(t, name, func(t *testing.T, s *server) {
			key := s.leftBehind(c.name, time.Now(), c.labels)
			p, living := s.start(t, c.group), s.start(t, "")
			if !c.deleted {
				// As if a record named it as its holder. A runner finds its own kind without that.
				p.peers.Alive(t.Context(), key)
			}
			if pass(time.Minute); (s.all()[key] == nil) != c.deleted || !living.mayWrite() || !p.mayWrite() {
				t.Errorf("these Leases remain: %v", s.all())
			}
		})
	}
}

func TestReplicasAgreeOnWhoGetsAnApp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		holder, second, third, outsider := s.start(t, "runners"), s.start(t, "runners"), s.start(t, "runners"), s.start(t, "others")
		claims := func(p *process, app int) bool {
			return p.peers.ShouldTakeOver(t.Context(), fmt.Sprint("app-", app), holder.key)
		}
		// With this many, each replica is as good as certain to get some.
		const apps = 90
		var ofSecond []int
		moved := 0
		for app := range apps {
			bySecond, byThird := claims(second, app), claims(third, app)
			if (bySecond && byThird) || claims(holder, app) || claims(outsider, app) {
				t.Errorf("app %d is claimed twice, by its holder, or by another group", app)
			}
			if bySecond {
				ofSecond = append(ofSecond, app)
			}
			if bySecond || byThird {
				moved++
			}
		}
		if len(ofSecond) == 0 || moved == len(ofSecond) || moved == apps {
			t.Errorf("of %d apps %d move, %d of them to the second replica", apps, moved, len(ofSecond))
		}
		third.own.Release(t.Context())
		for _, app := range ofSecond {
			if !claims(second, app) || claims(third, app) {
				t.Errorf("app %d moved because another replica left", app)
			}
		}
	})
}
