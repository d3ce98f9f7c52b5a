package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const meal = `{"t":1,"node":"a","ev":"hungry"}
{"t":2,"node":"a","ev":"eat"}
{"t":2,"node":"a","ev":"exit"}
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := header + meal
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.SplitAfter(meal, "\n")
	for name, c := range map[string]struct{ text, warning string }{
		"BOM":               {text: "\ufeff" + clean},
		"UTF-16":            {text: utf16},
		"CRLF":              {text: edit("\n", "\r\n")},
		"blank lines":       {text: "\n" + edit("\n", "\n \t\n")},
		"no last newline":   {text: strings.TrimSpace(clean)},
		"spaces":            {text: edit(",", ", ", ":", ": ")},
		"tabs":              {text: edit(",", "\t,\t", "{", "\t{ ")},
		"escapes":           {text: edit(`"node":"a"`, `"n\u006fde":"\u0061"`)},
		"upper case":        {text: edit("hungry", "Hungry", "eventual", "EVENTUAL")},
		"exponents":         {text: edit(`"t":1`, `"t":1.0`, `"t":2`, `"t":2e0`, `:1,`, `:1.0,`, `100`, `1e2`)},
		"nulls":             {text: edit(`"eat"`, `"eat","fence":null`)},
		"out of order":      {text: header + lines[1] + lines[2] + lines[0]},
		"unknown fields":    {text: edit(`"ev"`, `"T":"x","more":{"t":[7]},"ev"`)},
		"unknown in header": {text: edit(`"nodes"`, `"maxwait_ns":[1],"nodes"`), warning: `passed over the header's unknown field "maxwait_ns"`},
		"others' fields":    {text: edit(`"eat"`, `"eat","id":"x","peer":7,"height":[],"unplanned":"no"`)},
		"a very long line":  {text: edit(`"eat"`, `"eat","more":"`+strings.Repeat("x", 1<<20)+`"`)},
		"unknown events": {
			text:    clean + `{"t":"soon","ev":"vote","node":7,"id":"x"}` + "\n" + `{"ev":"vote","node":"z"}`,
			warning: `passed over events of unknown kinds, such as "vote": 2 in all`,
		},
		"cut off": {text: clean + `{"t":3,"node":"a","ev":"hun`, warning: "line 5: the last line is cut off, and was dropped"},
	} {
		h, warnings, err := Read(strings.NewReader(c.text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := written(t, h); got != clean || strings.Join(warnings, "|") != c.warning {
			t.Errorf("%s: read %s with warnings %q", name, got, warnings)
		}
	}
}

func TestSuspicionsArePassedOverUnlessTheHeaderHasThem(t *testing.T) {
	text := strings.Replace(header, "true", "false", 1) + `{"t":1,"node":"a","ev":"suspect","peer":"z"}`
	h, warnings, err := Read(strings.NewReader(text))
	if err != nil || len(h.Events) != 0 || len(warnings) != 1 {
		t.Errorf("%+v, %q, %v", h, warnings, err)
	}
}

func refused(t *testing.T, r io.Reader, want string) {
	t.Helper()
	if _, _, err := Read(r); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %s", err, want)
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{header, "", "the history is empty"},
		{header, meal, "a history begins with a header"},
		{header, "[1]", "a history begins with a header"},
		{header, header[:40], "not JSON"},
		{`1,"nodes"`, `3,"checks":7,"nodes"`, "the history has version 3"},
		{`["a","b"],"e`, `["a","b","a"],"e`, `two nodes have the name "a"`},
		{`["a","b"],"e`, `["a",""],"e`, "a node has an empty name"},
		{`["a","b"],"e`, `[],"e`, `"nodes" is empty`},
		{`["a","b"],"e`, `[1,2],"e`, `the header needs "nodes"`},
		{`"edges"`, `"egdes"`, `the header needs "edges"`},
		{`[["a","b"]]`, `[["a","a"]]`, `an edge joins "a" to itself`},
		{`[["a","b"]]`, `[["a","z"]]`, `an edge ends at "z"`},
		{`[["a","b"]]`, `[["a"]]`, "edge 1 does not have two ends"},
		{`[["a","b"]]`, `[["a","b","a"]]`, "edge 1 does not have two ends"},
		{`"eventual"`, `"strikt"`, `"exclusion" must be`},
		{`"exclusion"`, `"x"`, `"exclusion" must be`},
		{`true`, `"yes"`, `the header's "suspicions" cannot be string`},
		{`100`, `0`, `"patience_ns" must be`},
		{`100`, `9000000000000000000`, `"patience_ns" must be`},
		{`"patience_ns"`, `"patience"`, `"patience_ns" must be`},
		{`100`, `100,"max_wait_ns":-1`, `"max_wait_ns" must be`},
		{`:1,`, `:"1",`, `"chaos_history" must be a number from 1 to 2`},
		{`100`, `100,"attribution":"all"`, `"attribution" must be`},
	} {
		refused(t, strings.NewReader(strings.Replace(header, c[0], c[1], 1)), "line 1: "+c[2])
	}
}

