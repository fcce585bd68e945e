package edit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/manifest"
)

// change finds the splice for a change, given the document as it should become.
func (s *source) change(root *yaml.Node, change Change, want any) splice {
	at := entry{value: root}
	for i, step := range change.Path {
		index := indexOf(at.value, step)
		last := i == len(change.Path)-1
		switch {
		// A value that comes from an alias or a merge is shared with other fields. Write a copy here, so that
		// they do not change.
		case at.value.Kind == yaml.AliasNode, change.Remove && last && (index < 0 || entries(at.value) == 1), entries(at.value) == 0:
			return s.replace(at, want)
		case change.Remove && last:
			return s.remove(entryOf(at.value, index))
		case change.insert && last:
			return s.insert(entryOf(at.value, index), change.Value)
		}
		want, _ = manifest.Get(want, change.Path[i:i+1])
		if index < 0 {
			return s.add(at.value, step.Field, want)
		}
		at = entryOf(at.value, index)
	}
	return s.replace(at, want)
}

func indexOf(node *yaml.Node, step manifest.Step) int {
	if node.Kind == yaml.SequenceNode && step.Index < len(node.Content) {
		return step.Index
	}
	for i := entries(node) - 1; i >= 0 && node.Kind == yaml.MappingNode; i-- {
		if entryOf(node, i).key.Value == step.Field {
			return i
		}
	}
	return -1
}

func (s *source) firstDocument(value any) splice {
	text := s.block(value, "") + "\n"
	if s.text != "" && !strings.HasSuffix(s.text, "\n") {
		text = "\n" + text
	}
	return splice{len(s.text), len(s.text), text}
}

func (s *source) replace(e entry, value any) splice {
	old := e.value
	from, to := s.content(old), s.end(old)
	if e.parent == nil {
		return splice{from, to, strings.TrimSpace(pick(s.isJSON(old), s.flow(value, old, ""), s.block(value, "")))}
	}
	if isFlow(e.parent) {
		return splice{from, to, s.restyled(old, value, s.flow(value, e.parent, s.indentAt(from)))}
	}
	if text, ok := value.(string); ok && old.Style&yaml.LiteralStyle != 0 {
		if cut, ok := s.refill(old, text); ok {
			return cut
		}
	}
	// The comment on the entry's first line stays on that line.
	mark, comment := s.afterMark(e), s.text[to:s.lineEnd(to)]
	if firstEnd := s.lineEnd(mark); to > firstEnd {
		comment = ""
		if _, words, found := strings.Cut(s.text[mark:firstEnd], " #"); found && e.key != nil {
			comment = " #" + words
		}
	}
	head, body := s.valueText(e, value)
	if body == "" && from < to && !isBlockCollection(old) && !isBlockScalar(old) {
		return splice{from, to, s.restyled(old, value, strings.TrimPrefix(head, " "))}
	}
	if old.Anchor != "" {
		head = " &" + old.Anchor + head
	}
	return splice{mark, s.lineEnd(to), head + comment + body}
}

// valueText returns what follows an entry's colon or dash: on that line, and on further ones.
func (s *source) valueText(e entry, value any) (head, body string) {
	margin := s.margin(e)
	text := strings.TrimPrefix(s.block([]any{value}, margin), margin+"-")
	if e.key != nil {
		text = strings.TrimPrefix(s.block(map[string]any{"k": value}, margin), margin+"k:")
	}
	if head, body, found := strings.Cut(text, "\n"); found {
		return head, "\n" + body
	}
	return text, ""
}

// refill puts new lines into a literal block, under its old header and indentation.
func (s *source) refill(old *yaml.Node, text string) (splice, bool) {
	lines := strings.TrimRight(text, "\n")
	ending := old.Value[len(strings.TrimRight(old.Value, "\n")):]
	if text[len(lines):] != ending || !literalText.MatchString(lines) || !literalText.MatchString(old.Value) {
		return splice{}, false
	}
	from := s.lineEnd(s.content(old)) + 1
	margin, to := s.indentAt(from), s.end(old)
	// An empty line keeps the spaces that it has in the file.
	empty := slices.DeleteFunc(strings.Split(s.text[from:to], "\n"), func(line string) bool { return !strings.HasPrefix(margin, line) })
	filled := strings.Split(indent(lines, margin), "\n")
	for i := range filled {
		if filled[i] == "" && len(empty) > 0 {
			filled[i], empty = empty[0], empty[1:]
		}
	}
	return splice{from, to, strings.Join(filled, "\n")}, true
}

func (s *source) add(parent *yaml.Node, key string, value any) splice {
	last := entryOf(parent, entries(parent)-1)
	at := s.end(last.value)
	if !isFlow(parent) {
		wrapped := pick[any](last.key != nil, map[string]any{key: value}, []any{value})
		return splice{s.lineEnd(at), s.lineEnd(at), "\n" + s.block(wrapped, s.margin(last))}
	}
	head := s.head(last)
	text := s.flow(value, parent, s.indentAt(head))
	if last.key != nil {
		text = s.flow(key, parent, "") + ": " + text
	}
	if s.startsLine(head) {
		return splice{at, at, ",\n" + s.indentAt(head) + text}
	}
	return splice{at, at, ", " + text}
}

// insert puts an item ahead of another, and of the comments above that.
func (s *source) insert(next entry, value any) splice {
	head := s.head(next)
	if isFlow(next.parent) {
		return splice{head, head, s.flow(value, next.parent, s.indentAt(head)) + pick(s.startsLine(head), ",\n"+s.indentAt(head), ", ")}
	}
	text := s.block([]any{value}, s.margin(next))
	if next.index > 0 {
		at := s.lineEnd(s.end(entryOf(next.parent, next.index-1).value))
		return splice{at, at, "\n" + text}
	}
	if !s.startsLine(head) {
		return splice{head, head, strings.TrimLeft(text, " ") + "\n" + s.margin(next)}
	}
	at := s.lineStart(head)
	for at > 0 && strings.HasPrefix(strings.TrimSpace(s.text[s.lineStart(at-1):at]), "#") {
		at = s.lineStart(at - 1)
	}
	return splice{at, at, text + "\n"}
}

// remove takes out an entry that has siblings.
func (s *source) remove(e entry) splice {
	from, to := s.head(e), s.end(e.value)
	switch isLast := e.index == entries(e.parent)-1; {
	case isFlow(e.parent) && isLast:
		return splice{s.end(entryOf(e.parent, e.index-1).value), to, ""}
	case isFlow(e.parent) || !s.startsLine(from) && !isLast:
		return splice{from, s.head(entryOf(e.parent, e.index+1)), ""}
	case s.lineEnd(to) == len(s.text):
		return splice{max(0, s.lineStart(from)-1), len(s.text), ""}
	}
	return splice{s.lineStart(from), s.lineEnd(to) + 1, ""}
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
