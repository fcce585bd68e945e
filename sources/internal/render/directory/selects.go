package directory

import "github.com/reconsole/reconsole/sources/internal/spec"

// Selects reports whether the include and exclude globs let a file in. Its name is relative to the source's folder.
func Selects(options spec.Directory, name string) bool {
	wanted, err := selector(options.Include, options.Exclude)
	return err != nil || wanted(name)
}
