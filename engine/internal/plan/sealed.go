package plan

import (
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
)

// SealedProblem says why the plan must not run while its source has sealed values. It is nil if it may.
//
// Half a revision may not work, as when a new image needs a new password. So all that is allowed is a person's sync of
// chosen objects that the source has, and that have no such value.
func (p *Plan) SealedProblem() *fault.Error {
	problem := desired.Sealed(p.Desired.Rendered)
	if problem == nil {
		return nil
	}
	if p.Only == nil || p.Automatic {
		problem.Message = "nothing is written, since " + problem.Message
		problem.Remedy += " Without it, you can sync chosen objects that have no sealed value."
		return problem
	}
	i := slices.IndexFunc(p.Only, func(key cluster.Key) bool {
		m := p.Desired.ByKey[key]
		return m == nil || m.HasUnknown()
	})
	if i < 0 {
		return nil
	}
	problem.Object, problem.Message = p.Only[i].String(), "it is neither applied nor pruned while "+problem.Message
	return problem
}
