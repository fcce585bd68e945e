package ignore

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gobwas/glob/syntax"
	"github.com/gobwas/glob/syntax/ast"
)

const maxGlobLength = 4096

// MatchesGlob reports whether a name matches a pattern in Argo CD's syntax. As there, a malformed pattern matches nothing.
func MatchesGlob(pattern, name string) bool {
	compiled, err := compileGlob("pattern", pattern)
	return pattern == name || err == nil && compiled.MatchString(name)
}

// compileGlob turns a pattern in Argo CD's syntax into a regular expression. The glob library only parses it: its own
// matcher panics on some patterns, such as Pod{,}.
func compileGlob(field, pattern string) (*regexp.Regexp, error) {
	const remedy = "Give a name, or a pattern such as * or {Deployment,StatefulSet}."
	if len(pattern) > maxGlobLength {
		return nil, malformed(remedy, "the %s is over the limit of %d bytes", field, maxGlobLength)
	}
	tree, err := syntax.Parse(pattern)
	if strings.Count(pattern, "{") != strings.Count(pattern, "}") || strings.Contains(pattern, "{}") {
		err = errors.New("its braces are empty or do not pair up")
	}
	var compiled *regexp.Regexp
	if err == nil {
		compiled, err = regexp.Compile("(?s)^" + expressionOf(tree) + "$")
	}
	if err != nil {
		return nil, malformed(remedy, "%s %q is no valid pattern: %v", field, pattern, err)
	}
	return compiled, nil
}

func expressionOf(node *ast.Node) string {
	parts := make([]string, len(node.Children))
	for i, child := range node.Children {
		parts[i] = expressionOf(child)
	}
	switch value := node.Value.(type) {
	case ast.Text:
		return regexp.QuoteMeta(value.Text)
	case ast.Range:
		return class(value.Not, fmt.Sprintf(`\x{%x}-\x{%x}`, value.Lo, value.Hi))
	case ast.List:
		for _, char := range value.Chars {
			parts = append(parts, fmt.Sprintf(`\x{%x}`, char))
		}
		return class(value.Not, strings.Join(parts, ""))
	}
	switch node.Kind {
	case ast.KindAny, ast.KindSuper:
		return ".*"
	case ast.KindSingle:
		return "."
	case ast.KindAnyOf:
		return "(?:" + strings.Join(parts, "|") + ")"
	}
	return strings.Join(parts, "")
}

func class(not bool, members string) string {
	if not {
		return "[^" + members + "]"
	}
	return "[" + members + "]"
}
