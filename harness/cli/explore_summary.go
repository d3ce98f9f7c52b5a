package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/explore"
)

func (a *app) showExploration(e exploration, failure *explore.Failure, dines bool) error {
	if err := a.showCounts(e, dines); err != nil {
		return err
	}
	if f := e.FirstUnconfirmed; f != nil {
		a.printf("\n%s failed beside others, when the machine may have been short of time, and did not fail again when run alone. That is no pass; try --jobs 1. In the first, %s: %s\n",
			names.Count(e.Unconfirmed, "run"), f.Check, printable(f.Outcome.Results.Checks[f.Check].Reason))
	}
	if failure == nil && e.Interrupted {
		a.printf("\nInterrupted after %s. That is no pass.\n", names.Count(e.Runs, "run"))
	}
	switch {
	case e.UnconfirmedDir != "":
		a.showRepeat(e.UnconfirmedDir)
		return nil
	case failure == nil && e.Interrupted:
		return nil
	case e.Findings != nil:
		a.showFindings(e)
		return nil
	case failure == nil && len(e.CannotAct) > 0 && slices.Contains(e.Untried, e.CannotAct[0]):
		a.printf("\nNo failure found, but that is no pass: the lock does not go through the servers of the plan. Have it take their addresses from the harness, as from CHAOS_SERVER_NAME.\n")
		return nil
	case failure == nil && len(e.Untried) > 0:
		a.printf("\nNo failure found, but that is no pass: no run that passed had a fault of the kind %s. Give more --runs or --time, or a --duration with room for it.\n",
			strings.Join(e.Untried, " or "))
		return nil
	case failure == nil:
		a.printf("\nNo failure found.\n")
		return nil
	}
	shrinking := "Shrunk to"
	if !e.Failure.smaller {
		shrinking = "No smaller plan failed in the time for shrinking, so it still has"
	}
	if e.Interrupted {
		shrinking = "Shrinking was interrupted, at"
	}
	which := fmt.Sprint("Run ", e.Runs)
	if e.FailureRate != nil {
		which = "The first of them"
	}
	a.printf("\n%s failed %s. %s %s%s:\n%s\n\n", which, failure.Check, shrinking, size(failure.Outcome.Plan), e.Failure.again(), printable(describe(failure.Outcome.Plan)))
	if events := failure.Outcome.History.Events; events[len(events)-1].Kind == history.Interrupted {
		a.printf("The search interrupted this run once it had failed for certain.\n\n")
	}
	err := a.summarize(failure.Outcome.Results)
	a.showRepeat(e.Failure.Dir)
	a.doubtRepeat(failure.Outcome)
	return err
}

func (a *app) showCounts(e exploration, dines bool) error {
	rows := append(e.countRows(dines), triedRows(e.Tried)...)
	if e.CannotAct != nil {
		rows = append(rows, []string{"not tried", strings.Join(e.CannotAct, ", ") + ", since the lock does not use the harness's links; if it uses a network, give --network packets"})
	}
	if e.NotAsked != nil {
		rows = append(rows, []string{"not asked for", strings.Join(e.NotAsked, ", ") + "; name them in --nemesis, as in all+" + e.NotAsked[0]})
	}
	err := a.plainTable(rows)
	a.showGroups("was unknown", e.Doubts)
	if e.FailureRate != nil && e.Findings == nil {
		a.showGroups("failed", e.Failures)
	}
	return err
}

func (a *app) showGroups(outcome string, groups []explore.Group) {
	for _, g := range groups {
		a.printf("\n%s %s in %s. In the first, %s\n", printable(strings.TrimSuffix(g.Check+" ("+g.Scenario+")", " ()")), outcome, names.Count(g.Runs, "run"), printable(g.Reason))
		if g.Drawn != nil {
			a.printf("To repeat it, add: --runs 1 %s\n", printable(strings.Join(g.Drawn, " ")))
		}
	}
}

func (e exploration) countRows(dines bool) [][]string {
	runs, c := fmt.Sprintf("%d, from seed %d", e.Runs, e.Seed), e.Covered
	if e.OneAtATime != "" {
		runs += "; one at a time, since " + e.OneAtATime
	} else if e.Jobs > 1 {
		runs += fmt.Sprintf("; up to %d at once", e.Jobs)
	}
	if e.Failure != nil && e.FailureRate == nil && e.Findings == nil && e.Jobs > 1 {
		runs += ", and those that had not ended at the failure are not counted"
	}
	rows := [][]string{{"runs", runs}, {"passed", strconv.Itoa(e.Passed)}, {"unknown", strconv.Itoa(e.Unknown)}}
	if e.FailureRate != nil {
		rows = append(rows, []string{"failed", fmt.Sprintf("%d, a rate of %v", e.Failed, e.FailureRate)})
	}
	switch {
	case e.Jobs > 0: // a live search says what it tried instead
	case dines:
		rows = append(rows,
			[]string{"catching up", fmt.Sprintf("%d, unknown only for a long wait that is on its way to an end", e.CatchingUp)},
			[]string{"covered", fmt.Sprintf("a mistake in %d, an overlap in %d, a crash of a holder in %d, a stale request in %d",
				c.Mistake, c.Overlap, c.CrashMidMeal, c.StaleRequest)})
	case c.Mistake > 0:
		rows = append(rows, []string{"covered", fmt.Sprintf("a mistake in %d", c.Mistake)})
	}
	return rows
}

// triedRows has a row for each kind of fault and length, which lists what such faults met.
func triedRows(tried []explore.Tried) (rows [][]string) {
	faults, place := 0, map[string]int{}
	for _, t := range tried {
		label := strings.TrimSuffix(t.Kind+", "+t.Length, ", ")
		if _, ok := place[label]; !ok {
			place[label], rows = len(rows), append(rows, []string{"  " + label, ""})
		}
		row := rows[place[label]]
		faults, row[1] = faults+t.Faults, strings.TrimPrefix(row[1]+", "+t.Aim, ", ")
	}
	if faults == 0 {
		return nil
	}
	slices.SortFunc(rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return append([][]string{{"tried", fmt.Sprintf("%s, in %s of kind, length and aim", names.Count(faults, "fault"), names.Count(len(tried), "combination"))}}, rows...)
}
