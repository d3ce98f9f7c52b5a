package agreement

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// Item is a target as a template or a score sees it (6.4.1).
type Item struct {
	Target     string            `expr:"target"`
	Labels     map[string]string `expr:"labels"`
	State      map[string]any    `expr:"state"`
	Users      int               `expr:"users"`
	Components []string          `expr:"components"`
	Sidecar    string            `expr:"sidecar"`
}

// Formula is a compiled expression over an Item.
type Formula struct {
	program   *vm.Program
	usesState bool
}

func compileTemplate(text string) (*Formula, error) {
	return compile("template", cmp.Or(text, "true"), expr.AsBool())
}

// CompileScore compiles an election's score.
func CompileScore(text string) (*Formula, error) {
	return compile("score", cmp.Or(text, "0"), expr.AsFloat64())
}

func compile(noun, text string, result expr.Option) (*Formula, error) {
	f := &Formula{}
	var err error
	if f.program, err = expr.Compile(text, expr.Env(Item{}), result, expr.Patch(f)); err != nil {
		return nil, fmt.Errorf("bad %s: %w\nIt may use target, labels, state, users, components and sidecar", noun, err)
	}
	return f, nil
}

// Visit notes whether the expression reads the state.
func (f *Formula) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && (name.Value == "state" || name.Value == "$env") {
		f.usesState = true
	}
}

func (f *Formula) holds(it Item) (bool, error) {
	value, err := expr.Run(f.program, it)
	return value == true, err
}

// Number evaluates a score.
func (f *Formula) Number(it Item) (float64, error) {
	value, err := expr.Run(f.program, it)
	x, ok := value.(float64)
	if err == nil && (!ok || math.IsNaN(x)) {
		err = fmt.Errorf("%v is not a number", value)
	}
	return x, err
}

// FirstLine leaves out where expr quotes the expression.
func FirstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