func TestBadEventsAreRefused(t *testing.T) {
	const crash = `{"t":3,"node":"a","ev":"crash"}` + "\n"
	for events, want := range map[string]string{
		"hello":                                     "line 5: not JSON",
		`{"t":3,"no` + "\n" + crash:                 "line 5: not JSON",
		`{"t":03,"ev":"end"}` + "\n":                "line 5: not JSON",
		"[1]":                                       "line 5: an event is one JSON object",
		header:                                      `line 5: "ev" is missing`,
		`{"ev":"end"}`:                              `line 5: "t" is missing`,
		`{"t":-1,"ev":"end"}`:                       `line 5: "t" must be`,
		`{"t":3.5,"ev":"end"}`:                      `line 5: "t" must be`,
		`{"t":"3","ev":"end"}`:                      `line 5: "t" must be`,
		`{"t":9000000000000000000,"ev":"end"}`:      `line 5: "t" must be`,
		`{"t":3,"ev":"hungry"}`:                     `line 5: "node" is missing`,
		`{"t":3,"ev":"hungry","node":"z"}`:          `line 5: unknown node "z"`,
		`{"t":3,"ev":"hungry","node":"a","due":-1}`: `line 5: "due" must be`,
		`{"t":3,"ev":"hungry","node":"a","height":"1"}`:            `line 5: "height" must be`,
		`{"t":3,"ev":"crash","node":"a","unplanned":1}`:            `line 5: "unplanned" must be true or false`,
		`{"t":3,"ev":"suspect","node":"a"}`:                        `line 5: "peer" is missing`,
		`{"t":3,"ev":"suspect","node":"a","peer":"a"}`:             `line 5: "a" is its own peer`,
		`{"t":3,"ev":"eat","node":"a"}`:                            `line 5: "eat" at "a", which is idle`,
		`{"t":0,"ev":"hungry","node":"a"}`:                         `line 2: "hungry" at "a", which is waiting`,
		`{"t":3,"ev":"restart","node":"a"}`:                        `line 5: "restart" at "a", which is idle`,
		`{"ev":"hungri"}` + "\n" + `{"t":3,"ev":"eat","node":"a"}`: `such as "hungri", were passed over`,
		crash + crash: `line 6: "crash" at "a", which is down`,
		crash + `{"t":3,"ev":"trust","node":"a","peer":"b"}`:  `line 6: "trust" at "a", which is down`,
		`{"t":3,"ev":"fault"}`:                                `line 5: "id" is missing`,
		`{"t":3,"ev":"heal","id":1}`:                          "line 5: fault 1 is healed, but is not in force",
		strings.Repeat(`{"t":3,"ev":"fault","id":1}`+"\n", 2): "line 6: fault 1 begins again",
		`{"t":3,"ev":"lost","node":"b"}`:                      "only a node that holds the lock can lose it",
		`{"t":3,"ev":"give_up","node":"b"}`:                   "only one that waits can give up",
		`{"t":3,"ev":"cut","id":1}`:                           "line 5: fault 1 cuts connections, but is not in force",
		strings.Repeat(`{"t":3,"ev":"drain"}`+"\n", 2):        "line 6: the drain begins twice",
		`{"t":1,"ev":"end"}`:                                  `line 3: "eat" comes after "end"`,
		`{"t":3,"ev":"interrupted"}` + "\n" + crash:           `line 6: "crash" comes after "interrupted"`,
		`{"ev":"x","y":` + strings.Repeat("[", 20_000) + "\n": "exceeded max depth",
	} {
		refused(t, strings.NewReader(header+meal+events), want)
	}
}

func TestAFailedReadIsNotACutOffLine(t *testing.T) {
	refused(t, io.MultiReader(strings.NewReader(header+meal+`{"t":3`), iotest.ErrReader(errors.New("bad disk"))), "line 5: bad disk")
}

// endless is a file of one repeated byte after a header.
type endless struct {
	io.Reader
	filler byte
}

func (e endless) Read(p []byte) (int, error) {
	if n, _ := e.Reader.Read(p); n > 0 {
		return n, nil
	}
	return e.ReadAt(p, 0)
}

func (e endless) ReadAt(p []byte, _ int64) (int, error) {
	return copy(p, bytes.Repeat([]byte{e.filler}, len(p))), nil
}

func TestLimits(t *testing.T) {
	refused(t, endless{strings.NewReader(header), 'x'}, "line 2: longer than the limit of 288 MiB")
	refused(t, endless{strings.NewReader(header), '\n'}, "more than the limit of 50000000 events")
	var nodes strings.Builder
	for n := range MaxNodes - 1 {
		fmt.Fprintf(&nodes, `"%d",`, n)
	}
	refused(t, strings.NewReader(strings.Replace(header, `"nodes":[`, `"nodes":[`+nodes.String(), 1)), "more than the limit of 100000 nodes")

	const name = len(`"",`) + 64
	if largest := MaxNodes*name + MaxEdges*(2*name+len("[]")); largest > MaxLine {
		t.Errorf("the largest graph takes %d bytes", largest)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Add([]byte(header + meal + `{"t":3,"ev":"fault","id":1,"links":[["a"],7]}` + "\n" + `{"t":3`))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, _, err := Read(bytes.NewReader(data))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("no line in %q", err)
			}
			return
		}
		text := written(t, h)
		again, warnings, err := Read(strings.NewReader(text))
		if err != nil || warnings != nil {
			t.Fatal(warnings, err)
		}
		if diff := cmp.Diff(text, written(t, again)); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzSplitFlatAgreesWithEncodingJSON(f *testing.F) {
	for line := range bytes.Lines(sample(f)) {
		f.Add(bytes.TrimSpace(line))
	}
	for _, line := range []string{`{}`, `{"t":1,}`, `{"t":-}`, `{"t":1}}`, `{"t":"}`, `{"":1}`, `{"t": true, "t":-0}`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var fast, slow fields
		if !fast.splitFlat(line) {
			return
		}
		if err := slow.splitAny(line); err != nil {
			t.Fatal(err)
		}
		for _, f := range append(slow, fast...) {
			// encoding/json rewrites a name that is not UTF-8, and no key of the format is such a name.
			if k := key(f.name); !strings.ContainsRune(string(k), utf8.RuneError) {
				if diff := cmp.Diff(slow.get(k), fast.get(k)); diff != "" {
					t.Error(k, diff)
				}
			}
		}
	})
}
