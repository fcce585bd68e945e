package manifest

// checkMarks refuses a document that may have too many nodes, before it is parsed. The parser builds a whole tree
// before anything can be counted, and that would take gigabytes for a list that is well within MaxFileSize.
func (p part) checkMarks(name string) error {
	if len(p.text) > MaxNodes && marks(p.text) > MaxNodes {
		return problem(name, p.line, "Split the file. Commas, colons and brackets count, even inside text.",
			"the document has too many items for the limit of %d nodes", MaxNodes)
	}
	return nil
}

// marks counts the characters that can bring a node or a comment. Each brings at most three nodes.
// It does not skip quoted text: only a parser can tell where that ends.
func marks(text []byte) (count int) {
	for i, char := range text {
		switch char {
		case ',', ':', '?', '[', '{', '#':
			count++
		case '-':
			// A dash starts an item before a space or a line break, and some line breaks are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

func tooManyNodes(name string, line int) error {
	return problem(name, line, "Split the file.", "the file is over the limit of %d nodes", MaxNodes)
}
