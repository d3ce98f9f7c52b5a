package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// change is a one-line change. It wraps a piece of source in text that makes
// the change only while it is switched on, so that one build holds them all.
type change struct {
	file     string // under impl/internal
	function string
	what     string
	from, to int // the piece's offsets
	// In before and after, ON stands for the switch.
	before, after string
}

// name does not hold a line number, so an edit elsewhere keeps the sample.
func (c change) name() string { return fmt.Sprintf("%s %s: %s", c.file, c.function, c.what) }

func (c change) pkg() string { return filepath.Dir(c.file) }

// allChanges leaves out tests and planted bugs.
func allChanges(internal string) (list []change, _ error) {
	for _, p := range packages {
		paths, _ := filepath.Glob(filepath.Join(internal, p.name, "*.go")) // the pattern is sound
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") || filepath.Base(path) == "mutants.go" {
				continue
			}
			found, err := changesIn(internal, filepath.Join(p.name, filepath.Base(path)))
			if err != nil {
				return nil, err
			}
			list = append(list, found...)
		}
	}
	return list, nil
}

// sample keeps n changes, in their order.
func sample(list []change, n int, seed uint64) []change {
	rank := func(c change) []byte {
		sum := sha256.Sum256(fmt.Append(nil, seed, c.name()))
		return sum[:]
	}
	drawn := slices.SortedFunc(slices.Values(list), func(a, b change) int { return bytes.Compare(rank(a), rank(b)) })
	drawn = drawn[:min(n, len(drawn))]
	return slices.DeleteFunc(slices.Clone(list), func(c change) bool { return !slices.Contains(drawn, c) })
}

// finder collects the changes of one file.
type finder struct {
	file, function string
	source         []byte
	positions      *token.FileSet
	found          []change
	repeats        map[string]int
}

func changesIn(internal, file string) ([]change, error) {
	source, err := os.ReadFile(filepath.Join(internal, file))
	if err != nil {
		return nil, err
	}
	f := finder{file: file, source: source, positions: token.NewFileSet(), repeats: map[string]int{}}
	tree, err := parser.ParseFile(f.positions, file, source, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for _, decl := range tree.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && !strings.Contains(fn.Doc.Text(), " plants ") {
			f.function = fn.Name.Name
			ast.Inspect(fn, f.visit)
		}
	}
	return f.found, nil
}

func (f *finder) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.BlockStmt:
		f.dropStatements(n.List)
	case *ast.CaseClause:
		f.dropStatements(n.Body)
	case *ast.IfStmt:
		f.add(n.Cond, "never `%s`", "(!ON && (", "))")
		f.add(n.Cond, "always `%s`", "(ON || (", "))")
	case *ast.BinaryExpr:
		f.changeOperator(n)
	}
	return true
}

func (f *finder) dropStatements(list []ast.Stmt) {
	for _, statement := range list {
		switch s := statement.(type) {
		case *ast.ExprStmt, *ast.IncDecStmt:
			f.add(s, "drop `%s`", "if !ON { ", " }")
		case *ast.AssignStmt:
			if s.Tok != token.DEFINE {
				f.add(s, "drop `%s`", "if !ON { ", " }")
			}
		}
	}
}

func (f *finder) changeOperator(e *ast.BinaryExpr) {
	equal := "ON && " + f.text(e.X) + " == " + f.text(e.Y)
	switch e.Op {
	case token.LSS, token.GTR:
		f.add(e, "`%s` also when equal", "(", " || "+equal+")")
	case token.LEQ, token.GEQ:
		f.add(e, "`%s` not when equal", "(", " && !("+equal+"))")
	case token.LAND, token.LOR:
		before := "(ON || ("
		if e.Op == token.LOR {
			before = "(!ON && ("
		}
		for _, term := range []ast.Expr{e.X, e.Y} {
			if chain, ok := term.(*ast.BinaryExpr); !ok || chain.Op != e.Op {
				f.add(term, "drop the term `%s`", before, "))")
			}
		}
	}
}

func (f *finder) offset(p token.Pos) int { return f.positions.Position(p).Offset }

func (f *finder) text(n ast.Node) string {
	return string(f.source[f.offset(n.Pos()):f.offset(n.End())])
}

func (f *finder) add(n ast.Node, what, before, after string) {
	const longest = 60
	text := strings.Join(strings.Fields(f.text(n)), " ")
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	c := change{f.file, f.function, fmt.Sprintf(what, text), f.offset(n.Pos()), f.offset(n.End()), before, after}
	if f.repeats[c.name()]++; f.repeats[c.name()] > 1 {
		c.what += fmt.Sprintf(" (%d)", f.repeats[c.name()])
	}
	f.found = append(f.found, c)
}

// rewrite returns a file with each of its changes behind the switch of its place in list.
func rewrite(source []byte, file string, list []change) []byte {
	type insertion struct {
		at, order int
		text      string
	}
	var insertions []insertion
	for i, c := range list {
		if c.file == file {
			// At one offset, what closes comes first, and a wider piece lies outside a narrower one.
			on, width := strings.NewReplacer("ON", fmt.Sprintf("changed.On(%d)", i)), (c.to-c.from)*len(list)+i
			insertions = append(insertions, insertion{c.from, 1<<40 - width, on.Replace(c.before)}, insertion{c.to, width, on.Replace(c.after)})
		}
	}
	slices.SortFunc(insertions, func(a, b insertion) int { return cmp.Or(a.at-b.at, a.order-b.order) })
	var out []byte
	done := 0
	for _, in := range insertions {
		out, done = append(append(out, source[done:in.at]...), in.text...), in.at
	}
	clause := "package " + filepath.Dir(file) + "\n"
	return bytes.Replace(append(out, source[done:]...), []byte(clause), []byte(clause+"import \""+switchPackage+"\"\n"), 1)
}
