package history

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const header = `{"chaos_history":1,"nodes":["a","b"],"edges":[["a","b"]],"exclusion":"eventual","suspicions":true,"patience_ns":100}` + "\n"

func sample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func written(t testing.TB, h *History) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, h); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestVersion1SampleReadsAndWritesBack(t *testing.T) {
	h, warnings, err := Read(bytes.NewReader(sample(t)))
	if err != nil || warnings != nil {
		t.Fatal(warnings, err)
	}
	if diff := cmp.Diff(string(sample(t)), written(t, h)); diff != "" {
		t.Error(diff)
	}
	want := Header{
		Nodes: []string{"a", `b "2"`, "ç"}, Edges: []Edge{{0, 1}, {1, 2}}, Exclusion: Eventual, Suspicions: true,
		Patience: 2e9, Global: true, Nemesis: []string{"pause"}, Checks: []string{"health", "forks"},
		Skip: []string{"forks"}, ExpectFail: []string{"health"}, MaxWait: 5e8, Programs: []Program{{"redis", "7.0"}},
	}
	if diff := cmp.Diff(want, h.Header); diff != "" {
		t.Error(diff)
	}
	join := Event{Kind: Join, Node: 1, Peer: 0, Flags: Fork}.WithValue(7).WithAux(-3)
	if h.Events[0] != join {
		t.Errorf("read %+v, want %+v", h.Events[0], join)
	}
}

func TestTheOtherSamplesReadAndWriteBack(t *testing.T) {
	readsAndWritesBack(t, "testdata/v1-drain.jsonl")
	readsAndWritesBack(t, "testdata/v1-promise.jsonl")
	readsAndWritesBack(t, "testdata/v1-packets.jsonl")
	readsAndWritesBack(t, "testdata/v1-messages.jsonl")
	readsAndWritesBack(t, "testdata/v1-scenarios.jsonl")
	readsAndWritesBack(t, "testdata/v1-processes.jsonl")
	readsAndWritesBack(t, "testdata/v2.jsonl")
}

func TestAScenarioMustBeUnderWay(t *testing.T) {
	const begin = `{"t":1,"ev":"scenario","id":1}` + "\n"
	for events, want := range map[string]string{
		begin + begin: "begins again",
		begin + `{"t":2,"ev":"scenario_end","id":2}`: "not under way",
		`{"t":2,"node":"a","ev":"role","id":1}`:      "not under way",
	} {
		if _, _, err := Read(strings.NewReader(header + events + "\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", events, err)
		}
	}
}

func readsAndWritesBack(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	h, warnings, err := Read(bytes.NewReader(data))
	if err != nil || warnings != nil {
		t.Fatal(warnings, err)
	}
	if diff := cmp.Diff(string(data), written(t, h)); diff != "" {
		t.Error(diff)
	}
}

