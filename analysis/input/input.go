// Package input turns the files that users give to chaos into UTF-8 text. It is
// exported only because several top-level folders share it.
package input

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// compressed lists the first bytes of the usual compressed formats.
var compressed = []struct{ magic, format string }{
	{"\x1f\x8b", "gzip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\xfd7zX", "xz"}, {"PK\x03\x04", "zip"},
}

// Stream returns r as UTF-8, following its byte order mark if it has one.
// A compressed file is an error that names the format.
func Stream(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, err := buffered.Peek(4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	for _, c := range compressed {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return nil, fmt.Errorf("the file is compressed with %s, and chaos reads only plain text: unpack it first", c.format)
		}
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns all of [Stream], with every line ending in "\n" alone.
// More than limit bytes is an error.
func Text(r io.Reader, limit int) (string, error) {
	stream, err := Stream(r)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(stream, int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("the file's size is past the limit of %g MiB", float64(limit)/(1<<20))
	}
	return lineEnds.Replace(string(text)), err
}
