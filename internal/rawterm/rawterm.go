// Package rawterm lends the user's terminal to a command in a container, and takes it back whole.
// It must not know how that command is reached.
package rawterm

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/muesli/cancelreader"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/interrupt"
	"k8s.io/kubectl/pkg/util/term"
)

// Command runs to its end, and returns its exit status.
type Command func(context.Context, remotecommand.StreamOptions) (status int, err error)

// Run gives a command the streams. If in and out are a terminal, the command gets one too, of the same size, and
// ctrl+c goes to the command. Once Run has returned, nothing more is read from that terminal.
func Run(ctx context.Context, in io.Reader, out, messages io.Writer, command Command) (status int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Without a parent, a signal would end the process on the spot.
	tty := term.TTY{In: in, Out: out, Raw: true, Parent: interrupt.New(func(os.Signal) { cancel() })}
	if !tty.IsTerminalIn() || !tty.IsTerminalOut() {
		return command(ctx, remotecommand.StreamOptions{Stdin: in, Stdout: out, Stderr: messages})
	}
	reader, err := cancelreader.NewReader(in)
	if err != nil {
		return 0, err
	}
	keys := &keyboard{CancelReader: reader}
	defer keys.release()
	sizes := sizeQueue{tty.MonitorSize(tty.GetSize())}
	err = tty.Safe(func() (err error) {
		status, err = command(ctx, remotecommand.StreamOptions{Stdin: keys, Stdout: out, Tty: true, TerminalSizeQueue: sizes})
		return err
	})
	return status, err
}

// keyboard can be taken from client-go, which leaves a Read waiting when the command has ended. That would swallow the next key.
type keyboard struct {
	cancelreader.CancelReader
	reading sync.Mutex
}

func (k *keyboard) Read(p []byte) (int, error) {
	k.reading.Lock()
	defer k.reading.Unlock()
	n, err := k.CancelReader.Read(p)
	if err != nil {
		err = io.EOF // client-go would log any other
	}
	return n, err
}

// release waits until the Read has seen the cancellation, which closing the reader too early would hide from it.
func (k *keyboard) release() {
	if k.Cancel() {
		k.reading.Lock()
		defer k.reading.Unlock()
	}
	k.Close()
}

// sizeQueue converts between kubectl's type and client-go's.
type sizeQueue struct{ sizes term.TerminalSizeQueue }

func (q sizeQueue) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(q.sizes.Next())
}
