package logs_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/logs"
)

const (
	withNodes = `^(?P<time>.+?) host=(?P<node>\S+) VERB`
	withKeys  = withNodes + ` key=(?P<key>\S+)`
	ofOneNode = `^(?P<time>.+?) lock VERB`
)

// write stores files by their names, and packs those that end in .gz.
func write(t testing.TB, files map[string]string) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, path := []byte(files[name]), filepath.Join(dir, name)
		if strings.HasSuffix(name, ".gz") {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(text)
			_ = w.Close()
			text = packed.Bytes()
		}
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

// judge returns the verdict and every reason, or the error. The history must read back, and get the same verdict.
func judge(t testing.TB, pattern string, opts logs.Options, paths []string) string {
	t.Helper()
	opts.Patterns.Begins, _ = logs.Compile(strings.ReplaceAll(pattern, "VERB", "acquired"))
	opts.Patterns.Ends, _ = logs.Compile(strings.ReplaceAll(pattern, "VERB", "released"))
	read, err := logs.Read(t.Context(), paths, opts)
	if err != nil {
		return "error: " + err.Error()
	}
	var stored bytes.Buffer
	if err := history.Write(&stored, read.History); err != nil {
		t.Fatal(err)
	}
	again, _, err := history.Read(&stored)
	if err != nil {
		t.Fatal(err)
	}
	r := analysis.Judge(read.History, analysis.Options{})
	if verdict := analysis.Judge(again, analysis.Options{}).Verdict; verdict != r.Verdict {
		t.Fatalf("%s, but %s once it was stored", r.Verdict, verdict)
	}
	return fmt.Sprintf("%s: %s; %s", r.Verdict, r.Checks["exclusion"].Reason, r.Checks["observation"].Reason)
}

// want takes the verdict, and words that follow it.
func want(t *testing.T, got, wanted string) {
	t.Helper()
	verdict, words, _ := strings.Cut(wanted, ": ")
	if !strings.HasPrefix(got, verdict+":") || !strings.Contains(got, words) {
		t.Errorf("got %s\nwant %s", got, wanted)
	}
}

// expand turns "1a+ 2a-" into lines: the second, the node, an acquire or a release, and maybe a key.
func expand(short string) string {
	var text strings.Builder
	for word := range strings.FieldsSeq(short) {
		verb := map[byte]string{'+': "acquired", '-': "released"}[word[2]]
		fmt.Fprintf(&text, "2027-01-02T09:00:0%c.000Z host=%c %s key=k%s\n", word[0], word[1], verb, word[3:])
	}
	return text.String()
}

func TestHolds(t *testing.T) {
	election, skewed := logs.Options{Promise: history.Promise{Kind: history.Leader}}, logs.Options{ClockError: time.Second}
	for _, c := range []struct {
		name, lines, want string
		opts              logs.Options
	}{
		{name: "in turn", lines: "1a+ 2a- 3b+ 4b-", want: "pass"},
		{name: "handed over in one instant", lines: "1a+ 2b+ 2a- 4b-", want: "pass"},
		{name: "an overlap", lines: "1a+ 2b+ 3a- 4b-", want: "fail: a and b held the lock together for 1s from 1s"},
		{name: "an instant within a hold", lines: "1a+ 2b+ 2b- 4a-", want: "fail"},
		{name: "two keys", lines: "1a+x 2b+y 3a-x 4b-y 5b+x 6b-x", want: "pass"},
		{name: "an overlap on the lesser key", lines: "1a+x 2a-x 3b+x 4b-x 5a+x 6a-x 1a+y 2b+y 3a-y 4b-y", want: `fail: "ky"`},
		{name: "re-entry", lines: "1a+ 2a+ 3a- 4a- 5b+ 6b-", want: "pass"},
		{name: "let in after an inner release", lines: "1a+ 2a+ 3a- 4b+ 5b- 6a-", want: "fail"},
		{name: "released and acquired in one instant", lines: "1a+ 2a+ 2a- 3a- 4b+ 4b- 5a+ 5a-", want: "pass"},
		{name: "begins and ends in a hold", lines: "1a- 2b+ 3b- 4a+", want: "pass"},
		{name: "a hold with no release", lines: "1a+ 2b+ 3b- 4c+ 5c-", want: "unknown: logged no release"},
		{name: "a crash, and a later hold", lines: "1a+ 2b+ 3b- 4a+ 5a-", want: "unknown: logged no release"},
		{name: "a hold with no acquire", lines: "1b+ 2a- 3b- 4c+ 5c-", want: "unknown: no acquire"},
		{name: "released twice", lines: "1b+ 2b- 3a+ 4a- 5a-", want: "pass"},
		{name: "one node", lines: "1a+ 2a-", want: "unknown: nothing was kept apart"},
		{name: "within the clocks' error", lines: "1a+ 3b+ 4a- 6b-", want: "unknown: may differ by 1s", opts: skewed},
		{name: "beyond the clocks' error", lines: "1a+ 2b+ 4a- 6b-", want: "fail", opts: skewed},
		{name: "a leader repeats itself", lines: "0b- 1a+ 2a+ 2b- 3a+ 4a- 5b+ 6a-", want: "pass", opts: election},
		{name: "two leaders", lines: "1a+ 2b+ 3a- 4b-", want: "fail: both led", opts: election},
		{name: "a leader repeats itself beside another", lines: "1a+ 2b+ 3b- 4a+ 5a-", want: "unknown", opts: election},
		{name: "no release matches", lines: "1a+ 2b+", want: "error: --released matches none"},
	} {
		t.Run(c.name, func(t *testing.T) {
			lines := slices.Collect(strings.Lines(expand(c.lines)))
			for range 3 {
				want(t, judge(t, withKeys, c.opts, write(t, map[string]string{"all.log": strings.Join(lines, "")})), c.want)
				rand.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			}
		})
	}
}

