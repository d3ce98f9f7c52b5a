package topology

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/dining-chaos/chaos/analysis/history"
)

const longestName = 64 // characters

// A fault's target is a node's name or one of these.
var reserved = []string{"random", "eater", "leader", "server"}

// padded is a whole number as spreadsheets write it: 07, or 7.0.
var padded = regexp.MustCompile(`^0*(\d+)(\.0+)?$`)

// edgeSet keeps edges in the order and direction in which they first came.
type edgeSet struct {
	list []history.Edge
	seen map[history.Edge]bool
}

func newEdgeSet() *edgeSet { return &edgeSet{seen: map[history.Edge]bool{}} }

func (s *edgeSet) add(a, b history.Node) {
	if key := (history.Edge{min(a, b), max(a, b)}); !s.seen[key] {
		s.seen[key] = true
		s.list = append(s.list, history.Edge{a, b})
	}
}

// builder collects the nodes and edges of a graph that a user wrote, and checks them by the same rules in every format.
type builder struct {
	names  []string
	known  map[string]history.Node // by every spelling met so far
	folded map[string]history.Node
	edges  *edgeSet
}

func newBuilder() *builder {
	return &builder{known: map[string]history.Node{}, folded: map[string]history.Node{}, edges: newEdgeSet()}
}

func (b *builder) node(spelling string) (history.Node, error) {
	if node, ok := b.known[spelling]; ok {
		return node, nil
	}
	// An accent is the same whether it was saved as one code point or two.
	name := norm.NFC.String(strings.TrimSpace(spelling))
	if err := checkName(name); err != nil {
		return 0, err
	}
	key := cases.Fold().String(strings.TrimSuffix(width.Fold.String(name), "."))
	key = padded.ReplaceAllString(key, "$1")
	node, ok := b.folded[key]
	switch {
	case ok && b.names[node] != name:
		return 0, fmt.Errorf("%q and %q differ only in case, width, zeros or a full stop: spell one node one way, or give two nodes distinct names", b.names[node], name)
	case !ok && len(b.names) == history.MaxNodes:
		return 0, fmt.Errorf("more than the limit of %d nodes", history.MaxNodes)
	case !ok:
		node = history.Node(len(b.names))
		b.names = append(b.names, name)
	}
	b.known[spelling], b.folded[key] = node, node
	return node, nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("a name is empty")
	case !utf8.ValidString(name) || strings.ContainsRune(name, utf8.RuneError):
		return fmt.Errorf("the name %.64q is not UTF-8: save the file as UTF-8", name)
	case strings.ContainsFunc(name, invisible):
		return fmt.Errorf("the name %.64q holds a control or invisible character", name)
	case utf8.RuneCountInString(name) > longestName:
		return fmt.Errorf("the name %.20q... is longer than the limit of %d characters", name, longestName)
	case slices.Contains(reserved, strings.ToLower(name)):
		return fmt.Errorf("the name %q is reserved, as faults use it for a target: rename the node", name)
	}
	return nil
}

// invisible reports whether r cannot be seen in a name. It allows the two joiners, which Persian and Indic spelling need.
func invisible(r rune) bool {
	return r != ' ' && r != '\u200c' && r != '\u200d' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z)
}

func (b *builder) pair(first, second string) error {
	x, err := b.node(first)
	if err != nil {
		return err
	}
	y, err := b.node(second)
	if err != nil {
		return err
	}
	return b.edge(x, y)
}

func (b *builder) edge(x, y history.Node) error {
	if x == y {
		return fmt.Errorf("%q has an edge to itself, and a node cannot conflict with itself", b.names[x])
	}
	b.edges.add(x, y)
	if len(b.edges.list) > history.MaxEdges {
		return fmt.Errorf("more than the limit of %d edges", history.MaxEdges)
	}
	return nil
}

func (b *builder) finish() (Graph, error) {
	if len(b.edges.list) == 0 {
		return Graph{}, errors.New("the graph has no edge, so there is no conflict to test")
	}
	return Graph{b.names, b.edges.list}, nil
}
