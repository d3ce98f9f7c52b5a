package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Servers checks that no server of a lock service died by itself, and that no two said at once that they led.
func Servers(t *check.Run) check.Check {
	twoLeaders, claimRows := judgeClaims(t)
	c := check.First(twoLeaders, t.Unfinished(), check.Pass("no server died by itself"))
	if i := slices.IndexFunc(t.History.Events, func(e history.Event) bool { return e.Kind == history.ServerDied }); i >= 0 {
		e := t.History.Events[i]
		note := t.History.NoteOf(e)
		c = t.Cite(check.Fail("%s died at %s, though no nemesis killed it: %s", check.Quote(strings.Join(note.Nodes, ", ")), check.Instant(e.T), check.Excerpt(note.Cause)), e)
	}
	c.Rows = append(leaderRows(t), claimRows...)
	return c
}

// claim is a span in which every answer of a server said that it led.
type claim struct {
	timeline.Span
	server string
	// mayBeStale says that the plan expects another server to lead meanwhile.
	mayBeStale bool
}

// judgeClaims fails on the longest overlap of two claims, unless the plan expects stale leaders.
func judgeClaims(t *check.Run) (check.Check, []check.Row) {
	var claims []claim
	var longestGap time.Duration
	for e := range t.EventsOf(history.ServerLed) {
		claims = append(claims, claim{timeline.Between(e.T-time.Duration(e.Value), e.T), check.Quote(strings.Join(t.History.NoteOf(*e).Nodes, ", ")), e.Has(history.Shared)})
		longestGap = max(longestGap, time.Duration(e.Aux))
	}
	if claims == nil {
		return check.Check{}, nil
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.From, b.From) })
	var longest timeline.Span
	var pair [2]claim
	latest := claims[0] // of those so far, the last to end
	for _, c := range claims[1:] {
		if both := c.Shared(latest.Span); c.Overlaps(latest.Span) && both.Length() > longest.Length() {
			longest, pair = both, [2]claim{latest, c}
		}
		if c.To > latest.To {
			latest = c
		}
	}
	if longest.Length() == 0 {
		rows := []check.Row{check.NewRow("stale leader", "none; %s", couldHaveMissed(longestGap))}
		if latest.mayBeStale { // the plan allows an overlap, so missing one cannot change the verdict
			return check.Check{}, rows
		}
		return tooFewSamples(t, longestGap), rows
	}
	text := fmt.Sprintf("%s and %s both said that they led, for %s from %s", pair[0].server, pair[1].server, names.Short(longest.Length()), check.Instant(longest.From))
	if pair[0].mayBeStale {
		return check.Check{}, []check.Row{check.NewRow("stale leader", "%s, as the plan expects", text)}
	}
	c := check.Fail("%s; if a stale leader can do no harm, as under consensus, give --stale-leaders", text)
	c = t.Cite(c, history.Event{T: longest.From, Kind: history.ServerLeads}, history.Event{T: longest.To, Kind: history.ServerLed})
	return c, nil
}

// leaderRows says which server led when.
func leaderRows(t *check.Run) []check.Row {
	var terms []string
	var last string
	for e := range t.EventsOf(history.ServerLeads) {
		if name := check.Quote(strings.Join(t.History.NoteOf(*e).Nodes, ", ")); name != last {
			last, terms = name, append(terms, name+" from "+names.Short(e.T))
		}
	}
	if terms == nil {
		return nil
	}
	return []check.Row{check.With(check.NewRow("leading server", "%s", check.InWords(terms, 6)),
		check.Figure{Name: "failovers", Value: float64(len(terms) - 1), Optional: true})}
}
