package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dining-chaos/chaos/analysis/input"
)

// Limits on a file, in bytes. DOT's is lower because it is parsed whole.
const (
	largestEdgeList = 64 << 20
	largestDOT      = 8 << 20
)

// Load reads a graph from a file: Graphviz DOT if its name ends in .dot or
// .gv, and otherwise an edge list.
func Load(path string) (Graph, error) {
	parse, limit := parseEdgeList, largestEdgeList
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".dot" || ext == ".gv" {
		parse, limit = parseDOT, largestDOT
	}
	file, err := os.Open(path)
	if err != nil {
		return Graph{}, err
	}
	defer file.Close()
	var g Graph
	text, err := input.Text(file, limit)
	if err == nil {
		g, err = parse(text)
	}
	if err != nil {
		return Graph{}, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}
