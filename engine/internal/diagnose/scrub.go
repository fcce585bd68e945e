package diagnose

import (
	"regexp"

	"github.com/reconsole/reconsole/internal/text"
)

var quotedValue = regexp.MustCompile(`(expected [\w ()]+, got |(?:data|stringData)\S*: Invalid value: )(?:"(?:[^"\\]|\\.)*"|.*)`)

// quotedCharacter is where JSON in a value, such as a registry's login, stops being valid.
var quotedCharacter = regexp.MustCompile(`(invalid character )'.+?'`)

// maskQuotedValues removes the values that schema and validation errors quote. text.Scrub alone would miss a value that is
// not a string, such as an unquoted number.
func maskQuotedValues(message string) string {
	return quotedCharacter.ReplaceAllString(quotedValue.ReplaceAllString(message, "${1}"+text.Mask), "${1}"+text.Mask)
}
