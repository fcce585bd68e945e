package text

import "strings"

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "&", `\&`, "~", `\~`, "$", `\$`)

// Markdown is Line for a place inside a line of Markdown, where it makes no link, tag, emphasis or cell.
func Markdown(s string) string { return markdownEscapes.Replace(Line(s)) }

// MarkdownTable lays out rows below a header. It escapes every cell.
func MarkdownTable(header []string, rows [][]string) string {
	var out strings.Builder
	row := func(cells []string) {
		for _, cell := range cells {
			out.WriteString("| " + Markdown(cell) + " ")
		}
		out.WriteString("|\n")
	}
	row(header)
	out.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	for _, cells := range rows {
		row(cells)
	}
	return out.String()
}

// MarkdownBlock shows lines as they are, in a fence that none of them can close.
func MarkdownBlock(lines []string) string {
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(Line(line) + "\n")
	}
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += "`"
	}
	return fence + "\n" + body.String() + fence + "\n"
}