// Each time is 09:00:02 UTC, or cannot be told. It falls in another node's hold that ends a second later.
func TestTimes(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	const overlaps = "fail: for 1s from 2s"
	inBerlin := logs.Options{Zone: berlin, Year: 2027}
	for text, c := range map[string]struct {
		want string
		opts logs.Options
	}{
		"2027-01-02T10:00:02+01:00":         {want: overlaps},
		"2027-01-02 04:00:02,000 -0500":     {want: overlaps},
		"2027-01-02 10:00:02.0 +0100 CET":   {want: overlaps},
		"2027-01-02 09:00:02 UTC":           {want: overlaps},
		"[02/Jan/2027:14:30:02 +0530]":      {want: overlaps},
		"Sat, 02 Jan 2027 09:00:02 GMT":     {want: overlaps},
		"1798880402":                        {want: overlaps},
		"1798880402.000":                    {want: overlaps},
		"1798880402000":                     {want: overlaps},
		"1798880402000000000":               {want: overlaps},
		"2027/01/02 10:00:02":               {overlaps, inBerlin},
		"Sat Jan  2 10:00:02 2027":          {overlaps, inBerlin},
		"Jan  2 10:00:02":                   {overlaps, inBerlin},
		"0102 10:00:02.000000":              {overlaps, inBerlin},
		"2027-01-02 10:00:02 CET":           {overlaps, inBerlin},
		"2027-01-02 03:00:02 CST":           {want: "error: several zones may be called CST"},
		"2027-01-02 09:00:02":               {want: "error: some times have a zone and others have none"},
		"Jan  2 09:00:02":                   {"error: give that with --year", logs.Options{Zone: time.UTC}},
		"01/02/2027 09:00:02":               {want: "error: the day or the month may come first"},
		"09:00:02.000":                      {want: "error: it has no date"},
		"2026-10-25 02:30:00":               {"error: had it twice", inBerlin},
		"2027-01-02T09:00:02Z INFO and all": {want: "error: is no time"},
	} {
		t.Run(text, func(t *testing.T) {
			const exactly = "2027-01-02T09:00:0%d.000000000Z host=%s\n"
			lines := fmt.Sprintf(exactly+exactly+exactly, 0, "a acquired", 3, "a released", 9, "b released") + text + " host=b acquired\n"
			want(t, judge(t, withNodes, c.opts, write(t, map[string]string{"all.log": lines})), c.want)
		})
	}
}

