// Picture runs the demo on an emulated terminal and saves its screen as docs/console.svg.
//
//	go build . && go run ./docs/picture ./reconsole
package main

import (
	"errors"
	"flag"
	"fmt"
	"image/color"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// patience allows for installing the sandbox's programs.
const patience = 5 * time.Minute

// script is what to wait for, as regular expressions, and what to type then.
var script = []struct{ await, keys string }{
	{`Welcome`, "\r"},
	{`(?s)storefront +OutOfSync.*cart +Synced +Healthy`, "/payment-service\r"},
	{`Diff · payment-service`, "\x1b"},
	{`(?s)Applications ─.*cart +Synced`, ""},
	{`(?s)OutOfSync · Healthy.*capacity\.yaml:\d+.*value: debug`, ""},
}

func main() {
	output := flag.String("o", "docs/console.svg", "the `file` to write")
	width, height := flag.Int("width", 132, "columns"), flag.Int("height", 26, "rows")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: go run ./docs/picture [-o FILE] PROGRAM")
	}
	picture, err := shoot(flag.Arg(0), *width, *height)
	if err == nil {
		err = os.WriteFile(*output, []byte(picture), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func shoot(program string, width, height int) (picture string, err error) {
	demo := exec.Command(program, "demo")
	demo.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8", "NO_COLOR=", "CI=", "XDG_CONFIG_HOME=/nonexistent")
	terminal, err := pty.StartWithSize(demo, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	defer func() { err = errors.Join(err, demo.Process.Signal(os.Interrupt), demo.Wait()) }()

	screen := vt.NewEmulator(width, height)
	screen.SetBackgroundColor(color.Black)
	go func() { _, _ = io.Copy(terminal, screen) }() // the terminal's answers
	output := make(chan []byte, 1024)
	go func() {
		defer close(output)
		for {
			buffer := make([]byte, 1<<16)
			n, err := terminal.Read(buffer)
			if err != nil {
				return
			}
			output <- buffer[:n]
		}
	}()
	for _, step := range script {
		if err := await(screen, output, regexp.MustCompile(step.await)); err != nil {
			return "", err
		}
		if _, err := terminal.WriteString(step.keys); err != nil {
			return "", err
		}
	}
	return draw(screen), nil
}

// await feeds the screen until it matches and a frame has ended.
func await(screen *vt.Emulator, output <-chan []byte, wanted *regexp.Regexp) error {
	for deadline := time.After(patience); ; {
		select {
		case data, open := <-output:
			if !open {
				return fmt.Errorf("the demo ended:\n%s", screen)
			}
			_, _ = screen.Write(data)
		case <-time.After(200 * time.Millisecond):
			if wanted.MatchString(screen.String()) {
				return nil
			}
		case <-deadline:
			return fmt.Errorf("waited in vain for %s:\n%s", wanted, screen)
		}
	}
}
