package verify

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/analysis/rules"
	"github.com/dining-chaos/chaos/harness/internal/command"
)

// File holds the Result in the folder of a counterexample.
const File = "verify.json"

const version = 1

// Result is what a search found, as `chaos verify --json` prints it.
type Result struct {
	Version int             `json:"chaos_verify"`
	Verdict analysis.Status `json:"verdict"`
	// Complete says that every state within the bounds was checked. A search stops at its first failure.
	Complete bool   `json:"complete"`
	Bounds   Bounds `json:"bounds"`

	States      int64 `json:"states"`
	Transitions int64 `json:"transitions"`
	// Depth is the length of the longest of the shortest runs to each state. If the search stopped, every shorter run was checked.
	Depth       int           `json:"depth"`
	LocalStates int           `json:"local_states"`
	Elapsed     time.Duration `json:"elapsed_ns"`
	// Narrowed says that some difference between counters was wider than the Gap, and was taken to be the Gap.
	Narrowed bool `json:"narrowed,omitempty"`
	// Filled says that some runs were left out, since they would overfill a channel.
	Filled bool `json:"filled,omitempty"`
	// Unread says why states that are alike could not be seen to be so, which makes a search far larger.
	Unread string `json:"unread,omitempty"`

	// Proved, Assumed and Unchecked go with a pass, Stopped with unknown, and Failure with a fail.
	Proved    []string             `json:"proved,omitempty"`
	Assumed   []string             `json:"assumed,omitempty"`
	Unchecked []analysis.CheckName `json:"unchecked,omitempty"`
	Stopped   string               `json:"stopped,omitempty"`
	// Obstacles are the lines of a user's source that keep the verdict unknown.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	Failure   *Failure   `json:"failure,omitempty"`
}

// Failure describes a counterexample.
type Failure struct {
	Check  analysis.CheckName `json:"check"`
	Reason string             `json:"reason"`
	// Moves lead to the failure, or to a cycle of that many more.
	Moves int    `json:"moves"`
	Cycle int    `json:"cycle,omitempty"`
	Dir   string `json:"dir,omitempty"`
	// Steps has each move in words, with one turn of the cycle.
	Steps []string `json:"steps,omitempty"`
	// Caveat says why a run may not show the failure.
	Caveat string `json:"caveat,omitempty"`
}

// Length says how many moves the counterexample has.
func (f Failure) Length() string {
	text := "A shortest counterexample has " + names.Count(f.Moves, "move")
	if f.Cycle > 0 {
		text += fmt.Sprint(", and then a cycle of ", f.Cycle)
	}
	return text + ". Its history gives each move " + names.Short(moveTime) + "."
}

// Size says how far the search went.
func (r Result) Size() string {
	return fmt.Sprintf("%s and %s, %s deep, in %s",
		names.Count(r.States, "state"), names.Count(r.Transitions, "transition"), names.Count(r.Depth, "move"), names.Short(r.Elapsed))
}

func (s *search) result() Result {
	r := Result{
		Version: version, Bounds: s.learner.bounds, States: s.size(), Transitions: s.moves, Depth: s.depth,
		LocalStates: len(s.learner.locals) - 1, Unread: s.learner.unseen,
	}
	for i := range s.pieces {
		r.Narrowed, r.Filled = r.Narrowed || s.pieces[i].narrowed, r.Filled || s.pieces[i].filled
	}
	return r
}

// Write writes the result as JSON.
func (r Result) Write(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(r)
}

// Load reads the result in a run folder. It reports false if the folder has none that this version can read.
func Load(dir string) (r Result, ok bool) {
	text, err := os.ReadFile(filepath.Join(dir, File))
	return r, err == nil && json.Unmarshal(text, &r) == nil && r.Version == version
}

