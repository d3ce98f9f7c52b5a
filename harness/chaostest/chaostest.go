// Package chaostest runs a plan inside a Go test.
//
// A live run starts the test binary again as its nodes, so it needs
//
//	func TestMain(m *testing.M) {
//		harness.Main()
//		m.Run()
//	}
//
// A simulated run needs nothing.
package chaostest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
)

// Run runs a plan, and fails the test unless `chaos run` would exit with 0: an
// unknown verdict fails it too. It then keeps the run's folder, and says where.
func Run(t testing.TB, p plan.Plan) *analysis.Results {
	t.Helper()
	p, err := harness.Resolve(p)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "chaos-test-")
	if err != nil {
		t.Fatal(err)
	}
	o, err := harness.Run(t.Context(), p, harness.Options{Dir: dir})
	if err != nil || o.Results.Outcome() == analysis.Pass {
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if outcome := o.Results.Outcome(); outcome != analysis.Pass {
		for _, entry := range analysis.Checks() {
			switch check, ok := o.Results.Checks[entry.Name]; {
			case ok && check.Status != analysis.Pass:
				t.Logf("%s: %s: %s", entry.Name, check.Status, check.Reason)
			case slices.Contains(o.Results.ExpectFail, entry.Name):
				t.Logf("%s was expected to fail, and did not: %s", entry.Name, check.Reason)
			}
		}
		here, _ := os.Getwd() // the plan's paths start from the test's folder
		t.Errorf("chaos: %s; repeat it with: cd %s && chaos run --plan %s", outcome, shellescape.Quote(here), shellescape.Quote(filepath.Join(dir, harness.PlanFile)))
	}
	return o.Results
}

// RunFile is [Run] for a plan file.
func RunFile(t testing.TB, path string) *analysis.Results {
	t.Helper()
	p, err := harness.LoadPlan(path)
	if err != nil {
		t.Fatal(err)
	}
	return Run(t, p)
}
