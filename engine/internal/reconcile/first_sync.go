package reconcile

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/policy"
)

// firstSync says whether the first sync of an app in a cluster needs a person; see policy.Gate.
type firstSync struct {
	allowed    bool
	remoteSign string
}

// judgeFirstSync finds out in the background whether the cluster is local, if the first sync depends on that.
// Until then it counts as remote.
func (c *Cluster) judgeFirstSync(l *Loop) {
	ifRemote, ifLocal := policy.FirstSyncAllowed(l.Options, false), policy.FirstSyncAllowed(l.Options, true)
	c.firstSync.Store(&firstSync{allowed: ifRemote})
	if ifRemote == ifLocal || !l.Continuous() {
		return
	}
	if slices.Contains(l.Options.ConfirmContexts, c.Name) {
		c.firstSync.Store(&firstSync{remoteSign: "its context has the setting confirm"})
		return
	}
	l.Go(func() {
		for retry := (backoff.Backoff{}); l.ctx.Err() == nil; {
			sign, err := c.Client.RemoteSign(l.ctx)
			if err == nil {
				c.firstSync.Store(&firstSync{allowed: sign == "", remoteSign: sign})
				for _, a := range l.Apps.All() {
					a.Requeue(0)
				}
				return
			}
			await.Sleep(l.ctx, retry.Fail(time.Now(), backoff.First, l.Options.Interval, 2))
		}
	})
}
