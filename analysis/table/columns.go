package table

import (
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
)

// column is one figure of a run, and how a table shows it.
type column struct {
	name    string // as --columns spells it
	heading string
	unit    unit
	// usual columns are shown unless others are named, if any run has the figure.
	usual bool
	// of returns false if the run has no such figure. Times are in ms: see [millis].
	of func(*analysis.Results) (float64, bool)
	// pooled, if set, stands in for the median over seeds.
	pooled func(analysis.Histogram) time.Duration
}

// columns is in display order.
var columns = []column{
	{name: "meals", heading: "meals/s", unit: perSecond, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return r.MealsPerSecond, dined(r) }},
	waitColumn("p50", true, func(w analysis.Waits) time.Duration { return w.P50 }),
	waitColumn("p90", false, func(w analysis.Waits) time.Duration { return w.P90 }),
	waitColumn("p99", true, func(w analysis.Waits) time.Duration { return w.P99 }),
	waitColumn("p99.9", false, func(w analysis.Waits) time.Duration { return w.P999 }),
	waitColumn("max", true, func(w analysis.Waits) time.Duration { return w.Max }),
	{name: "overtakes", heading: "overtakes", unit: count, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return float64(r.MaxOvertakes), dined(r) }},
	{name: "fairness", heading: "fairness", unit: index, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return r.Fairness, dined(r) }},
	{name: "messages", heading: "messages/meal", unit: perMeal, usual: true, of: messages},
	{name: "overlaps", heading: "overlaps", unit: count, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return float64(r.Overlaps.Total), dined(r) }},
	{name: "unexplained", heading: "unexplained", unit: count,
		of: func(r *analysis.Results) (float64, bool) { return float64(r.Overlaps.Unexplained), dined(r) }},
	{name: "mistakes", heading: "mistakes", unit: count, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return float64(r.Mistakes.Count), r.Detector != nil }},
	{name: "accuracy", heading: "accuracy", unit: percent,
		of: ofDetector(func(d *analysis.DetectorQuality) (float64, bool) { return 100 * d.Accuracy, true })},
	{name: "detection", heading: "detection", unit: span, usual: true,
		of: ofDetector(func(d *analysis.DetectorQuality) (float64, bool) { return longest(d.Detection) })},
	{name: "recovery", heading: "recovery", unit: span,
		of: func(r *analysis.Results) (float64, bool) { return longest(r.Recovery) }},
	{name: "converge", heading: "to converge", unit: span, usual: true,
		of: func(r *analysis.Results) (float64, bool) { return millis(r.TimeToConverge), r.Polling == nil }},
	{name: "starved", heading: "starved", unit: count,
		of: func(r *analysis.Results) (float64, bool) { return float64(len(r.Starved) + r.StarvedOmitted), dined(r) }},
	{name: "hops", heading: "starvation hops", unit: count,
		of: func(r *analysis.Results) (float64, bool) { return float64(r.StarvationHops), dined(r) }},
	{name: "lost-updates", heading: "lost updates", unit: count, usual: true, of: lostUpdates},
	{name: "terms", heading: "terms", unit: count, usual: true,
		of: ofElection(func(f *analysis.ElectionFigures) float64 { return float64(f.Terms) })},
	{name: "leader-changes", heading: "leader changes", unit: count, usual: true,
		of: ofElection(func(f *analysis.ElectionFigures) float64 { return float64(f.Changes) })},
	{name: "disputed", heading: "disputed", unit: span, usual: true,
		of: ofElection(func(f *analysis.ElectionFigures) float64 { return millis(f.Disputed) })},
	{name: "failover", heading: "failover", unit: span, usual: true, of: failover},
	{name: "failed-calls", heading: "failed calls", unit: count, usual: true,
		of: ofAvailability(func(f *analysis.AvailabilityFigures) float64 { return float64(f.Failed) })},
	{name: "no-server", heading: "no server", unit: span, usual: true,
		of: ofAvailability(func(f *analysis.AvailabilityFigures) float64 { return millis(f.NoServer) })},
	{name: "servers-started", heading: "servers started", unit: count, usual: true,
		of: ofAvailability(func(f *analysis.AvailabilityFigures) float64 { return float64(f.Started) })},
	{name: "raises", heading: "raises", unit: count, usual: true,
		of: ofAvailability(func(f *analysis.AvailabilityFigures) float64 { return float64(f.Raises) })},
	{name: "polls", heading: "polls", unit: count, usual: true,
		of: ofPolling(func(f *analysis.PollingFigures) float64 { return float64(f.Polls) })},
	{name: "mean-delay", heading: "mean delay", unit: span, usual: true,
		of: ofPolling(func(f *analysis.PollingFigures) float64 { return millis(f.Delay.Mean) })},
	{name: "max-delay", heading: "max delay", unit: span, usual: true,
		of: ofPolling(func(f *analysis.PollingFigures) float64 { return millis(f.Delay.Max) })},
	{name: "host-stalls", heading: "host stalls", unit: span,
		of: func(r *analysis.Results) (float64, bool) { return millis(r.Stalls.Total), true }},
}

func dined(r *analysis.Results) bool { return r.Wait.Count > 0 }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func waitColumn(name string, usual bool, pick func(analysis.Waits) time.Duration) column {
	return column{
		name: name, heading: "wait " + name, unit: span, usual: usual,
		of:     func(r *analysis.Results) (float64, bool) { return millis(pick(r.Wait)), dined(r) },
		pooled: func(h analysis.Histogram) time.Duration { return pick(h.Summary()) },
	}
}

func messages(r *analysis.Results) (float64, bool) {
	if r.MessagesPerMeal == nil {
		return 0, false
	}
	return *r.MessagesPerMeal, true
}

func lostUpdates(r *analysis.Results) (float64, bool) {
	if r.Counter == nil {
		return 0, false
	}
	return float64(r.Counter.Lost), true
}

func ofDetector(of func(*analysis.DetectorQuality) (float64, bool)) func(*analysis.Results) (float64, bool) {
	return func(r *analysis.Results) (float64, bool) {
		if r.Detector == nil {
			return 0, false
		}
		return of(r.Detector)
	}
}

// longest ranks what never happened above any delay. Leaving it out would flatter the worst system.
func longest(d analysis.Delays) (float64, bool) {
	if d.Count == 0 {
		return never, d.Never > 0
	}
	return millis(d.Max), true
}

func (c column) Describe() names.Entry { return names.Entry{Name: c.name, About: c.heading} }

// Columns lists what [View.Columns] takes.
func Columns() []names.Entry { return names.Entries(columns) }

// pickColumns returns places in columns. The verdicts may be named, but are always shown.
func pickColumns(typed []string) (picked []int, err error) {
	for _, text := range typed {
		if strings.EqualFold(strings.TrimSpace(text), verdictsHeading) {
			continue
		}
		c, _, err := names.Pick("column", strings.TrimPrefix(text, "wait-"), columns)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(columns, func(d column) bool { return d.name == c.name }); !slices.Contains(picked, i) {
			picked = append(picked, i)
		}
	}
	return picked, nil
}
