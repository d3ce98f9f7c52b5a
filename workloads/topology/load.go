package topology

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	text, err := readText(path, limit)
	if err != nil {
		return Graph{}, err
	}
	g, err := parse(text)
	if err != nil {
		return Graph{}, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return lineEnds.Replace(string(text)), err
}
