package worker

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
)

func conversation(t testing.TB, content []byte) []byte {
	var wire bytes.Buffer
	c := newConn(nil, &wire, 0)
	problem := fault.New(fault.Diff, fault.Render, "Mend it.", "no good").At("a.yaml", 3)
	if err := errors.Join(send(c, header{Kind: question, Name: "read"}, content), send(c, header{Kind: result, Failure: failureOf(problem)}, content)); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

// readAll returns the payloads of the whole messages, and the error that ended them.
func readAll(wire []byte, limit uint64) (payloads [][]byte, err error) {
	c := newConn(bytes.NewReader(wire), io.Discard, limit)
	for {
		if _, err := c.receive(); err != nil {
			return payloads, err
		}
		content, err := payload[[]byte](c)
		if err != nil {
			return payloads, err
		}
		payloads = append(payloads, content)
	}
}

func TestAMessageOverTheLimitIsNotRead(t *testing.T) {
	if _, err := readAll(conversation(t, make([]byte, 2000)), 1000); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

// A worker may die at any byte, and whatever else writes to its output garbles it.
func FuzzReceive(f *testing.F) {
	f.Add(conversation(f, []byte("kind: ConfigMap")), uint16(0))
	f.Add([]byte("fatal error: stack overflow\n"), uint16(1))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x03\xff\xff\xff"), uint16(40))
	f.Fuzz(func(t *testing.T, data []byte, lost uint16) {
		const limit = 1 << 16
		payloads, _ := readAll(data, limit)
		for _, content := range payloads {
			if len(content) > len(data) {
				t.Errorf("%d bytes gave a payload of %d", len(data), len(content))
			}
		}
		wire := conversation(t, data)
		payloads, _ = readAll(wire[:max(len(wire)-int(lost), 0)], 1<<30)
		if (len(payloads) == 2) != (lost == 0) {
			t.Errorf("got %d messages of two, with %d bytes lost", len(payloads), lost)
		}
		for _, content := range payloads {
			if !bytes.Equal(content, data) {
				t.Errorf("sent %q and got %q", data, content)
			}
		}
	})
}
