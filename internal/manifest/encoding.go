package manifest

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// This file is the only place that turns a file's bytes into text. x/text does the decoding. Its BOMOverride
// cannot do the detection: it takes UTF-32 for UTF-16, does not know UTF-16 without a byte-order mark, and
// does not say what it found, which an edit needs to save the file the same way.

const utf8Mark = "\ufeff"

// Encoding is how a file was saved. The zero value is plain UTF-8.
type Encoding struct {
	mark string
	wide encoding.Encoding
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	// UTF-32's little-endian mark starts with UTF-16's, so it comes first.
	marked = []Encoding{
		{utf8Mark, nil},
		{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{"\xff\xfe", utf16LE},
		{"\xfe\xff", utf16BE},
	}
)

// detect goes by the byte-order mark. Without one, a zero byte in the first character means UTF-16.
func detect(data []byte) Encoding {
	for _, candidate := range marked {
		if bytes.HasPrefix(data, []byte(candidate.mark)) {
			return candidate
		}
	}
	switch {
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		return Encoding{wide: utf16LE}
	case data[0] == 0 && data[1] != 0:
		return Encoding{wide: utf16BE}
	}
	return Encoding{}
}

// Decode returns a file's text in UTF-8, without a byte-order mark and with its line endings as they are.
func Decode(name string, data []byte) ([]byte, Encoding, error) {
	const remedy = "Save the file as UTF-8."
	saved := detect(data)
	if len(data) > MaxFileSize {
		return nil, saved, problem(name, 0, "Split the file.", "the file is over the limit of %d MiB", MaxFileSize>>20)
	}
	text := data[len(saved.mark):]
	if saved.wide != nil {
		var err error
		// The decoder silently replaces what it cannot read. Encoding the text again shows whether it did.
		if text, err = saved.wide.NewDecoder().Bytes(text); err != nil || !bytes.Equal(saved.Encode(text), data) {
			line := lineAt(text, max(0, bytes.IndexRune(text, utf8.RuneError)))
			return nil, saved, problem(name, line, remedy, "the file's UTF-16 or UTF-32 text is damaged")
		}
	}
	if !utf8.Valid(text) {
		line := lineAt(text, max(0, bytes.IndexRune(text, utf8.RuneError)))
		return nil, saved, problem(name, line, remedy, "the text is neither UTF-8 nor UTF-16")
	}
	return text, saved, nil
}

// TrimMark drops a UTF-8 byte-order mark from data that may be binary, and so must not be decoded.
func TrimMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte(utf8Mark)) }

// Encode is the reverse of Decode.
func (e Encoding) Encode(text []byte) []byte {
	if e.wide != nil {
		text, _ = e.wide.NewEncoder().Bytes(text) // Unicode encoders take any input.
	}
	return append([]byte(e.mark), text...)
}
