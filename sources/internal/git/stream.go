package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// streamPeer talks to upload-pack over SSH or Git's own protocol.
type streamPeer struct {
	env     remote.Env
	address address
	key     spec.SSHKey
}

// stream is a running upload-pack.
type stream struct {
	io.Reader
	io.Writer
	// stderrText returns the server's error output, once it has closed the connection.
	stderrText func() string
}

func (p *streamPeer) list(ctx context.Context) (all refs, err error) {
	err = p.converse(ctx, func(s *stream, advertised *packp.AdvRefs) error {
		all = refsOf(advertised)
		_, _ = s.Write(pktline.FlushPkt)
		return nil
	})
	return all, err
}

func (p *streamPeer) fetch(ctx context.Context, into clone, wants []plumbing.Hash, progress func(string)) error {
	return p.converse(ctx, func(s *stream, advertised *packp.AdvRefs) error {
		if _, err := s.Write(packRequest(advertised.Capabilities, wants, into.haves())); err != nil {
			return err
		}
		pack, err := packIn(remote.Meter(s, p.address.String(), progress), advertised.Capabilities)
		if err != nil {
			return err
		}
		return into.addPack(pack)
	})
}

func (p *streamPeer) converse(ctx context.Context, talk func(*stream, *packp.AdvRefs) error) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	open := p.openDaemon
	if p.address.Scheme == "ssh" {
		open = p.openSSH
	}
	s, err := open(ctx, hangUp)
	if err != nil {
		return err
	}
	advertised, err := readAdvertisement(s)
	if err == nil {
		err = talk(s, advertised)
	} else if refusal, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return gitPeer{address: p.address}.explain(&programError{refusal.Text})
	} else if errors.Is(err, packp.ErrEmptyInput) {
		if words := s.stderrText(); strings.TrimSpace(words) != "" {
			return gitPeer{address: p.address}.explain(&programError{words})
		}
		err = io.ErrUnexpectedEOF
	}
	if cause := context.Cause(ctx); err != nil && remote.TimedOut(cause) {
		return cause
	}
	return err
}

// dial returns a connection that ends with ctx, and ends ctx when it falls silent.
func (p *streamPeer) dial(ctx context.Context, hangUp context.CancelCauseFunc, server string) (net.Conn, error) {
	conn, err := remote.Dial(ctx, server, p.env.Timeout)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return watchedConn{conn, hangUp}, nil
}

// watchedConn reports a time-out, which SSH channels turn into a plain end of file.
type watchedConn struct {
	net.Conn
	hangUp context.CancelCauseFunc
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if remote.TimedOut(err) {
		c.hangUp(err)
	}
	return n, err
}

func (p *streamPeer) openDaemon(ctx context.Context, hangUp context.CancelCauseFunc) (*stream, error) {
	conn, err := p.dial(ctx, hangUp, net.JoinHostPort(p.address.Hostname(), cmp.Or(p.address.Port(), "9418")))
	if err != nil {
		return nil, err
	}
	err = pktline.NewEncoder(conn).Encodef("git-upload-pack %s\x00host=%s\x00", p.address.Path, p.address.Host)
	return &stream{Reader: conn, Writer: conn, stderrText: func() string { return "" }}, err
}