func TestAppendAllocatesNothingAndIgnoresStrayFields(t *testing.T) {
	enc, buf := NewEncoder(Header{Nodes: []string{"a", "b"}}), make([]byte, 0, 256)
	request := Event{T: 5, Kind: SendRequest, Peer: 1, Flags: Token}.WithValue(-2)
	if n := testing.AllocsPerRun(10, func() { buf = enc.Append(buf[:0], request, Note{}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	stray := Event{T: 5, Kind: End, Node: 0, Peer: 0, Flags: Fork}.WithValue(1)
	if got := string(enc.Append(nil, stray, Note{})); got != `{"t":5,"ev":"end"}`+"\n" {
		t.Error(got)
	}
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ harness, a, b, want string }{
		"a crash moves after the victim's last event, and a restart comes before the first": {
			harness: `{"t":10,"node":"a","ev":"crash"} {"t":11,"ev":"install"} {"t":20,"node":"a","ev":"restart"} {"t":25,"node":"a","ev":"crash"} {"t":30,"ev":"end"} `,
			a:       `{"t":9,"node":"a","ev":"hungry"} {"t":12,"node":"a","ev":"eat"} {"t":12,"node":"a","ev":"exit"} {"t":20,"node":"a","ev":"hungry"} `,
			want: `{"t":9,"node":"a","ev":"hungry"} {"t":11,"ev":"install"} {"t":12,"node":"a","ev":"eat"} {"t":12,"node":"a","ev":"exit"} {"t":12,"node":"a","ev":"crash"} ` +
				`{"t":20,"node":"a","ev":"restart"} {"t":20,"node":"a","ev":"hungry"} {"t":25,"node":"a","ev":"crash"} {"t":30,"ev":"end"} `,
		},
		"a crash never moves past the end": {
			harness: `{"t":10,"node":"a","ev":"crash"} {"t":11,"ev":"end"} {"t":11,"node":"b","ev":"crash"} `,
			a:       `{"t":11,"node":"a","ev":"hungry"} {"t":12,"node":"a","ev":"eat"} `,
			want:    `{"t":11,"node":"a","ev":"hungry"} {"t":11,"node":"a","ev":"crash"} {"t":11,"ev":"end"} `,
		},
		"an interruption cuts too": {
			harness: `{"t":5,"ev":"interrupted"} `,
			b:       `{"t":4,"node":"b","ev":"hungry"} {"t":6,"node":"b","ev":"eat"} `,
			want:    `{"t":4,"node":"b","ev":"hungry"} {"t":5,"ev":"interrupted"} `,
		},
		"torn tails": {
			harness: `{"t":9,"ev":"en`,
			a:       `{"t":2,"node":"a","ev":"hungry"} {"t":3,"no`,
			b:       `{"t":1,"node":"b","ev":"hungry"} {`,
			want:    `{"t":1,"node":"b","ev":"hungry"} {"t":2,"node":"a","ev":"hungry"} `,
		},
		"an error names the part and its line": {
			a:    `{"t":1,"node":"a","ev":"hungry"} `,
			b:    `{"t":1,"node":"b","ev":"hungry"} {"t":2,"node":"b","ev":"exit"} `,
			want: `node file 2 of 2, line 2: "exit" at "b", which is waiting: ` + errCycle.Error(),
		},
	} {
		lines := func(s string) string { return strings.ReplaceAll(s, "} ", "}\n") }
		h, err := Merge(strings.NewReader(header+lines(c.harness)), []io.Reader{strings.NewReader(lines(c.a)), strings.NewReader(lines(c.b))})
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = strings.TrimPrefix(written(t, h), header)
		}
		if diff := cmp.Diff(lines(c.want), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAThreadOrAKeyIsNeverPassedOver(t *testing.T) {
	const plain = `{"chaos_history":1,"nodes":["a","b"],"edges":[],"exclusion":"strict","patience_ns":100}` + "\n"
	asks := func(fields string) string { return `{"t":1,"node":"a","ev":"hungry",` + fields + "}\n" }
	h, _, err := Read(strings.NewReader(plain + asks(`"key":7`) + asks(`"key":"7","thread":1`) + asks(`"key":"\u0037","thread":2.0`)))
	if err != nil || len(h.Keys) != 1 || len(h.Threads) != 2 || !strings.Contains(written(t, h), `"chaos_history":2`) {
		t.Fatalf("%+v, %v", h, err)
	}
	var manyThreads, manyKeys strings.Builder
	for i := range MaxOpenKeys + 1 {
		manyThreads.WriteString(asks(fmt.Sprint(`"thread":`, i)))
		manyKeys.WriteString(asks(fmt.Sprint(`"key":`, i)))
	}
	for want, text := range map[string]string{
		`"key" must be a string or a whole number`:      plain + asks(`"key":["a"]`),
		`must have the same "thread" and "key"`:         plain + asks(`"key":"x"`) + `{"t":2,"node":"a","ev":"eat"}`,
		`at "a.t1", which is waiting as to the key "x"`: plain + strings.Repeat(asks(`"key":"x","thread":1`), 2),
		"only a node that holds the lock can take it":   plain + `{"t":2,"node":"a","ev":"reenter"}`,
		"which is down":                   plain + `{"t":0,"node":"a","ev":"crash"}` + "\n" + asks(`"thread":1`),
		`with "suspicions" cannot have`:   header + asks(`"key":"x"`),
		"the limit of 2000 threads":       plain + manyThreads.String(),
		"the limit of 10000 keys at once": plain + manyKeys.String(),
	} {
		if _, _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
