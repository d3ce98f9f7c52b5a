package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dining-chaos/chaos/analysis/history"
)

func load(t *testing.T, name, text string) (Graph, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

type example struct{ text, want string }

func wantGraphs(t *testing.T, name string, examples []example) {
	for _, e := range examples {
		if g, err := load(t, name, e.text); err != nil || spell(g) != e.want {
			t.Errorf("%q: got %s, %v; want %s", e.text, spell(g), err, e.want)
		}
	}
}

func wantErrors(t *testing.T, name string, examples []example) {
	for _, e := range examples {
		if g, err := load(t, name, e.text); err == nil || !strings.Contains(err.Error(), e.want) || !strings.Contains(err.Error(), name) {
			t.Errorf("%.80q: got %.80s, %v; want %q", e.text, spell(g), err, e.want)
		}
	}
}

const path3 = "a b c | a-b b-c"

var edgeLists = []example{
	{"a b\nb c\n", path3},
	{"\ufeffa,b\r\n\r\nb,c", path3},
	{"a;b\rb;c\r", path3},
	{"sep=;\r\na;b\r\nb;c\r\n", path3},
	{"\ufefffrom,to\na,b\n\ufefffrom,to\nb,c\n", path3},
	{"  a \t b\t\nb    c\n", path3},
	{"# title\n% more\n// more\n#c,d\na b # why\nb,c\t// why, too\n", path3},
	{"a b\t# why\nb c\n", path3},
	{`"a" , 'b',,` + "\n,,\n“b” ‘c’\n", path3},
	{"Source,Target\na,b\nSource,Target\nb,c\n", path3},
	{"from_node to_node\na b\nb c\n", path3},
	{"a b {}\nb c {}\n", path3},
	{"a b\nb a\na b\nb c\n", path3},
	{"a b\n", "a b | a-b"},
	{"\"a:\" (b\n[x] (b\n", "a: (b [x] | a:-(b [x]-(b"},
	{"from to\na b\nc d\n", "a b c d | a-b c-d"},
	{"from,to\nsource,target\n", "source target | source-target"},
	{"node1 node2\nnode2 node3\n", "node1 node2 node3 | node1-node2 node2-node3"},
	{"New York,C#\n\"Doe, \"\"J\"\"\",C#\n", `New York C# Doe, "J" | New York-C# Doe, "J"-C#`},
	{"\"Room #1\" O'Neil\n", "Room #1 O'Neil | Room #1-O'Neil"},
	{"東京 Jos\u00e9\nJose\u0301 Київ\n", "東京 José Київ | 東京-José José-Київ"},
}

func TestEdgeListsAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\r\nb\tc\r\n")
	wantGraphs(t, "edges.txt", slices.Concat(edgeLists, []example{{utf16, path3}}))
}

func TestEdgeListRefusals(t *testing.T) {
	var crowd strings.Builder
	for i := range history.MaxNodes {
		fmt.Fprintf(&crowd, "hub %d\n", i)
	}
	wantErrors(t, "edges.txt", []example{
		{"", "no edge"},
		{"from,to\n", "no edge"},
		{"\nleft right\na b\nb c\n", `line 2: "left" and "right" may be a header or an edge`},
		{"source target\ntarget c\n", `put the header "from,to" above`},
		{"from to\nto c\n", `put the header "source,target" above`},
		{"a b\nb c 0.5\n", `line 2: a third column, "0.5"`},
		{"a,b\nc,\n", `line 2: "c" is one name`},
		{"a b\nb b\n", `line 2: "b" has an edge to itself`},
		{"a b\nB c\n", `line 2: "b" and "B" differ only in case`},
		{"San Jose,a\na,b\nNew York\n", "line 3: a space parts two names here, but is inside a name on line 1"},
		{"a,Room #1\n", "line 1: \"#1\" may be a comment"},
		{"a,b\n#N/A,b\n", "line 2: #N/A is a spreadsheet's error"},
		{"a,\"b\n", "line 1: a quote is not closed"},
		{"\"a\"x,b\n", "follows a closing quote"},
		{"a b\na b.\n", "a full stop"},
		{"from,to\n1,2.0\n2,3.0\n", `"2.0" and "2" differ only`},
		{"from,to\n01,2\n1,3\n", `"01" and "1" differ only`},
		{"from,to\na,b#note\nb,c\n", `line 2: "b#note" may be a name, or "b" and a comment`},
		{"5 4\n0 1\n1 2\n2 3\n3 4\n", "the numbers of nodes and edges"},
		{"a -> b\n", "Graphviz DOT"},
		{"a b\nｂ a\n", "width"},
		{"a Leader\n", "reserved"},
		{"(0, 1)\n(1, 2)\n", `line 1: "(0" may be a name, or a name with punctuation`},
		{"[0, 1],\n", "punctuation"},
		{"a: b\nb: c\n", "punctuation"},
		{"a-> b\n", "punctuation"},
		{"a b\x1b\n", "control"},
		{"a b\u200b\n", "invisible"},
		{"a Jos\xe9\n", "not UTF-8"},
		{"a\x00 \x00b\x00 \x00c\x00", "not UTF-8"},
		{"a " + strings.Repeat("é", longestName+1), "longer than the limit of 64"},
		{"a b\n#" + strings.Repeat("x", longestLine), "line 2 is longer"},
		{"graph g {\na -- b\n}", ".dot or .gv"},
		{crowd.String(), "line 100000: more than the limit of 100000 nodes"},
	})
}

