package live

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/logs"
	"github.com/dining-chaos/chaos/harness/internal/daemon"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// The harness's side of a run of daemons. Each has its folder, ports and placeholders from the code that gives a server those.

// daemon is nil unless the node runs one.
func (r *run) daemon(n history.Node) *server {
	if int(n) < len(r.servers.daemons) {
		return r.servers.daemons[n]
	}
	return nil
}

func (r *run) daemonSetup(n history.Node) (*daemonSetup, error) {
	s, p := r.daemon(n), r.trial.Plan
	if s == nil {
		return nil, nil
	}
	job, err := r.servers.job(s)
	setup := &daemonSetup{
		Spec:  daemon.Spec{Job: job, Leads: p.Leads, Stops: p.Stops, Probe: r.servers.fill(s, []string{p.Probe})[0]},
		Ready: r.servers.fill(s, s.Ready), Origin: r.origin,
	}
	if trial.HasPort(s.Server.Server) {
		setup.Listen = r.network.addr(n, s.port)
	}
	return setup, err
}

// recordDroppedMessages keeps the run from passing, since daemons that cannot hear each other elect no second leader.
func (r *run) recordDroppedMessages() {
	const cause = "a daemon hung up on its peer before the harness could see who had called, " +
		"so a fault may have dropped messages that it was not aimed at; give --network packets"
	if r.servers.droppedMessage.Load() {
		r.Record(history.Event{Kind: history.Remark, Flags: history.Failed}, history.Note{Kind: "dropped", Cause: cause})
	}
}

// checkStops records that --stops has matched a line. If no leader had cause to print one, it gives the last one some,
// once the history is complete. It refuses the run if a leader with cause printed other lines, since the pattern is then likely wrong.
func (r *run) checkStops() error {
	p := r.trial.Plan
	if p.Stops == "" || r.err != nil {
		return r.err
	}
	h, err := parts.Peek(r.logs)
	patterns, patternErr := daemon.Compile(p.Leads, p.Stops)
	if err := cmp.Or(err, patternErr); err != nil {
		return err
	}
	endedATerm := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Lost })
	if endedATerm || r.recordStopsLine(patterns) || h.Events[len(h.Events)-1].Kind != history.End {
		return nil
	}
	leader, since, rival := lastOrFirstOfTwo(h.Events)
	if leader == history.Nobody {
		return nil
	}
	cause := "another node began to lead beside " + h.Nodes[leader]
	if !rival && slices.Contains(p.SkipCheck, string(analysis.CheckStops)) {
		return nil
	}
	if !rival {
		cause, since = h.Nodes[leader]+" was sent SIGTERM after the run", r.Now()
		if err := r.terminateOffRecord(leader); err != nil || r.recordStopsLine(patterns) {
			return err
		}
	}
	lines := newLines(r.logPath(leader), since, patterns)
	if lines == nil { // the pattern may be right or wrong, which leaves the check `stops` unknown
		return nil
	}
	return trial.Input(p.Blame("stops", fmt.Errorf("no line matched %q, even when %s. Have it match each line with which the daemon gives up its lead, "+
		"and its last as it exits. These are what that node printed:\n%s", p.Stops, cause, strings.Join(lines, "\n"))))
}

// recordStopsLine quotes in the history a line that matches --stops, if some node's log has one.
func (r *run) recordStopsLine(patterns *logs.Patterns) (found bool) {
	for n := range history.Node(len(r.nodes)) {
		for _, line := range proc.Lines(r.logPath(n)) {
			m := patterns.Match([]byte(line))
			if m.Edge == logs.Ends {
				r.Record(history.Event{Kind: history.Remark}, history.Note{Kind: history.StopsMatched, Cause: fmt.Sprintf("matched %.200q", m.Line)})
				return true
			}
		}
	}
	return false
}

// lastOrFirstOfTwo finds the first node that still led as a rival began to, or else the one that led at the end.
// It is for a history in which only crashes end terms.
func lastOrFirstOfTwo(events []history.Event) (leader history.Node, since time.Duration, rival bool) {
	leader = history.Nobody
	for _, e := range events {
		switch {
		case e.Kind == history.Eat && leader != history.Nobody:
			return leader, since, true
		case e.Kind == history.Eat:
			leader, since = e.Node, e.T
		case e.Kind == history.Crash && e.Node == leader:
			leader = history.Nobody
		}
	}
	return leader, since, false
}

// terminateOffRecord sends a daemon SIGTERM, and takes back the events that this causes.
func (r *run) terminateOffRecord(n history.Node) error {
	const longestExit = 3 * time.Second
	part, c := parts.NodeEvents(r.logs, n), r.nodes[n]
	before, err := os.Stat(part)
	if err != nil || c == nil {
		return err
	}
	c.TerminateJob()
	select {
	case <-c.Done():
	case <-time.After(longestExit):
		c.Kill()
	}
	c.log.Wait()
	return os.Truncate(part, before.Size())
}

var digits = regexp.MustCompile(`\d+`)

// newLines lists the last lines of a log from some time on, but for those that begin a term, the node's own, and any of a kind that it had before.
func newLines(path string, since time.Duration, patterns *logs.Patterns) (lines []string) {
	const most = 8
	seen := map[string]bool{"": true}
	for at, text := range proc.Lines(path) {
		m := patterns.Match([]byte(text))
		kind := digits.ReplaceAllString(string(m.Line), "0")
		if at >= since && m.Edge == logs.Neither && !seen[kind] && !strings.Contains(text, daemonEnded) {
			lines = append(lines, fmt.Sprintf("%.200s", m.Line))
		}
		seen[kind] = true
	}
	return lines[max(len(lines)-most, 0):]
}
