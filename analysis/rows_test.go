package analysis

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func rowText(r *Results, label string) string {
	rows := append(r.Rows(), Row{Label: label})
	return rows[slices.IndexFunc(rows, func(row Row) bool { return row.Label == label })].Text
}

func TestWithNoEdgesEveryNodeWatchesEveryOther(t *testing.T) {
	const noEdges = `,"edges":[]`
	r := Judge(script(t, noEdges, "10 a suspect c; 100 a trust c; "+theEnd), Options{})
	// Six pairs for 300 ms, of which one is wrong for 90 ms.
	if got := rowText(r, "detector"); math.Abs(r.Detector.Accuracy-0.95) > 1e-9 || got != "1 mistake, the longest 90ms; right 95.00% of the time" {
		t.Errorf("accuracy %v: %s", r.Detector.Accuracy, got)
	}
	r = Judge(script(t, noEdges, "10 c crash; 30 a suspect c; "+theEnd), Options{})
	if d := r.Detector.Detection; d.Count != 1 || d.Never != 1 {
		t.Errorf("a detected the crash and b did not, but: %+v", d)
	}
}

func TestABriefMistakeIsNotRoundedAway(t *testing.T) {
	r := Judge(script(t, "", "10 a suspect b; 11 a trust b; 900000 end"), Options{})
	if got := rowText(r, "detector"); !strings.Contains(got, "right 99.99%") {
		t.Error(got)
	}
}

func TestEveryFigureOfARunIsListed(t *testing.T) {
	r := Judge(script(t, "", aMistake+clash(15)+"20 c crash; 30 b suspect c; "+theEnd), Options{})
	for _, row := range r.Rows() {
		for _, f := range row.Figures {
			if !slices.ContainsFunc(Figures(), func(listed Figure) bool { return listed.Name == f.Name && listed.Unit == f.Unit }) {
				t.Errorf("%s is not listed", f.Name)
			}
		}
	}
}