func TestFiles(t *testing.T) {
	at := func(second int, verb string) string {
		return fmt.Sprintf("2027-01-02T09:00:0%dZ lock %s\n", second, verb)
	}
	b := at(2, "acquired") + at(3, "released")
	for name, c := range map[string]struct {
		files         map[string]string
		pattern, want string
	}{
		"a hold across a rotation": {map[string]string{"a.log": at(4, "released"), "a.log.1.gz": at(1, "acquired"), "b.log": b}, ofOneNode, "fail: a.log and b.log"},
		"rotated by date":          {map[string]string{"a/x.log": at(4, "released"), "a/x-2027-01-01.log": at(1, "acquired"), "b/x.log": b}, ofOneNode, "fail"},
		"numbers that name nodes":  {map[string]string{"10.0.0.1": at(1, "acquired") + at(4, "released"), "10.0.0.2": b}, ofOneNode, "fail"},
		"colours and Windows": {
			map[string]string{"a": "\uFEFF2027-01-02T09:00:01Z lock \x1b[32macquired\x1b[0m\r\n" + at(4, "released"), "b": b}, ofOneNode + "$", "fail",
		},
		"non-breaking spaces": {
			map[string]string{"a": "2027-01-02T09:00:01Z\u00a0lock\u00a0acquired\n2027-01-02\u202f09:00:04Z lock released\n", "b": b}, ofOneNode, "fail",
		},
		"one in the pattern":  {map[string]string{"a": at(1, "acquired") + at(4, "released"), "b": b}, "^(?P<time>.+?)\u00a0lock VERB", "fail"},
		"a time of two words": {map[string]string{"a": "I 2027-01-02 09:00:01,5 lock acquired\n"}, "VERB", `error: (?P<time>\S+ +\S+) fits "2027-01-02 09:00:01,5"`},
		"a group of too few":  {map[string]string{"a": "Jan  2 09:00:01 lock acquired\n"}, `(?P<time>\S+) lock VERB`, `error: (?P<time>\S+ +\S+ +\S+) fits`},
		"JSON in any order": {map[string]string{
			"a": `{"ts":1798880401.5,"msg":"acquired"}` + "\n" + `{"msg":"released","ts":1798880404.5}`,
			"b": `{"msg":"acquired","@timestamp":"2027-01-02T09:00:02.0Z"}` + "\n" + `{"time":"2027-01-02T09:00:03.0Z","msg":"released"}`,
		}, `"msg":"VERB"`, "fail: for 1s from 500ms"},
		"one log in whole seconds": {
			map[string]string{"a": "2027-01-02T09:00:01.0Z lock acquired\n2027-01-02T09:00:02.5Z lock released\n", "b": b}, ofOneNode, "unknown: may differ by 900ms",
		},
		"over a new year": {
			map[string]string{"a": "Dec 31 23:59:58 lock acquired\nJan  1 00:00:02 lock released\n", "b": "Jan  1 00:00:01 lock acquired\nJan  1 00:00:03 lock released\n"},
			ofOneNode, "fail: for 1s from 3s",
		},
		"summer time ends": {
			map[string]string{"a": "2026-10-25 02:59:00 lock acquired\n2026-10-25 02:01:00 lock released\n"}, ofOneNode, "error: a:2: the time is ambiguous",
		},
		"nothing matches": {map[string]string{"a": "took the lock\n"}, ofOneNode, "error: | took the lock"},
		"no time":         {map[string]string{"a": b}, "VERB", "error: needs a group for the line's time"},
	} {
		t.Run(name, func(t *testing.T) { want(t, judge(t, c.pattern, logs.Options{}, write(t, c.files)), c.want) })
	}
}

// turns is a log in which three nodes take that many turns.
func turns(holds int) []byte {
	var text []byte
	for i := range 2 * holds {
		text = time.UnixMilli(1798880400000+int64(i)).UTC().AppendFormat(text, "2006-01-02T15:04:05.000Z")
		text = fmt.Appendf(text, " host=n%d %s\n", i/2%3, [2]string{"acquired", "released"}[i%2])
	}
	return text
}

func TestAnOverlapIsFoundPastTheHoldsThatAHistoryKeeps(t *testing.T) {
	long := string(turns(21_000))
	late := "2027-01-02T10:00:01Z host=n0 acquired\n2027-01-02T10:00:02Z host=n1 acquired\n2027-01-02T10:00:03Z host=n0 released\n2027-01-02T10:00:04Z host=n1 released\n"
	want(t, judge(t, withNodes, logs.Options{}, write(t, map[string]string{"all.log": long + late})), "fail: for 1s")
}

func FuzzRead(f *testing.F) {
	f.Add(expand("1a+ 2a+ 2b+ 2a- 2b- 3a- 3c- 3a+"))
	f.Add("Jan  2 09:00:02 host=a acquired key=\xff\n0102 09:00:02.5 host=\xfe released key=b\n")
	f.Fuzz(func(t *testing.T, text string) {
		judge(t, withKeys, logs.Options{}, write(t, map[string]string{"all.log": text}))
	})
}

// Random lines in few instants make every kind of tie. Whatever the verdict, their history must be one that reads back.
func TestTiedLinesMakeAValidHistory(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		var words []string
		for range 10 {
			words = append(words, fmt.Sprintf("%d%c%c", r.IntN(4), 'a'+r.IntN(2), "+-"[r.IntN(2)]))
		}
		opts := logs.Options{Promise: history.Promise{Kind: []history.PromiseKind{"", history.Leader}[i%2]}}
		judge(t, withKeys, opts, write(t, map[string]string{"all.log": expand(strings.Join(words, " "))}))
	}
}
