package definition

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
)

// In Argo CD every number in a parameter is a float64, so templates that were written for it compare with 1.0 and print
// with %.0f. Here a whole number is an int64, so that an account's ID does not come out as 1.2e+11. These functions
// accept both ways of writing.
func addNumberFunctions(functions template.FuncMap) {
	for _, name := range []string{"ne", "lt", "le", "gt", "ge"} {
		functions[name] = comparison(name)
	}
	equal := comparison("eq")
	functions["eq"] = func(first, second any, more ...any) (bool, error) {
		same, err := equal(first, second)
		for i := 0; i < len(more) && !same && err == nil; i++ {
			same, err = equal(first, more[i])
		}
		return same, err
	}
	functions["printf"] = func(format string, args ...any) string {
		for i, arg := range args {
			if whole, ok := arg.(int64); ok && !strings.Contains(format, "%T") && !strings.Contains(format, "*") {
				args[i] = wholeNumber(whole)
			}
		}
		return fmt.Sprintf(format, args...)
	}
	for _, name := range []string{"kindIs", "typeIs"} {
		is := functions[name].(func(string, any) bool)
		functions[name] = func(wanted string, value any) bool {
			_, whole := value.(int64)
			return whole && wanted == "float64" || is(wanted, value)
		}
	}
}

// comparison is Go's own function of that name, except that a whole number may be compared with a float.
// Go does not export the function, so it is reached through a template.
func comparison(name string) func(a, b any) (bool, error) {
	builtIn := template.Must(template.New(name).Parse("{{" + name + " .A .B}}"))
	return func(a, b any) (bool, error) {
		_, aIsFloat := a.(float64)
		if _, bIsFloat := b.(float64); aIsFloat || bIsFloat {
			a, b = asFloat(a), asFloat(b)
		}
		var out strings.Builder
		err := builtIn.Execute(&out, struct{ A, B any }{a, b})
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return out.String() == "true", err
	}
}

func asFloat(value any) any {
	switch whole := value.(type) {
	case int:
		return float64(whole)
	case int64:
		return float64(whole)
	}
	return value
}

// wholeNumber prints as a float if the verb asks for one.
type wholeNumber int64

func (n wholeNumber) Format(state fmt.State, verb rune) {
	var value any = int64(n)
	if strings.ContainsRune("eEfFgG", verb) {
		value = float64(n)
	}
	fmt.Fprintf(state, fmt.FormatString(state, verb), value)
}
