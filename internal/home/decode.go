package home

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/poolweb/poolweb/internal/pool"
)

// DecodeText turns a text file as an editor saved it into UTF-8 with LF line
// ends and no byte-order mark. Lines keep their numbers. It guesses no legacy
// encoding: such a file is refused with the first line that shows it.
func DecodeText(path string, data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		data = fromUTF16(data, order)
	}
	data = bytes.TrimLeft(data, "\ufeff")
	for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
		data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, pool.Invalid(pool.NotText, pool.Args{Path: path, Line: number})
		}
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark, or by a first character in ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	default:
		return nil
	}
}

// fromUTF16 turns what is not UTF-16 after all into invalid UTF-8, for the caller to find.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	const invalid = 0xff
	out := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				return append(out, invalid)
			}
			data = data[2:]
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return append(out, invalid)
			}
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		out = append(out, invalid)
	}
	return out
}
