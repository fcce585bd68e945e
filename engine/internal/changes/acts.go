package changes

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// longestAct is how long after its start an action in reconsole may write. It may first wait for a pause to take hold.
const longestAct = time.Minute

// nameActors names the people behind reconsole's writes of one object, where managedFields does not: a removed field has no
// manager, and a pause has reconsole as its manager.
func nameActors(acts []record.Moment, writes []*write) {
	for _, act := range slices.Backward(acts) {
		for _, w := range writes {
			if !w.mayBeSince(act.Time.Add(-lag)) || w.Time.After(act.Time.Add(longestAct)) {
				continue
			}
			removed := w.author.unknown() && slices.ContainsFunc(w.fields, func(f field) bool {
				return f.after.is(known(nil)) && act.HasRemoved(w.Object, f.path.String())
			})
			if removed && w.undated {
				w.Time, w.undated = act.Time, false
			}
			if removed || w.Steers() && (!w.resumes() || act.Kind == record.Pause && strings.HasPrefix(act.Text, "Resume")) {
				w.author = author{act.By, api.WriterPerson}
			}
			if removed {
				break
			}
		}
	}
	slices.SortStableFunc(writes, oldestFirst)
}
