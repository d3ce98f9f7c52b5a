package plan

import (
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestVersion1OpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Load("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if p.String() != string(text) {
		t.Errorf("it came back as\n%v", p)
	}
	if *p.Eat != 0 || *p.Think != 500*time.Microsecond || p.Edges[0][0] != "007" || p.Faults[2].Delay != 300*time.Millisecond {
		t.Errorf("read as %#v", p)
	}
}

func TestAPlanAsPeopleTypeItEqualsACleanOne(t *testing.T) {
	const want = "chaos_plan: 1\nnodes: 10\neat: 5ms\nnemesis: crash+delay\nmax-wait: 1s\nsim: true\n"
	for _, text := range []string{
		"\ufeffnodes: 10\r\neat: 5ms # a meal\r\n\r\nnemesis: crash+delay\r\nmax-wait: 1s\r\nsim: true",
		"---\n# a comment\nNodes: 010\nEAT: 5 MS\nnemesis: [crash, delay]\nmax_wait: '1s'\nsim: yes\n",
		"nodes:\t10\neat: \"0.005s\"\nnemesis:\n  - crash\n  - delay\nmax-wait: 1000ms\nsim: True\n...\n",
		`{"nodes": 10, "eat": "5ms", "nemesis": "crash+delay", "max-wait": "1s", "sim": true}`,
	} {
		if p, err := Read(strings.NewReader(text)); err != nil || p.String() != want {
			t.Errorf("%q read as\n%v%v", text, p, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"sim: true\nnemsis: crash":               `line 2: nemsis: unknown key "nemsis"; did you mean "nemesis"?`,
		"# one\r\n# two\r\nnodes: 2.7":           `line 3: nodes: "2.7" is not a whole number`,
		"eat: 5":                                 `line 1: eat: "5" is not a duration`,
		"eat:":                                   "line 1: eat: it needs a value",
		"eat: 1ms\nEat: 2ms":                     "line 2: eat: it is given twice",
		"nodes: [3, 4]":                          "one value, not a list",
		"nodes:3":                                "a space after the colon",
		"wings: 2\nchaos_plan: 2":                "version 2",
		"faults:\n  - {kind: crash}":             "line 2: a fault needs `kind` and `at`",
		"faults:\n  - kind: crash\n    att: 1s":  `line 3: att: unknown key of a fault "att"; did you mean "at"?`,
		"topology: ring\nedges: [[a, b]]":        "keep one of the two",
		"edges: [a b]":                           "write an edge as [a, b]",
		"nodes: 3\n---\nnodes: 4":                "line 3: a file holds one plan",
		"":                                       "empty",
		"eat: &a 1ms":                            "no anchors",
		"edges: " + strings.Repeat("[", 100_000): "nested past the limit",
		strings.Repeat("- ", 100_000):            "nested past the limit",
		"# " + strings.Repeat("long ", MaxSize/5+1000): "past the limit",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	pieces := []string{"a", "1", " ", ": ", " #", `"`, "'", `\`, ",", "]", "{", "-", "*", "null", "~", "é", "東", "😀", "\u00a0", "\u200d", "\t", "1e3", ".", "%"}
	name := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pieces"), "")
	})
	for seed := range 2000 {
		want := name.Example(seed)
		p, err := Read(strings.NewReader(Plan{Edges: [][]string{{want, "b"}}}.String()))
		if err != nil || p.Edges[0][0] != want {
			t.Fatalf("%q came back as %q, %v", want, p.Edges, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	sample, _ := os.ReadFile("testdata/v1.yaml")
	f.Add(string(sample))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		if again, err := Read(strings.NewReader(p.String())); err == nil && len(again.Faults)+len(again.Edges) != len(p.Faults)+len(p.Edges) {
			t.Errorf("%v came back as %v", p, again)
		}
	})
}
