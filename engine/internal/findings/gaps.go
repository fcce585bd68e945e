package findings

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// gaps are what could not be read. One kind makes one gap, in however many namespaces it fails.
type gaps []*gap

type gap struct {
	kind       schema.GroupKind
	first      *fault.Error
	namespaces map[string]bool
}

// add does nothing for a nil problem.
func (gs *gaps) add(where listKey, problem *fault.Error) {
	if problem == nil {
		return
	}
	i := slices.IndexFunc(*gs, func(g *gap) bool { return g.kind == where.kind && g.first.Cause == problem.Cause })
	if i < 0 {
		i, *gs = len(*gs), append(*gs, &gap{where.kind, problem, map[string]bool{}})
	}
	(*gs)[i].namespaces[where.namespace] = true
}

func (gs gaps) problems() (problems []*fault.Error) {
	for _, g := range gs {
		problem := *g.first
		if more := len(g.namespaces) - 1; more > 0 {
			problem.Message += "; the same in " + text.Count(more, "other namespace")
		}
		problems = append(problems, &problem)
	}
	return problems
}
