package worker

import (
	"context"
	"os"
	"sync"
)

// Question is something that a task may ask its parent. Its value is its name.
type Question[Q, A any] string

// Answer is how a parent answers one Question.
type Answer struct {
	name    string
	fetches bool
	// reply takes the question's payload and sends the answer. Its error is that of the connection.
	reply func(context.Context, *conn) error
}

// AnswerWith has f answer the question. The time that f takes counts towards the call's limit.
func (q Question[Q, A]) AnswerWith(f func(context.Context, Q) (A, error)) Answer {
	return Answer{name: string(q), reply: func(ctx context.Context, c *conn) error {
		asked, err := payload[Q](c)
		if err != nil {
			return err
		}
		value, err := f(ctx, asked)
		return send(c, header{Kind: answer, Failure: failureOf(err)}, value)
	}}
}

type outcome[A any] struct {
	value A
	err   error
}

// AnswerByFetching is AnswerWith for a download, which may take any time. No worker is kept waiting for a long one:
// the task starts again when it is done, and then gets the same answer at once.
func AnswerByFetching[A any](q Question[string, A], fetch func(context.Context, string) (A, error)) Answer {
	fetched := map[string]outcome[A]{}
	a := q.AnswerWith(func(ctx context.Context, what string) (A, error) {
		known, ok := fetched[what]
		if !ok {
			known.value, known.err = fetch(ctx, what)
			fetched[what] = known
		}
		return known.value, known.err
	})
	a.fetches = true
	return a
}

// Parent is a task's link to the process that called it. It is safe for concurrent use.
type Parent struct {
	mu   sync.Mutex
	conn *conn
}

// Ask returns the parent's answer. If the parent has gone, the worker ends.
func (q Question[Q, A]) Ask(parent *Parent, asked Q) (A, error) {
	parent.mu.Lock()
	defer parent.mu.Unlock()
	var h header
	var value A
	err := send(parent.conn, header{Kind: question, Name: string(q)}, asked)
	if err == nil {
		h, err = parent.conn.receive()
	}
	if err == nil {
		value, err = payload[A](parent.conn)
	}
	if err != nil {
		// A tool could take an error for a missing file, and render without it.
		os.Exit(exitBroken)
	}
	return value, h.Failure.err()
}
