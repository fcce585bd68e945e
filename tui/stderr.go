package tui

import (
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"time"
)

// keptOutput is enough for a stack trace.
const keptOutput = 64 << 10

// diversion keeps the standard log and os.Stderr from writing over the screen. Credential plugins
// inherit os.Stderr, so it covers them too. The Go runtime writes to descriptor 2 directly, and is not diverted.
type diversion struct {
	stderr, pipe *os.File
	log          io.Writer
	drained      chan struct{}

	mu   sync.Mutex
	tail string
}

// divertStderr calls said with each piece of output that is not a repeat.
func divertStderr(said func(string)) (*diversion, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &diversion{stderr: os.Stderr, pipe: writer, log: log.Writer(), drained: make(chan struct{})}
	os.Stderr = writer
	log.SetOutput(io.Discard)
	go func() {
		defer close(d.drained)
		defer reader.Close()
		for buffer := make([]byte, 4096); ; {
			n, err := reader.Read(buffer)
			if err != nil {
				return
			}
			if piece := string(buffer[:n]); d.keep(piece) && strings.TrimSpace(piece) != "" {
				said(strings.TrimSpace(piece))
			}
		}
	}()
	return d, nil
}

func (d *diversion) keep(piece string) (isNew bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	isNew = !strings.Contains(d.tail, piece)
	d.tail += piece
	d.tail = d.tail[max(len(d.tail)-keptOutput, 0):]
	return isNew
}

// end puts both streams back, and returns the last of the output.
func (d *diversion) end() string {
	os.Stderr = d.stderr
	log.SetOutput(d.log)
	d.pipe.Close()
	select {
	case <-d.drained:
	case <-time.After(100 * time.Millisecond): // a plugin that still runs holds the pipe open
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.tail
}
