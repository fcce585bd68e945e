package prune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Member is a live object of an app that is being removed together with its objects.
type Member struct {
	Type cluster.Type
	Live *cluster.Object
	// RenderedBy and ManagedBy are as in Candidate.
	RenderedBy *api.AppID
	ManagedBy  string
}

// Cascade picks the objects that are deleted with their app. Each warning names one that stays, and says why.
func Cascade(members []Member, appOptions definition.Options) (doomed []Member, warnings []string) {
	// needed maps a Namespace or a CRD to an object that stays, and that its deletion would take along.
	needed := map[cluster.Key]cluster.Key{}
	for _, m := range members {
		key, reason := m.Live.Key, m.reasonToStay(appOptions)
		if reason == "" {
			doomed = append(doomed, m)
			continue
		}
		warnings = append(warnings, key.String()+" stays: "+reason+".")
		needed[kinds.Namespace.Key("", key.Namespace)] = key
		needed[kinds.Key(kinds.CRD, "", m.Type.Plural+"."+key.Group)] = key
	}
	doomed = slices.DeleteFunc(doomed, func(m Member) bool {
		kept, is := needed[m.Live.Key]
		if is {
			warnings = append(warnings, fmt.Sprintf("%s stays: %s would go with it.", m.Live.Key, kept))
		}
		return is
	})
	return doomed, warnings
}

// InTurns sorts the objects that go with their app into the turns in which they are deleted.
func InTurns(members []Member, app *definition.App) (turns [][]Member) {
	doomed := make([]Doomed, len(members))
	for i, m := range members {
		annotations := desired.AnnotationsOf(m.Live.JSON)
		options, _ := annotations.Options(app.Options)
		doomed[i] = Doomed{Live: m.Live, Wave: annotations.ObjectWave(app.Bare), Last: options.PruneLast}
	}
	turnOf := Turns(doomed)
	sorted := slices.SortedStableFunc(slices.Values(members), func(a, b Member) int {
		x, y := a.Live.Key, b.Live.Key
		return cmp.Or(turnOf[x].Compare(turnOf[y]), desired.KindRank(y)-desired.KindRank(x))
	})
	for i, m := range sorted {
		if i == 0 || turnOf[m.Live.Key] != turnOf[sorted[i-1].Live.Key] {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], m)
	}
	return turns
}

func (m Member) reasonToStay(appOptions definition.Options) string {
	annotations := desired.AnnotationsOf(m.Live.JSON)
	options, _ := annotations.Options(appOptions)
	switch {
	case m.ManagedBy != "":
		return m.ManagedBy + " manages it"
	case m.RenderedBy != nil:
		return "the app " + m.RenderedBy.String() + " renders it"
	case options.Delete == definition.Never, annotations.HelmKeeps():
		return "it asks to be kept"
	}
	return ""
}
