package apitest

// is compiles only if a variable or field has exactly the type T.
func is[T any](*T) {}

// function compiles only if a function or method has the signature F.
func function[F any](F) {}

// facts checks a constant expression, written as facts{false: {}, EXPRESSION: {}}.
// If the expression is false, the compiler reports "duplicate key false".
type facts map[bool]struct{}

// constant compiles only if a constant has exactly the type T.
func constant[T any](*T, facts) {}

// otherString is a type to which no typed constant of another package can be assigned.
type otherString string

// untypedString compiles only if a string constant has no type.
func untypedString(otherString, facts) {}

// comparableType compiles only if a value can be compared with == and be a map's key.
func comparableType[T comparable](T) {}

// These pin the underlying type of a named type.

func stringType[T ~string](T) {}
func intType[T ~int](T)       {}
func uint8Type[T ~uint8](T)   {}

// These pin the form of a field whose element type has no public name.

func pointer[T any](*T) {}
func slice[T any]([]T)  {}
