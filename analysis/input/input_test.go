package input

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "",
		"a":                         "a",
		"\ufeffa\r\nb\rc\n":         "a\nb\nc\n",
		"\xff\xfe\xe9\x00\r\x00":    "é\n",
		"\xfe\xff\x00a\x00\r\x00\n": "a\n",
		"PK,FK\n":                   "PK,FK\n",
		"1234567":                   "1234567",
	} {
		if got, err := Text(iotest.OneByteReader(strings.NewReader(text)), 7); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRefusalsGiveTheCause(t *testing.T) {
	var gzipped, zipped strings.Builder
	archive := zip.NewWriter(&zipped)
	_, err := archive.Create("history.edn")
	if err := errors.Join(err, archive.Close(), gzip.NewWriter(&gzipped).Close()); err != nil {
		t.Fatal(err)
	}
	for want, r := range map[string]io.Reader{
		"compressed with gzip":    strings.NewReader(gzipped.String()),
		"compressed with zip":     strings.NewReader(zipped.String()),
		"past the limit of 1 MiB": strings.NewReader(strings.Repeat("a", 1<<20+1)),
		"timeout":                 iotest.TimeoutReader(strings.NewReader("a")),
	} {
		if _, err := Text(r, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
