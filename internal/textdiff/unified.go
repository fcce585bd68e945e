package textdiff

import (
	"fmt"
	"strings"
)

// Unified writes the changes to a file as `diff -u` does, with context equal lines around each change.
// The lines have no line feeds. The result is empty if nothing differs.
func Unified(name string, before, after []string, context int) string {
	edits := compare(before, after)
	var out strings.Builder
	// done counts the edits that have been dealt with. oldLine and newLine count their lines on each side.
	done, oldLine, newLine := 0, 0, 0
	for {
		from, to, found := nextHunk(edits[done:], context)
		if !found {
			return out.String()
		}
		if done == 0 {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n", name, name)
		}
		var body strings.Builder
		oldCount, newCount := 0, 0
		for _, edit := range edits[done+from : done+to] {
			if edit.Op != Insert {
				oldCount++
			}
			if edit.Op != Delete {
				newCount++
			}
			body.WriteString(signs[edit.Op] + edit.Text + "\n")
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@\n%s", lineRange(oldLine+from, oldCount), lineRange(newLine+from, newCount), &body)
		done, oldLine, newLine = done+to, oldLine+from+oldCount, newLine+from+newCount
	}
}

var signs = map[Op]string{Equal: " ", Delete: "-", Insert: "+"}

// nextHunk returns the range of the first change and its context. Changes whose contexts touch share a hunk.
func nextHunk(edits []Edit, context int) (from, to int, found bool) {
	for i, edit := range edits {
		if edit.Op == Equal {
			continue
		}
		if !found {
			from, found = max(0, i-context), true
		} else if i-context > to {
			break
		}
		to = min(len(edits), i+1+context)
	}
	return from, to, found
}

// lineRange writes a hunk's range on one side. An empty range is named by the line before it.
func lineRange(linesBefore, count int) string {
	switch count {
	case 0:
		return fmt.Sprintf("%d,0", linesBefore)
	case 1:
		return fmt.Sprint(linesBefore + 1)
	}
	return fmt.Sprintf("%d,%d", linesBefore+1, count)
}
