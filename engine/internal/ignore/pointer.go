package ignore

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~0", "~", "~1", "/")
)

// Pointer builds the JSON pointer to a field from its keys.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + escaper.Replace(key))
	}
	return pointer.String()
}

func parsePointer(pointer string) ([]string, error) {
	if !strings.HasPrefix(pointer, "/") {
		return nil, errors.New("column 1: a pointer starts with /")
	}
	runes := []rune(pointer + " ")
	for i, r := range runes {
		if r == '~' && runes[i+1] != '0' && runes[i+1] != '1' {
			return nil, fmt.Errorf("column %d: ~ must be followed by 0 or 1", i+1)
		}
	}
	keys := strings.Split(pointer[1:], "/")
	for i, key := range keys {
		keys[i] = unescaper.Replace(key)
	}
	return keys, nil
}

// follow walks keys as far as they exist, and returns that part and the value at its end.
func follow(value any, keys []string) (location []any, last any) {
	for _, key := range keys {
		switch parent := value.(type) {
		case map[string]any:
			child, ok := parent[key]
			if !ok {
				return location, value
			}
			location, value = append(location, key), child
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent) {
				return location, value
			}
			location, value = append(location, index), parent[index]
		default:
			return location, value
		}
	}
	return location, value
}
