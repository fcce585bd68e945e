package sources

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

const (
	// lookAgainAfter is the pause between two looks at a folder that is between two states.
	lookAgainAfter = 15 * time.Millisecond
	// longestWait bounds the wait for a folder that never comes to rest.
	longestWait = 20 * time.Second
)

// attempt is one reading of an app's files, which may have been changing meanwhile.
type attempt struct {
	readings []*folder.Reading
	// digest sums up the result. It is nil if there is no such sum.
	digest func() string
	err    error
}

// consistently calls read until the local files that it has read are one state that the user really had. It
// returns the error of that call. If Git is stopped halfway, that is the error, or else the warning.
func (s *Store) consistently(ctx context.Context, request Request, read func() attempt) (warning string, err error) {
	a := s.app(request)
	w := waiter{progress: request.Progress}
	var earlier struct {
		digest string
		mark   folder.Mark
	}
	for {
		got := read()
		check := folder.Check{Readings: got.readings, Trusted: a.trustedReadings(), Unattended: s.isWatched(a)}
		if len(got.readings) == 0 || slices.Equal(got.readings, check.Trusted) {
			a.setStopped(nil)
			return "", got.err
		}
		if got.err != nil || !check.Unattended {
			// A failure applies nothing, and whoever does not watch has chosen the moment.
			check.Trusted = nil
		}
		mark := folder.MarkOf(got.readings)
		hold := s.guard.Hold(check, time.Now())
		switch {
		case hold == nil:
		case !hold.Stopped:
			for ; hold != nil && !hold.Stopped; hold = s.guard.Hold(check, time.Now()) {
				if err := w.pause(ctx, hold.Reason); err != nil {
					a.readFailed.Store(true)
					return "", err
				}
			}
			continue
		case s.refuseUnfinished:
			a.setStopped(hold)
			return "", fault.New(fault.Read, fault.Unfinished, hold.Remedy, "%s", hold.Reason)
		default:
			a.setStopped(hold)
			return "This may be a mix of two states, and a sync would be " + hold.Reason + ".", got.err
		}

		verdict := mark.Confirm()
		if verdict == folder.Changed && got.digest != nil {
			// A log in a chart's folder never stops changing, and changes no object.
			digest := got.digest()
			if digest == earlier.digest && mark.SameGit(earlier.mark) {
				verdict = folder.Steady
			}
			earlier.digest, earlier.mark = digest, mark
		}
		if verdict == folder.Steady {
			if a.setStopped(nil); got.err == nil {
				a.trust(got.readings)
			}
			return "", got.err
		}
		// The change may have come before its file was watched.
		a.report()
		switch {
		case verdict != folder.Replaced:
		case got.err != nil:
			return "", got.err
		default:
			return "", fault.New(fault.Read, fault.Unfinished, "Try again.", "a folder or file was replaced while it was being read")
		}
		if err := w.pause(ctx, "waiting for the files to stop changing"); err != nil {
			return "", err
		}
	}
}

// waiter paces one wait, and says what it is for.
type waiter struct {
	progress    func(string)
	reason      string
	began, told time.Time
}

func (w *waiter) pause(ctx context.Context, reason string) error {
	now := time.Now()
	if w.began.IsZero() {
		w.began = now
	}
	if now.Sub(w.began) > longestWait {
		return fault.New(fault.Read, fault.Unfinished, "Stop the program that keeps writing there.", "%s, for over %s", reason, longestWait)
	}
	// The line is repeated, so that a wait is not taken for a hang.
	if w.progress != nil && (reason != w.reason || now.Sub(w.told) > time.Second/2) {
		w.reason, w.told = reason, now
		w.progress(reason)
	}
	select {
	case <-time.After(lookAgainAfter):
		return nil
	case <-ctx.Done():
		return fault.New(fault.Read, fault.Unfinished, "Try again.", "stopped %s: %v", reason, ctx.Err())
	}
}

// valuesReadings reads the files of --values just before a render does, since that reads them outside any tree.
func valuesReadings(request Request, index int) (readings []*folder.Reading) {
	flags := request.Sources[index].Fallback
	if flags == nil || request.Untrusted {
		return nil
	}
	for _, name := range flags.ValueFiles {
		// The render reports a file that cannot be read.
		if local, err := folder.OpenExactly(name); err == nil {
			reads := tree.NewReads()
			_, _ = local.FS.Recording(reads).ReadFile(local.Base)
			readings = append(readings, local.Reading(reads))
		}
	}
	return readings
}
