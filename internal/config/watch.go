package config

import (
	"context"
	"os"
	"time"
)

const watchInterval = 250 * time.Millisecond

// Watch calls changed after each save, until ctx ends. It polls, because the file and its folder may not exist
// yet, or may be links into a dotfiles repository.
//
// A change counts only after the content has stayed the same for one interval. An editor may empty or move the
// file while it saves, and that must not switch off a setting such as readOnly.
func Watch(ctx context.Context, path string, changed func(*Config, error)) {
	read := func() string {
		content, _ := os.ReadFile(path) // Load reports the error
		return string(content)
	}
	reported := read()
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for previous := reported; ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			current := read()
			if current == previous && current != reported {
				reported = current
				changed(Load(path))
			}
			previous = current
		}
	}()
}
