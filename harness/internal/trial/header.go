package trial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func (t *Trial) makeHeader() error {
	p := &t.Plan
	var err error
	if p.SkipCheck, err = knownChecks(p.SkipCheck); err != nil {
		return p.Blame("skip-check", err)
	}
	if p.ExpectFail, err = knownChecks(p.ExpectFail); err != nil {
		return p.Blame("expect-fail", err)
	}
	t.Header = history.Header{
		Nodes: t.Graph.Names, Edges: t.Graph.Edges,
		Exclusion: p.Exclusion, Suspicions: t.System.Suspicions, Global: t.System.Global, Patience: p.Patience,
		Asking: true, Nemesis: t.Header.Nemesis, MaxWait: p.MaxWait,
	}
	t.Header.Checks = t.counterChecks(append(analysis.DefaultChecks(t.Header), t.System.Checks...))
	if len(t.System.Servers) > 0 {
		t.Header.Checks = append(t.Header.Checks, "servers")
	}
	t.Header.Skip, t.Header.ExpectFail = p.SkipCheck, p.ExpectFail
	return nil
}

func knownChecks(typed []string) (list []string, err error) {
	for _, text := range typed {
		check, _, err := names.Pick("check", text, analysis.Checks())
		if err != nil {
			return nil, err
		}
		list = append(list, check.Name)
	}
	return list, nil
}

// checkChecks refuses a plan whose outcome is settled before it runs.
func (t *Trial) checkChecks() error {
	for _, check := range t.Header.ExpectFail {
		if !t.judges(check) && (check != "latency" || t.Header.MaxWait == 0) {
			return t.Plan.Blame("expect-fail", fmt.Errorf("%s does not judge this run", check))
		}
	}
	if !slices.ContainsFunc(t.Header.Checks, t.judges) && t.Header.MaxWait == 0 {
		return t.Plan.Blame("skip-check", errors.New("no check is left"))
	}
	return nil
}
