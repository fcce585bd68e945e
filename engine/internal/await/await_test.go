package await

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestNotifyCoalescesAndSkipsThoseWhoHaveLeft(t *testing.T) {
	var s Signal
	stays, _ := s.Subscribe()
	left, leave := s.Subscribe()
	leave()
	s.Notify()
	s.Notify()
	if len(stays) != 1 || len(left) != 0 {
		t.Errorf("they got %d and %d signals", len(stays), len(left))
	}
}

func TestUntilMissesNoChangeDuringItsCheck(t *testing.T) {
	var s Signal
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	checks := 0
	err := s.Until(ctx, func() bool {
		s.Notify()
		checks++
		return checks == 3
	})
	if err != nil || checks != 3 || len(s.listeners) != 0 {
		t.Errorf("got %v after %d checks, with %d listeners left", err, checks, len(s.listeners))
	}
}

func TestWaitsEndWithTheirContext(t *testing.T) {
	halted := errors.New("halted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(halted)
	Sleep(ctx, time.Hour)
	for holds, want := range map[bool]error{false: halted, true: nil} {
		if err := new(Signal).Until(ctx, func() bool { return holds }); !errors.Is(err, want) {
			t.Errorf("where the condition is %t, got %v", holds, err)
		}
	}
}
