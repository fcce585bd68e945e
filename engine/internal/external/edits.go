package external

import (
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// proposeEdits shows lasting edits of the app's own resource, and commits them.
func (l *link) proposeEdits(ctx context.Context, title, summary string, edits []foreign.Edit) (*actions.Proposal, error) {
	_, live, err := l.editor.fetch(ctx, l.key)
	if err != nil {
		return nil, err
	}
	if edits = slices.DeleteFunc(edits, func(edit foreign.Edit) bool { return edit.InEffect(live.Content()) }); len(edits) == 0 {
		return nothingToDo(title, "It is so already."), nil
	}
	if err := l.editor.apply(ctx, l.key, true, edits...); err != nil {
		return nil, err
	}
	p := actions.New(title)
	p.Text, p.Warnings = describeEdits(l.key, edits, false), l.warnOfManager()
	return p.OnCommit(summary, func(ctx context.Context) error { return l.editor.apply(ctx, l.key, false, edits...) }), nil
}

func (l *link) warnOfManager() []string {
	if managedBy := l.status.Load().managedBy; managedBy != "" {
		return []string{"Its " + l.key.Kind + " is managed by " + managedBy + ", which may undo this. Make the same change where it is defined."}
	}
	return nil
}

func describeEdits(app cluster.Key, edits []foreign.Edit, undo bool) string {
	var lines []string
	for _, edit := range edits {
		lines = append(lines, edit.Describe(app, undo))
	}
	return strings.Join(lines, "\n")
}
