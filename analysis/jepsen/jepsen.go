// Package jepsen checks whether a history that Jepsen recorded is
// linearizable, with the meaning that Knossos gives it:
//
//   - The order of the entries is time.
//   - An operation that ends in :fail did not happen.
//   - One that ends in :info, or not at all, may take effect at any later time, or never.
//   - A register starts empty, and a read of nil matches anything.
//   - What the nemesis does is no operation.
package jepsen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
)

const resultVersion = 1

// Result is the verdict on one history.
type Result struct {
	Version int             `json:"chaos_jepsen"`
	Model   string          `json:"model"`
	Verdict analysis.Status `json:"verdict"`
	Reason  string          `json:"reason"`
	// Operations by how they ended. A history without a completed one passes, but shows nothing.
	Completed     int `json:"completed"`
	Failed        int `json:"failed"`
	Indeterminate int `json:"indeterminate"`
	// Culprit is the first operation whose completion leaves no legal order.
	// It is nil unless the verdict is fail and there was time to find it.
	Culprit *Operation `json:"culprit,omitempty"`

	view *view
}

// Operation is a completed operation of a history.
type Operation struct {
	Process string `json:"process"`
	Text    string `json:"text"`  // such as "cas from 1 to 2"
	Line    int    `json:"line"`  // of its completion, from 1
	Index   int    `json:"index"` // its completion's place among the entries, from 0
}

// Check reads a history in EDN or JSON and judges it against one of [Models].
// The verdict is unknown if the search outlasts timeout or ctx, or outgrows its memory.
// A timeout of 0 sets no limit. An error means that the input cannot be judged.
func Check(ctx context.Context, r io.Reader, model string, timeout time.Duration) (*Result, error) {
	m, _, err := names.Pick("model", model, models)
	if err != nil {
		return nil, err
	}
	h, err := read(r, m)
	if err != nil {
		return nil, err
	}
	return judge(h, newBudget(ctx, timeout), shortestSegment), nil
}

func judge(h *history, b *budget, shortest int) *Result {
	result := &Result{Version: resultVersion, Model: h.model.Name, Verdict: analysis.Pass,
		Completed: h.completed, Failed: h.failed, Indeterminate: h.indeterminate}
	for s := range split(h.operations, shortest) {
		legal, reached, err := s.search(b)
		if err != nil {
			result.Verdict, result.Reason = analysis.Unknown, err.Error()
			return result
		}
		if !legal {
			result.fail(h, s, reached, b)
			return result
		}
	}
	result.Reason = fmt.Sprintf("some order of the operations is legal for a %s (%d completed, %d failed, %d indeterminate)",
		h.model.Name, h.completed, h.failed, h.indeterminate)
	if h.completed == 0 {
		result.Reason = "no operation completed, so the history is linearizable but shows nothing"
	}
	return result
}

func (r *Result) fail(h *history, s segment, reached int, b *budget) {
	r.Verdict = analysis.Fail
	culprit, prefix, err := s.culprit(reached, b)
	if err != nil {
		r.view = &view{h, s}
		r.Reason = fmt.Sprintf("no order of the operations is legal for a %s; the first to blame completes at entry %d or soon after, but %v",
			h.model.Name, reached, err)
		return
	}
	r.view = &view{h, prefix}
	r.Culprit = &Operation{culprit.process, h.describe(culprit), culprit.line, culprit.end}
	r.Reason = fmt.Sprintf("process %s's %s, completed at line %d (entry %d), cannot be linearized: no legal order of the operations up to there %s",
		culprit.process, r.Culprit.Text, culprit.line, culprit.end, h.need(culprit))
}

// WriteView writes Porcupine's HTML page for a history that failed. It shows
// the operations that lead up to the culprit.
func (r *Result) WriteView(w io.Writer) error {
	if r.view == nil {
		return errors.New("only a history that failed has a view")
	}
	return r.view.write(w)
}
