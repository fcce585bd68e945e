package plan

import (
	"encoding/json"
	"fmt"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/digest"
)

// Hash identifies what the plan writes, with the live values that it overwrites. A commit is refused if this differs from its preview's.
func (p *Plan) Hash() string { return p.hash(true) }

// SharedHash is Hash without values, so it may be stored in the record. Processes of other releases compare it with their own.
func (p *Plan) SharedHash() string { return p.hash(false) }

func (p *Plan) hash(values bool) string {
	parts := [][]byte{[]byte(p.Desired.Revision)}
	for _, s := range p.Steps {
		parts = append(parts, []byte(s.Stage+s.Confirmation), p.identify(s.Object, s.Action, s.Result, values))
	}
	return digest.Short(parts...)
}

// HashOf identifies what another controller's sync does to an object. Such a sync applies every change and every revert.
func HashOf(r *compare.Result) string {
	return digest.Short(Options{Changes: true, Reverts: true}.identify(r.Key, r.Action, r, true))
}

func (o Options) identify(key cluster.Key, action api.Change, r *compare.Result, values bool) []byte {
	id := fmt.Appendf(nil, "%v %s", key, action)
	if r == nil {
		return id
	}
	if r.Live != nil {
		id = append(id, r.Live.UID...)
	}
	for _, field := range o.Applied(r) {
		id = append(id, field.ID...)
		if values {
			// Only the live value counts. The revision covers the desired one, which a webhook may make different each time.
			encoded, _ := json.Marshal(field.Live)
			id = append(id, encoded...)
		}
	}
	return id
}
