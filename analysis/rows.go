package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// CheckNames lists the checks that judged the run, in the order of [Checks]. Any that this program does not know come last.
func (r *Results) CheckNames() []string {
	list := namesOf(definitions())
	place := func(name string) uint { return uint(slices.Index(list, name)) } // -1 becomes the largest
	return slices.SortedFunc(maps.Keys(r.Checks), func(a, b string) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b)) })
}

// Rows returns the run's figures, in the order in which the terminal and the report show
// them. A row with no text is only for tables. A figure from a check's own Rows is named
// CHECK.FIGURE. The texts are plain, and whatever writes them must escape them.
func (r *Results) Rows() []Row {
	rows := r.builtInRows()
	for _, name := range r.CheckNames() {
		for _, row := range r.Checks[name].Rows {
			rows = append(rows, completeRow(name, row))
		}
	}
	for i := range rows {
		rows[i].Figures = slices.DeleteFunc(rows[i].Figures, func(f Figure) bool { return math.IsNaN(f.Value) })
	}
	return rows
}

// Figures returns the figures in the run's [Results.Rows].
func (r *Results) Figures() []Figure { return figuresOf(r.Rows()) }

// Figures lists the built-in figures that a run may have, in display order. Their values mean nothing.
func Figures() []Figure {
	all := Results{System: history.System{Dining: true}, keyedFigures: keyedColumns}
	return figuresOf(all.builtInRows())
}

func figuresOf(rows []Row) []Figure {
	return slices.Concat(lists.Map(rows, func(r Row) []Figure { return r.Figures })...)
}

// completeRow fills in what a check left empty, and puts the check's name before those of its figures.
func completeRow(checkName string, row Row) Row {
	var values []string
	row.Figures = slices.Clone(row.Figures)
	for i, f := range row.Figures {
		values = append(values, strings.TrimSpace(f.Name+" "+f.Text()))
		name := cmp.Or(f.Name, row.Label)
		row.Figures[i].Name, row.Figures[i].Heading = check.ColumnName(checkName, name), cmp.Or(f.Heading, name)
	}
	row.Text = cmp.Or(row.Text, strings.Join(values, ", "))
	return row
}

// builtInRows writes the figures that have fields of their own in Results.
func (r *Results) builtInRows() []Row {
	rows := slices.Concat(health.FaultRows(r.Faults, r.FaultsOmitted, r.Meals > 0), r.mealRows(), r.detectorRows(), r.recoveryRows(), r.keyedRows(), r.hostRows())
	for _, row := range rows {
		for i, f := range row.Figures {
			row.Figures[i].Heading = cmp.Or(f.Heading, strings.ReplaceAll(f.Name, "-", " "))
		}
	}
	return rows
}

// onlyIf empties the rows of a run that does not have them, and marks their figures as absent.
func onlyIf(present bool, rows ...Row) []Row {
	for i := 0; i < len(rows) && !present; i++ {
		rows[i].Text = ""
		for j := range rows[i].Figures {
			rows[i].Figures[j].Value = check.Absent
		}
	}
	return rows
}

// waitsCount is false if no wait was seen, or if nodes wait by design, as followers do.
func (r *Results) waitsCount() bool {
	promise, _ := history.ParsePromise(r.Promise) // a promise of a later version counts as a mutex
	return r.Wait.Count > 0 && !r.System.Observed && !promise.Spec().HolderNeverReleases
}