var dotFiles = []example{
	{"digraph { /* db-1 */ a->b--c [label=<<b>2nd</b> db-1>, x=\"\\\" 2nd\", y=-.5] // 2nd\n# 2nd\n}", path3},
	{`graph { "db-1"--1.5---2 }`, "db-1 1.5 -2 | db-1-1.5 1.5--2"},
	{"graph { a -- b -- c }", path3},
	{"graph { a, b -- c }", "a b c | a-c b-c"},
	{"digraph { a, b, c [x=1, y=2]; b -> a:p:n, /* , */ \"c\" [x=1, y=2] }", "a b c | b-a b-c"},
	{"graph { a -- b, c -- d e }", "a b c d e | a-b a-c b-d c-d"},
	{`graph { "a" + "b" + "c" -- "d,e", f [label="x" + "y"] }`, "abc d,e f | abc-d,e abc-f"},
	{"\ufeff// title\r\nstrict digraph G {\r\n node [shape=box]; \"a\":p -> <b> [label=\"x\"]; b -> a; b -> c\r\n} // end", path3},
	{"graph { rankdir=LR; a; subgraph cluster { b }; {a c} -- b }", "a b c | a-b c-b"},
	{"graph { alone; {a -- b} -- {c} }", "alone a b c | a-b a-c b-c"},
	{`graph { "say \"hi\"" -- 東京 }`, `say "hi" 東京 | say "hi"-東京`},
}

func TestDOT(t *testing.T) {
	wantGraphs(t, "g.dot", dotFiles)
	var side strings.Builder
	for i := range 2001 {
		fmt.Fprintf(&side, "x%d ", i)
	}
	wantErrors(t, "g.GV", []example{
		{"graph {\n a -- \n}", `line 3: "}" is out of place`},
		{"graph {\n a,\n b -- c, }", "line 3: a comma may only stand between nodes"},
		{"graph { \"a\" +\n \"b\" -- c + d }", `line 2: "+" is out of place`},
		{"graph { node -- b }", "a name that is a keyword"},
		{"graph { a -- b@c }", `"@" is out of place`},
		{"graph { a -> b }", "only a digraph's are written ->"},
		{"graph { a -- b", "short of a closing brace"},
		{"", "is it empty"},
		{"graph {\n a -- \"b\n}", "line 2: the string or comment that begins"},
		{"graph { a -- b /* c }", "never closed"},
		{"graph {\n db-1 -- db-2 }", `line 2: DOT does not read "db-1" as one name`},
		{"graph { 10.0.0.1 -- b }", `"10.0.0.1" as one name`},
		{"graph { a -- 2nd }", `"2nd" as one name`},
		{"graph { a }", "no edge"},
		{"graph { a -- a }", "itself"},
		{"graph { a -- A }", "only in case"},
		{"graph { a -- server }", "reserved"},
		{"graph { a -- b } graph { c -- d }", "2 graphs"},
		{"graph { subgraph s { a b } c -- subgraph s { d } }", `the subgraph "s"`},
		{"graph " + strings.Repeat("{", 100) + strings.Repeat("}", 100), "nest deeper"},
		{"graph " + strings.Repeat("{", 1e6) + strings.Repeat("}", 1e6), "nest deeper"},
		{"graph { {" + side.String() + "} -- {" + strings.ReplaceAll(side.String(), "x", "y") + "} }", "more than the limit"},
		{strings.Repeat(" ", largestDOT+1), "past the limit of 8 MiB"},
	})
}

func TestPairsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := Graph{Names: strings.Fields("a b c d e f g")}
		edge := rapid.Custom(func(t *rapid.T) history.Edge {
			return history.Edge(rapid.Permutation([]history.Node{0, 1, 2, 3, 4, 5, 6}).Draw(t, "ends")[:2])
		})
		unordered := func(e history.Edge) history.Edge { return history.Edge{min(e[0], e[1]), max(e[0], e[1])} }
		g.Edges = rapid.SliceOfNDistinct(edge, 1, 6, unordered).Draw(t, "edges")
		checkSound(t, g)
	})
}

func TestPairsDeclareOnlyWhatTheyMust(t *testing.T) {
	g := Graph{Names: []string{"a", "b", "c", "d", "e"}, Edges: []history.Edge{{0, 1}, {3, 1}}}
	if got := fmt.Sprint(g.Pairs()); got != "[[a b] [c] [d b] [e]]" {
		t.Errorf("got %s", got)
	}
}

func TestFromPairsRefuses(t *testing.T) {
	for want, rows := range map[string][][]string{
		"row 2: 3 names":         {{"a", "b"}, {"a", "b", "c"}},
		"row 1: 0 names":         {{}},
		"row 1: a name is empty": {{"a", " "}},
		"no edge":                {{"a"}, {"b"}},
	} {
		if _, err := FromPairs(rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func fuzz(f *testing.F, seeds []example, parse func(string) (Graph, error)) {
	for _, seed := range seeds {
		f.Add(seed.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if g, err := parse(text); err == nil {
			checkSound(t, g)
		}
	})
}

func FuzzEdgeList(f *testing.F) { fuzz(f, edgeLists, parseEdgeList) }
func FuzzDOT(f *testing.F)      { fuzz(f, dotFiles, parseDOT) }
