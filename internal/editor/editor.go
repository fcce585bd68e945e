// Package editor runs the user's text editor. It must not let a file's name be read as an option or as shell
// code.
package editor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/anmitsu/go-shlex"
)

// Command opens a file at a line in $VISUAL or $EDITOR, which may hold arguments.
func Command(getenv func(string) string, path string, line int) (*exec.Cmd, error) {
	posix, fallback := runtime.GOOS != "windows", "vi"
	if !posix {
		fallback = "notepad"
	}
	words, err := shlex.Split(cmp.Or(getenv("VISUAL"), getenv("EDITOR"), fallback), posix)
	if err != nil || len(words) == 0 {
		return nil, errors.New("$VISUAL or $EDITOR does not name a program")
	}
	// An absolute path cannot be taken for an option.
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	words[0], line = strings.Trim(words[0], `"`), max(line, 1)
	switch strings.TrimSuffix(filepath.Base(words[0]), filepath.Ext(words[0])) {
	case "code", "codium", "code-insiders", "cursor":
		words = append(words, "--goto", fmt.Sprintf("%s:%d", path, line))
	case "subl", "hx", "zed":
		words = append(words, fmt.Sprintf("%s:%d", path, line))
	case "notepad":
		words = append(words, path)
	default:
		words = append(words, fmt.Sprintf("+%d", line), path)
	}
	command := exec.Command(words[0], words[1:]...)
	if command.Err != nil {
		command.Err = fmt.Errorf("%w; name your editor in $VISUAL or $EDITOR", command.Err)
	}
	return command, nil
}

// Buffer is YAML in a temporary file that only the user can read.
type Buffer struct {
	// Command opens it in the editor.
	Command *exec.Cmd
	Path    string
}

// NewBuffer writes the file.
func NewBuffer(getenv func(string) string, text string) (*Buffer, error) {
	file, err := os.CreateTemp("", "reconsole-*.yaml")
	if err != nil {
		return nil, err
	}
	_, written := file.WriteString(text)
	command, err := Command(getenv, file.Name(), 1)
	if err = errors.Join(written, file.Close(), err); err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	return &Buffer{command, file.Name()}, nil
}

// Close removes the file and returns what it held. exit is the editor's result: if the editor failed, the edit
// is cancelled.
func (b *Buffer) Close(exit error) (string, error) {
	defer os.Remove(b.Path)
	if exit != nil {
		return "", fmt.Errorf("the editor failed, so nothing was written: %w", exit)
	}
	text, err := os.ReadFile(b.Path)
	return string(text), err
}