// Command spells the search of a plan file within these bounds.
func (b Bounds) Command(planFile string) string {
	if b.Gap == DefaultGap {
		b.Gap = 0
	}
	if b.Meals == 0 && b.Capacity == DefaultCapacity {
		b.Capacity = 0
	}
	args := []string{"verify", "--plan", planFile}
	for _, n := range b.list() {
		if n.value > 0 {
			args = append(args, "--"+n.name, strconv.Itoa(n.value))
		}
	}
	return command.Line(args...)
}

// String says the bounds in words.
func (b Bounds) String() string {
	meals, crashes := "any number of requests", fmt.Sprint(b.Crashes, " crashes")
	if b.Meals > 0 {
		meals = "up to " + names.Count(b.Meals, "request") + " a node"
	}
	if b.Crashes == 1 {
		crashes = "1 crash"
	}
	return fmt.Sprintf("%s, and in all up to %s, %s and %s", meals, crashes, names.Count(b.Mistakes, "mistake"), names.Count(b.Restarts, "restart"))
}

var overlapRules = [...]string{
	rules.None:         "no two neighbours hold the lock together",
	rules.OwnSuspicion: "two neighbours hold the lock together only if one suspected the other as it took the lock",
	rules.AnyMistake:   "two neighbours hold the lock together only if a live node was suspected since the system was last at rest",
	rules.AnyFault:     "two neighbours hold the lock together only if a node crashed or restarted since the system was last at rest",
}

// proved states each rule that the search applied.
func (s *subject) proved() (list []string) {
	says := map[analysis.CheckName]string{
		analysis.CheckExclusion:  overlapRules[s.excuse],
		analysis.CheckStarvation: "every live node that asks gets the lock: there is no deadlock, and no weakly fair cycle in which one waits",
		analysis.CheckForks:      "each edge keeps one fork and one token, and a request always finds the fork (Lemmas 1, 2.1 and 2.2)",
		analysis.CheckOvertaking: "in a wait that begins at a priority distance of d, a diner yields its fork at most d + 1 times, and is passed over for at most d meals",
		analysis.CheckSwap:       "every live node comes to report that each swap is in force",
		analysis.CheckMasking:    "no two neighbours hold the lock together once both have the safety condition",
	}
	list = []string{"health: no node panics or fails, and every release is answered"}
	for _, check := range checks {
		switch {
		case !s.judges(check) || says[check] == "":
		case check == analysis.CheckStarvation && s.bounds.Meals > 0:
			list = append(list, "no deadlock: no live node waits for ever once the others have stopped asking")
		default:
			list = append(list, string(check)+": "+says[check])
		}
	}
	return list
}

// assumed states what the proof rests on, besides the bounds.
func (s *search) assumed() []string {
	c := s.learner.cache
	list := []string{"channels are reliable and in order, but may lose the last messages of a node that crashed"}
	if slices.ContainsFunc(c.locals[1:], func(l *local) bool { return l.watched != 0 }) {
		list = append(list, "the failure detector is any that is eventually perfect; its own code is not run")
	}
	if c.merges() {
		list = append(list, `no step depends on a field with the tag verify:"-", or on a Stopwatch; replays found none that does`)
	}
	if s.result().Narrowed {
		list = append(list, fmt.Sprintf("heights or other counters that are more than %d apart act as if they were %[1]d apart; --gap raises that", c.bounds.Gap))
	}
	if s.result().Filled {
		list = append(list, fmt.Sprintf("no channel holds more than %s; some runs were left out for that, and --capacity raises it", names.Count(c.bounds.Capacity, "message")))
	}
	return list
}

// unchecked lists the system's checks about which a pass says nothing.
func (s *subject) unchecked() (list []analysis.CheckName) {
	for _, name := range s.trial.Header.Checks {
		check := analysis.CheckName(name)
		applied := slices.Contains(checks, check) && s.judges(check)
		if check == analysis.CheckStarvation && s.bounds.Meals > 0 {
			applied = false // nobody can be overtaken for ever
		}
		if !applied && check != analysis.CheckHealth && !slices.Contains(ofEvidence, check) {
			list = append(list, check)
		}
	}
	return list
}
