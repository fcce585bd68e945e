package remote

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
)

// IsGzip reports whether content starts as a gzip stream does.
func IsGzip(content []byte) bool { return bytes.HasPrefix(content, []byte{0x1f, 0x8b}) }

// Decode undoes a reply's Content-Encoding, for a request that set Accept-Encoding itself. packed says that the
// file is compressed in its own right. Some servers give such a file that header although they send it as it is.
func Decode(body []byte, encoding string, packed bool, limit int64, what string) ([]byte, error) {
	// The header is also found on files that were never compressed, after an upload that set it for all.
	if !strings.Contains(strings.ToLower(encoding), "gzip") || !IsGzip(body) {
		return body, nil
	}
	stream, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if packed {
		start := make([]byte, 2)
		if _, _ = io.ReadFull(stream, start); !IsGzip(start) {
			return body, nil
		}
		return Decode(body, encoding, false, limit, what)
	}
	return ReadAtMost(stream, limit, what)
}
