// Package audit holds what `chaos audit` finds: what a lock was measured to be, and a row for each thing that it was put through.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/input"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Version is the format of audit.json that this package writes.
const Version = 1

// Skipped is the verdict of a row that does not apply to the lock.
const Skipped analysis.Status = "skipped"

// Audit marshals to audit.json.
type Audit struct {
	Version int `json:"chaos_audit"`
	// Verdict is the worst of the rows, leaving out skipped ones and accepted failures.
	Verdict analysis.Status `json:"verdict"`
	Name    string          `json:"name"`
	Lock
	// Notes say what the reader should know besides the rows, such as that --lease was wrong.
	Notes []string      `json:"notes,omitempty"`
	Rows  []Row         `json:"rows"`
	Took  time.Duration `json:"took_ns"`
}

// Lock is what the lock promises, and what it was measured to be. A nil field was not measured.
type Lock struct {
	Promise string `json:"promise"`
	// Lease is how long the others waited for a silent holder, which takes in their sleep between tries. If it is 0, Outlived is how long it did so without expiring.
	Lease    time.Duration `json:"lease_ns,omitempty"`
	Outlived time.Duration `json:"outlived_ns,omitempty"`
	Renews   *bool         `json:"renews,omitempty"`
	Fair     *bool         `json:"fair,omitempty"`
	Fences   *bool         `json:"fences,omitempty"`
	// UsesLinks says that its traffic passes the harness's links, so that network faults reach it.
	UsesLinks *bool `json:"uses_links,omitempty"`
}

// Row is what became of one scenario.
type Row struct {
	Name       string          `json:"name"`
	Title      string          `json:"title"`
	Verdict    analysis.Status `json:"verdict"`
	NeedsFence bool            `json:"needs_fence"`
	// Accepted says that --accept named it, whatever its verdict.
	Accepted bool `json:"accepted,omitempty"`
	// Reason is the cost of a pass, the cause of a failure, or why there is neither.
	Reason string `json:"reason"`
	Advice string `json:"advice,omitempty"`

	// Outage is the longest that the lock stayed with nobody while somebody waited. Margin is how long before the
	// next grant a holder that lost the lock stopped. Overlap is how long there was a holder too many.
	Outage  *time.Duration `json:"outage_ns,omitempty"`
	Margin  *time.Duration `json:"margin_ns,omitempty"`
	Overlap *time.Duration `json:"overlap_ns,omitempty"`

	// Run is the folder, within the audit's, of the run that decided the row. Repeat is the command that makes it again.
	Run    string `json:"run,omitempty"`
	Repeat string `json:"repeat,omitempty"`
}

// Counts is what the row gives the audit's verdict.
func (r Row) Counts() analysis.Status {
	if r.Accepted && r.Verdict == analysis.Fail {
		return analysis.Pass
	}
	return r.Verdict
}

// Severity orders rows from one that was not tried to one that fails, accepted or not.
func (r Row) Severity() int {
	switch {
	case r.Verdict == Skipped:
		return 0
	case r.Verdict == analysis.Pass && !r.NeedsFence:
		return 1
	case r.Verdict == analysis.Pass:
		return 2
	case r.Verdict == analysis.Fail:
		return 4
	}
	return 3
}

// Word is the row's verdict for people.
func (r Row) Word() string {
	switch {
	case r.Verdict == analysis.Pass && r.NeedsFence:
		return "needs a fence"
	case r.Verdict == analysis.Pass:
		return "survives"
	case r.Verdict == analysis.Fail && r.Accepted:
		return "fails, accepted"
	case r.Verdict == analysis.Fail:
		return "FAILS"
	case r.Verdict == Skipped:
		return "not tried"
	}
	return "unknown"
}

// Worst is the verdict that the rows give. It is unknown if none was tried.
func (a *Audit) Worst() analysis.Status {
	worst, tried := analysis.Pass, false
	for _, r := range a.Rows {
		if r.Verdict != Skipped {
			worst, tried = analysis.Worst(worst, r.Counts()), true
		}
	}
	if !tried {
		return analysis.Unknown
	}
	return worst
}

// Tally counts the rows by their verdicts, as in "9 survive, 1 fails".
func (a *Audit) Tally() string {
	var parts []string
	for _, word := range [][2]string{
		{"FAILS", "fail"}, {"fails, accepted", "fail, accepted"}, {"unknown", "unknown"}, {"needs a fence", "need a fence"}, {"survives", "survive"}, {"not tried", "not tried"},
	} {
		count := len(slices.DeleteFunc(slices.Clone(a.Rows), func(r Row) bool { return r.Word() != word[0] }))
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", strings.ToLower(word[min(count-1, 1)])))
		}
	}
	return strings.Join(parts, "; ")
}

// Describe says in one line what the lock is.
func (l Lock) Describe() string {
	promise, _ := history.ParsePromise(l.Promise)
	parts := []string{strings.ReplaceAll(promise.Spec().Words.Noun, "PERMITS", names.Count(promise.Permits, "permit"))}
	if l.Lease > 0 {
		parts = append(parts, "replaces a silent holder after "+rounded(l.Lease))
	} else if l.Outlived > 0 {
		parts = append(parts, "did not expire in "+rounded(l.Outlived))
	}
	parts = append(parts, either(l.Renews, "renews", "does not renew"), either(l.Fair, "fair", "not fair"),
		either(l.Fences, "gives fences", "gives no fence"), either(l.UsesLinks, "", "none of its traffic passes the harness"))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func either(fact *bool, yes, no string) string {
	switch {
	case fact == nil:
		return ""
	case *fact:
		return yes
	}
	return no
}

// rounded writes a time with no more digits than one run can vouch for.
func rounded(d time.Duration) string {
	switch {
	case d >= 9950*time.Millisecond:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d >= 995*time.Millisecond:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d >= time.Millisecond:
		return d.Round(time.Millisecond).String()
	}
	return names.Short(d)
}

// WriteJSON writes audit.json.
func (a *Audit) WriteJSON(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(a)
}

// Read reads an audit.json.
func Read(r io.Reader) (*Audit, error) {
	const largest = 1 << 20
	text, err := input.Text(r, largest)
	if err != nil {
		return nil, err
	}
	var a Audit
	err = json.Unmarshal([]byte(text), &a)
	unknownVerdict := func(r Row) bool {
		return !slices.Contains([]analysis.Status{analysis.Pass, analysis.Fail, analysis.Unknown, Skipped}, r.Verdict)
	}
	switch {
	case a.Version > Version:
		return nil, fmt.Errorf("the audit has version %d, but this chaos reads up to version %d: upgrade chaos", a.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("not an audit: %w", err)
	case a.Version != Version:
		return nil, errors.New(`not an audit: it has no "chaos_audit" version`)
	case slices.ContainsFunc(a.Rows, unknownVerdict):
		return nil, errors.New("damaged audit: a row's verdict is none of pass, fail, unknown and skipped")
	case a.Verdict != a.Worst():
		return nil, fmt.Errorf("damaged audit: the verdict is %.20q, but the rows give %q", a.Verdict, a.Worst())
	}
	return &a, nil
}
