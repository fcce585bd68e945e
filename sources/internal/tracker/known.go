package tracker

import "github.com/reconsole/reconsole/sources/internal/remote"

// Known returns a target's last answer, however old, and never asks the server. It is nil before the first answer.
func (t *Tracker) Known(wanted remote.Target) *Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.targets[wanted]; known != nil {
		return known.answer
	}
	return nil
}
