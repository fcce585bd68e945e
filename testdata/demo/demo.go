// Package demo holds the files of the demo's repository.
package demo

import "embed"

// Files has the first commit under repository/, and each later one's files in a folder under commits/.
//
//go:embed repository commits
var Files embed.FS
