package cli

import (
	"context"
	"fmt"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// The exit codes are Jepsen's.
const (
	exitPass        = 0
	exitFail        = 1
	exitUnknown     = 2
	exitInterrupted = 130
	exitInput       = 254
	exitBroken      = 255
)

// conclude sets the exit code from a verdict.
func (a *app) conclude(ctx context.Context, verdict analysis.Status) {
	switch {
	case verdict == analysis.Fail:
		a.code = exitFail
	case ctx.Err() != nil:
		a.code = exitInterrupted
	case verdict == analysis.Pass:
		a.code = exitPass
	default:
		a.code = exitUnknown
	}
}

// badInput is fmt.Errorf for an error that exits with 254.
func badInput(format string, args ...any) error { return trial.Input(fmt.Errorf(format, args...)) }
