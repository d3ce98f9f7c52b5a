package mdmc

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// item is a target as a template or a score sees it (6.4.1).
type item struct {
	Target     string            `expr:"target"`
	Labels     map[string]string `expr:"labels"`
	State      map[string]any    `expr:"state"`
	Users      int               `expr:"users"`
	Components []string          `expr:"components"`
	Sidecar    string            `expr:"sidecar"`
}

// formula is a compiled expression over an item.
type formula struct {
	program   *vm.Program
	usesState bool
}

func compileTemplate(text string) (*formula, error) {
	return compile("template", cmp.Or(text, "true"), expr.AsBool())
}

func compileScore(text string) (*formula, error) {
	return compile("score", cmp.Or(text, "0"), expr.AsFloat64())
}

func compile(noun, text string, result expr.Option) (*formula, error) {
	f := &formula{}
	var err error
	if f.program, err = expr.Compile(text, expr.Env(item{}), result, expr.Patch(f)); err != nil {
		return nil, fmt.Errorf("bad %s: %w\nIt may use target, labels, state, users, components and sidecar", noun, err)
	}
	return f, nil
}

// Visit notes whether the expression reads the state.
func (f *formula) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && (name.Value == "state" || name.Value == "$env") {
		f.usesState = true
	}
}

func (f *formula) holds(it item) (bool, error) {
	value, err := expr.Run(f.program, it)
	return value == true, err
}

func (f *formula) number(it item) (float64, error) {
	value, err := expr.Run(f.program, it)
	x, ok := value.(float64)
	if err == nil && (!ok || math.IsNaN(x)) {
		err = fmt.Errorf("%v is not a number", value)
	}
	return x, err
}

// firstLine leaves out where expr quotes the expression.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