func (r *Results) mealRows() []Row {
	meal := check.Say(r.System, "meal", "grant")
	meals := check.NewRow(meal+"s", "%d, %.1f a second; fairness %.3f; at most %s", r.Meals, r.MealsPerSecond, r.Fairness, names.Count(r.MaxOvertakes, "overtake"))
	messages := check.Absent
	if r.MessagesPerMeal != nil {
		messages = *r.MessagesPerMeal
		meals.Text += fmt.Sprintf("; %.1f messages a %s", messages, meal)
	}
	overlaps := check.NewRow("overlaps", "%d; %d unexplained", r.Overlaps.Total, r.Overlaps.Unexplained)
	if r.Converged > 0 { // a strict lock has nothing to converge from
		overlaps.Text += fmt.Sprintf(", %d after convergence at %s", r.Overlaps.AfterConvergence, names.Short(r.Converged))
	}
	wait := func(name string, d time.Duration, optional bool, note string) Figure {
		return Figure{Name: name, Heading: "wait " + name, Value: check.Millis(d), Unit: Milliseconds, Optional: optional, Note: note}
	}
	w := r.Wait
	return onlyIf(r.waitsCount(),
		check.With(meals, Figure{Name: "meals", Heading: meal + "s/s", Value: r.MealsPerSecond, Unit: PerSecond, Note: names.Count(r.Meals, meal)}),
		r.efficiencyRow(meal),
		check.With(check.NewRow("wait", "%s", percentiles(w)),
			wait("p50", w.P50, false, ""), wait("p90", w.P90, true, ""),
			wait("p99", w.P99, false, fmt.Sprintf("p50 %s, max %s", names.Short(w.P50), names.Short(w.Max))),
			wait("p99.9", w.P999, true, ""), wait("max", w.Max, false, "")),
		check.If(r.WaitDuringFaults.Count > 0, check.NewRow("wait, faults", "%s (calm: p99 %s)", percentiles(r.WaitDuringFaults), names.Short(r.WaitCalm.P99))),
		check.With(overlaps,
			Figure{Name: "overtakes", Value: float64(r.MaxOvertakes)},
			Figure{Name: "fairness", Value: r.Fairness, Unit: Ratio, Note: fmt.Sprint(len(r.Starved)+r.StarvedOmitted, " starved")},
			Figure{Name: "messages", Heading: "messages/" + meal, Value: messages, Unit: check.PerMeal},
			Figure{Name: "overlaps", Value: float64(r.Overlaps.Total), Note: fmt.Sprint(r.Overlaps.Unexplained, " unexplained")},
			Figure{Name: "unexplained", Value: float64(r.Overlaps.Unexplained), Optional: true}),
		r.overtakesRow(), r.trafficRow(meal), r.heightRow())
}

func (r *Results) efficiencyRow(meal string) Row {
	e, limit := cmp.Or(r.Efficiency, &efficiency{}), "the limit"
	if e.AtLeast {
		limit = "a bound on the limit"
	}
	f := Figure{Name: "efficiency", Value: 100 * e.Share, Unit: Percent, AtLeast: e.AtLeast}
	row := check.NewRow("efficiency", "%s; with equal shares and no fault, %s is %s %ss a second", f.Text(), limit, check.Format(e.LimitPerSecond, PerSecond), meal)
	return onlyIf(r.Efficiency != nil, check.With(row, f))[0]
}

func (r *Results) overtakesRow() Row {
	most := *cmp.Or(r.ConvergedOvertakes, new(int))
	return onlyIf(r.ConvergedOvertakes != nil, check.With(check.Detail("overtakes", "at most %d after convergence", most),
		Figure{Name: "converged-overtakes", Heading: "overtakes after convergence", Value: float64(most), Optional: true}))[0]
}

func (r *Results) trafficRow(meal string) Row {
	t := cmp.Or(r.Traffic, &traffic{})
	each := func(name, heading string, value float64) Figure {
		return Figure{Name: name, Heading: heading + "/" + meal, Value: value, Unit: check.PerMeal, Optional: true}
	}
	row := check.Detail("traffic", "for each %s, %.1f bytes of messages, and %.2f heartbeats in %.1f bytes", meal, t.MessageBytes, t.Heartbeats, t.HeartbeatBytes)
	return onlyIf(r.Traffic != nil, check.With(row,
		each("bytes", "bytes", t.MessageBytes), each("heartbeats", "heartbeats", t.Heartbeats), each("heartbeat-bytes", "heartbeat bytes", t.HeartbeatBytes)))[0]
}

