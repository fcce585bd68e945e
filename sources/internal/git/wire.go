package git

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// This file speaks upload-pack with go-git's codecs. go-git's own sessions are
// not used: they cannot bound an SSH handshake, and they refuse multi_ack,
// which Azure DevOps requires.

const maxAdvertisement = 256 << 20

func readAdvertisement(from io.Reader) (*packp.AdvRefs, error) {
	advertised := packp.NewAdvRefs()
	err := advertised.Decode(io.LimitReader(from, maxAdvertisement))
	if errors.Is(err, packp.ErrEmptyAdvRefs) {
		err = nil
	}
	return advertised, err
}

func refsOf(advertised *packp.AdvRefs) refs {
	all := refs(advertised.References)
	if advertised.Head != nil {
		all[head] = *advertised.Head
	}
	return all
}

// packRequest asks for wants in a single round.
func packRequest(offered *capability.List, wants, haves []plumbing.Hash) []byte {
	options := ""
	for _, choices := range [][]capability.Capability{
		{capability.MultiACKDetailed, capability.MultiACK}, {capability.Sideband64k}, {capability.OFSDelta},
	} {
		for _, choice := range choices {
			if offered.Supports(choice) {
				options += " " + choice.String()
				break
			}
		}
	}
	var request bytes.Buffer
	lines := pktline.NewEncoder(&request)
	for _, hash := range wants {
		_ = lines.Encodef("want %s%s\n", hash, options)
		options = ""
	}
	_ = lines.Flush()
	for _, hash := range haves {
		_ = lines.Encodef("have %s\n", hash)
	}
	_ = lines.EncodeString("done\n")
	return request.Bytes()
}

// packIn skips a reply's acknowledgements and returns the pack that follows.
func packIn(reply io.Reader, offered *capability.List) (io.Reader, error) {
	buffered := bufio.NewReaderSize(reply, 64<<10)
	for {
		ahead, err := buffered.Peek(7)
		if err != nil {
			return nil, err
		}
		if word := string(ahead[4:]); word != "ACK" && word != "NAK" && word != "ERR" {
			break
		}
		line := pktline.NewScanner(buffered)
		line.Scan()
		if refusal, ok := errors.AsType[*pktline.ErrorLine](line.Err()); ok {
			return nil, fmt.Errorf("%w: %s", errRefused, strings.TrimSpace(refusal.Text))
		} else if line.Err() != nil {
			return nil, line.Err()
		}
	}
	if offered.Supports(capability.Sideband64k) {
		return sideband.NewDemuxer(sideband.Sideband64k, buffered), nil
	}
	return buffered, nil
}
