package text

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// Mask stands for a value that is not shown.
	Mask = "***"
	// A value shorter than this is removed only as a whole word, or a Secret
	// holding "a" would leave no message to read.
	shortValue = 4
)

// Scrub removes secret values from text, in every form in which a server or a library quotes them.
func Scrub(text string, secretValues []string) string {
	var forms []string
	for _, value := range secretValues {
		forms = append(forms, spellings(value)...)
	}
	// Longest first, so that a value that contains another goes whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		switch {
		case len(form) >= shortValue:
			text = strings.ReplaceAll(text, form, Mask)
		case strings.TrimSpace(form) != "":
			text = maskWord(text, form)
		}
	}
	return text
}

func spellings(value string) []string {
	if value == "" {
		return nil
	}
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(value) // a string always marshals
	quoted := unquote(strconv.Quote(value))
	forms := []string{
		value, strings.TrimSpace(value), quoted, unquote(strconv.Quote(quoted)), unquote(string(asJSON)),
		base64.StdEncoding.EncodeToString([]byte(value)), base64.RawStdEncoding.EncodeToString([]byte(value)),
		fmt.Sprintf("%#v", []byte(value)), fmt.Sprintf("%d", []byte(value)),
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 2*shortValue {
			forms = append(forms, line)
		}
	}
	return forms
}

func maskWord(text, word string) string {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z')
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		if strings.HasPrefix(text[i:], word) && !inWord(i-1) && !inWord(i+len(word)) {
			out.WriteString(Mask)
			i += len(word)
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}
