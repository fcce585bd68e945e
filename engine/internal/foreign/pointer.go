package foreign

import "strings"

// PathOf is the inverse of Edit.Pointer.
func PathOf(pointer string) []string {
	path := strings.Split(pointer, "/")[1:]
	for i, name := range path {
		path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(name)
	}
	return path
}
