package jepsen

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	largestView = 10_000           // operations
	viewTimeout = 10 * time.Second // after it the page shows the longest orders found so far
)

// view is an illegal segment, kept until somebody asks for its page.
type view struct {
	*history
	segment segment
}

// The page puts some text into innerHTML and some into textContent, so an HTML
// entity would be wrong in one of them. A string's own escapes suit both.
var inert = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)

func (v *view) write(w io.Writer) error {
	operations := v.segment.operations
	if len(operations) > largestView {
		return fmt.Errorf("%d operations lead up to the failure, more than the %d that a view can show", len(operations), largestView)
	}
	model := v.segment.porcupineModel()
	model.DescribeState = func(s any) string { return inert.Replace(v.describeObject(s.(state).object)) }
	model.DescribeOperation = func(input, _ any) string {
		op := input.(*call).operation
		if op.end == never {
			return inert.Replace(v.describe(op)) + " (open)"
		}
		return inert.Replace(v.describe(op))
	}
	model.DescribeOperationMetadata = func(text any) string { return inert.Replace(text.(string)) }

	last := 0
	for _, op := range operations {
		last = max(last, op.start, op.end%never)
	}
	calls := v.segment.calls(int64(last + 1))
	var lanes lanes
	for i, op := range operations {
		calls[i].ClientId = lanes.place(op)
		calls[i].Metadata = fmt.Sprintf("process %s, line %d", op.process, op.line)
	}
	_, info := porcupine.CheckOperationsVerbose(model, calls, viewTimeout)
	return porcupine.Visualize(model, info, w)
}

// lanes holds the last operation on each row of the page. Jepsen renames a
// process after every crash, so its numbers would leave most rows empty.
type lanes []operation

func (l *lanes) place(op operation) int {
	row := slices.IndexFunc(*l, func(last operation) bool { return last.process == op.process && last.end < op.start })
	if row < 0 {
		row, *l = len(*l), append(*l, op)
	}
	(*l)[row] = op
	return row
}
