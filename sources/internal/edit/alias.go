package edit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// aliasesIn lists the aliases under a node, in the order of the text.
func aliasesIn(node *yaml.Node) (aliases []*yaml.Node) {
	if node.Kind == yaml.AliasNode {
		return []*yaml.Node{node}
	}
	for _, child := range node.Content {
		aliases = append(aliases, aliasesIn(child)...)
	}
	return aliases
}

// orphans returns the splices that write out each alias whose anchor a cut removes. They come after the cut in
// the text, and are listed from the last to the first, so that none moves another.
func (s *source) orphans(root *yaml.Node, cut splice) (splices []splice) {
	for _, alias := range aliasesIn(root) {
		anchor := s.start(alias.Alias)
		removed := cut.from <= anchor && anchor < cut.to && !strings.HasPrefix(cut.with+" ", " &"+alias.Value+" ") && !strings.HasPrefix(cut.with, " &"+alias.Value+"\n")
		if removed && s.start(alias) >= cut.to {
			text := s.encode(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{expanded(alias)}})
			splices = append([]splice{{s.start(alias), s.end(alias), strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")}}, splices...)
		}
	}
	return splices
}

// expanded copies a node without its anchors, aliases and comments. Scalars keep their spelling, and so their type.
func expanded(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Value: node.Value}
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		copied.Tag = node.Tag
	case node.Tag == "!!null":
		copied.Value = "null"
	case isBlockScalar(node) || strings.Contains(node.Value, "\n"):
		copied.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, expanded(child))
	}
	return copied
}
