package worker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"

	"github.com/reconsole/reconsole/internal/fault"
)

// A worker says that it is ready. Then the parent starts a task, the worker asks any number of questions, and sends
// the result. Each message is its length, a header and a payload.
type kind uint8

const (
	ready kind = iota + 1
	start
	question
	answer
	result
)

type header struct {
	Kind kind
	// Name is that of the task or the question.
	Name    string
	Failure *failure
}

// box lets a payload be nil.
type box[T any] struct{ Value T }

const lengthSize = 8

var errTooLarge = errors.New("the message is too large")

// conn is one end of the pipes between a parent and its worker. It cannot be used after an error.
type conn struct {
	from *bufio.Reader
	to   io.Writer
	// limit bounds a message that is received.
	limit uint64

	// The encoder and the decoder last as long as the connection, so that each type is described once.
	encoder  *gob.Encoder
	outgoing bytes.Buffer
	decoder  *gob.Decoder
	incoming bytes.Reader
}

func newConn(from io.Reader, to io.Writer, limit uint64) *conn {
	c := &conn{from: bufio.NewReaderSize(from, 64<<10), to: to, limit: limit}
	c.encoder, c.decoder = gob.NewEncoder(&c.outgoing), gob.NewDecoder(&c.incoming)
	return c
}

func send[T any](c *conn, h header, value T) error {
	c.outgoing = *bytes.NewBuffer(make([]byte, lengthSize, 512))
	if err := c.encoder.Encode(h); err != nil {
		return err
	}
	if err := c.encoder.Encode(box[T]{value}); err != nil {
		return err
	}
	message := c.outgoing.Bytes()
	binary.BigEndian.PutUint64(message, uint64(len(message)-lengthSize))
	_, err := c.to.Write(message)
	return err
}

// receive reads the next message. Its payload must be taken before the one after it.
func (c *conn) receive() (h header, err error) {
	var length uint64
	if err := binary.Read(c.from, binary.BigEndian, &length); err != nil {
		return h, err
	}
	if length > c.limit {
		return h, errTooLarge
	}
	message := make([]byte, length)
	if _, err := io.ReadFull(c.from, message); err != nil {
		return h, err
	}
	c.incoming.Reset(message)
	err = c.decoder.Decode(&h)
	return h, err
}

func payload[T any](c *conn) (T, error) {
	var boxed box[T]
	err := c.decoder.Decode(&boxed)
	return boxed.Value, err
}

// failure is an error on its way to the other process.
type failure struct {
	Fault    *fault.Error
	Text     string
	NotExist bool
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	known, _ := errors.AsType[*fault.Error](err)
	return &failure{Fault: known, Text: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool { return f.NotExist && target == fs.ErrNotExist }

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Fault != nil:
		return f.Fault
	}
	return f
}