func (r *Results) heightRow() Row {
	spread := *cmp.Or(r.HeightSpread, new(float64))
	return onlyIf(r.HeightSpread != nil, check.With(check.Detail("heights", "at most %.0f apart", spread),
		Figure{Name: "spread", Heading: "height spread", Value: spread, Optional: true}))[0]
}

func percentiles(w Waits) string {
	return fmt.Sprintf("p50 %s, p90 %s, p99 %s, p99.9 %s, max %s",
		names.Short(w.P50), names.Short(w.P90), names.Short(w.P99), names.Short(w.P999), names.Short(w.Max))
}

func (r *Results) detectorRows() []Row {
	d, text, note := cmp.Or(r.Detector, &detectorQuality{}), "no mistakes", "by the detector"
	if r.Mistakes.Count > 0 {
		note = "the longest " + names.Short(r.Mistakes.Max)
		text = names.Count(r.Mistakes.Count, "mistake") + ", " + note
	}
	if d.Detection.Count > 0 {
		text += "; crashes detected in " + names.Short(d.Detection.Max)
	}
	return onlyIf(r.Detector != nil,
		check.With(check.NewRow("detector", "%s; right %s of the time", text, check.Format(100*d.Accuracy, Percent)),
			Figure{Name: "mistakes", Value: float64(r.Mistakes.Count), Note: note},
			Figure{Name: "accuracy", Value: 100 * d.Accuracy, Unit: Percent, Optional: true},
			Figure{Name: "detection", Value: check.Longest(d.Detection), Unit: Milliseconds}),
		check.DelayRow("detection of a crash", d.Detection))
}

// recoveryRows say how the run got over its faults.
func (r *Results) recoveryRows() []Row {
	converged := check.If(r.Converged > 0, check.Detail("converged", "at %s, %s into the calm", check.Instant(r.Converged), names.Short(r.TimeToConverge)))
	if r.Converged > r.End {
		converged.Text = "not before the run ended"
	} else if 0 < r.Converged && r.Converged <= r.Calm {
		converged.Text = fmt.Sprintf("by the start of the calm: the detector's mistakes were over at %s", check.Instant(r.Converged))
	}
	return slices.Concat([]Row{
		check.With(check.If(r.Recovery.Count > 0, check.NewRow("recovery", "%s at most %s after a holder's crash", check.Say(r.System, "a neighbour ate again", "the lock was granted again"), names.Short(r.Recovery.Max))),
			Figure{Name: "recovery", Value: check.Longest(r.Recovery), Unit: Milliseconds, Optional: true}),
		check.DelayRow("next "+check.Say(r.System, "meal", "grant")+" after a holder's crash", r.Recovery),
		check.If(r.Calm > 0, check.Detail("calm", "from %s", check.Instant(r.Calm))),
	},
		onlyIf(r.System.ServesLock || r.Detector != nil, check.With(converged, Figure{Name: "converge", Heading: "to converge", Value: check.Millis(r.TimeToConverge), Unit: Milliseconds})),
		onlyIf(r.waitsCount(), check.With(check.If(r.StarvationHops > 0, check.Detail("starvation", "reached %s from a crash", names.Count(r.StarvationHops, "hop"))),
			Figure{Name: "starved", Value: float64(len(r.Starved) + r.StarvedOmitted), Optional: true},
			Figure{Name: "hops", Heading: "starvation hops", Value: float64(r.StarvationHops), Optional: true})))
}

// hostRows describe the machine and the servers that the run used.
func (r *Results) hostRows() []Row {
	var host Row
	if len(r.Stalls.Items) > 0 {
		host = check.Detail("host", "this machine was short of processor time for %s in all", names.Short(r.Stalls.Total))
	}
	if r.Stalls.Stopped > 0 {
		host.Text += ", and stood still for " + names.Short(r.Stalls.Stopped) + " of that"
	}
	rows := []Row{check.With(host, Figure{Name: "host-stalls", Value: check.Millis(r.Stalls.Total), Unit: Milliseconds, Optional: true})}
	for _, p := range r.Programs {
		rows = append(rows, check.NewRow("server", "%s: %s", p.Name, p.Version))
	}
	return rows
}
