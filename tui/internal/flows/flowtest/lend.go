package flowtest

import (
	"os"

	tea "github.com/charmbracelet/bubbletea"
)

// Lend lends the null device, since there is no terminal.
func (c *Console) Lend(use func(in, out *os.File) error, done func(error) tea.Cmd) tea.Cmd {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return done(err)
	}
	defer null.Close()
	return done(use(null, null))
}
