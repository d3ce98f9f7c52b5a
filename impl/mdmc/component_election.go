package mdmc

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/election"
)

// askPrefix and an election's group name are where an application asks who leads.
const askPrefix = "/.chaos/"

var electionFactory = Factory{
	Entry: names.Entry{Name: "election", Param: "TERM", About: "the user with the best --score leads, for a TERM (1s) at least; GET " + askPrefix + "GROUP says who"},
	Kind:  Shared,
	takes: []string{"score"},
	Check: func(spec Spec, param string) error {
		_, _, err := parseElection(spec, param)
		return err
	},
	New: newElection,
}

func parseElection(spec Spec, param string) (*formula, time.Duration, error) {
	score, scoreErr := compileScore(spec.Score)
	term, termErr := names.Duration(cmp.Or(param, election.DefaultTerm.String()), 10*time.Millisecond, 24*time.Hour)
	return score, term, cmp.Or(scoreErr, termErr)
}

// leadership is the answer to an application.
type leadership struct {
	Leader string `json:"leader"`
	Leads  bool   `json:"leads"` // this sidecar does
	Term   uint64 `json:"term"`
}

// candidate is a sidecar's part in an election.
type candidate struct {
	*Site
	elector *election.Elector
	score   *formula
	failure error // of the last score
}

func newElection(s *Site) (Protocol, error) {
	score, term, err := parseElection(s.Spec, s.Param)
	if err != nil {
		return Protocol{}, err
	}
	c := &candidate{Site: s, score: score}
	c.elector = election.New(s.Component, election.Config{Score: c.evaluate, Suspects: s.Suspects, Term: term}, s.Members)
	return Protocol{Witness: func() bool { return c.leader() != nil }, Detail: c.detail, leader: c.leader}, nil
}

func (c *candidate) evaluate() (score float64) {
	it := c.group.item(c.Targets[0])
	it.Labels = c.group.sidecar.ownLabels(it.Target) // or it would stand on a rival's
	if score, c.failure = c.score.number(it); c.failure != nil {
		return math.NaN()
	}
	return score
}

func (c *candidate) leader() *leadership {
	id, elected := c.elector.Leader()
	if !elected {
		return nil
	}
	s := c.group.sidecar
	return &leadership{s.nameOf(seat{member: s.member(id)}), c.elector.Leads(), c.elector.Status().Term}
}

func (c *candidate) detail() string {
	text, now := "no leader yet", c.elector.Status()
	if l := c.leader(); l != nil {
		text = fmt.Sprintf("%s leads in term %d", l.Leader, l.Term)
	}
	if c.failure != nil {
		return fmt.Sprintf("%s; the score fails here: %s", text, firstLine(c.failure))
	}
	return fmt.Sprintf("%s; the score here is %g", text, now.Score)
}

// tellLeader answers unless no election has that name. No lock holds the question.
func (p *proxy) tellLeader(w http.ResponseWriter, name string) (answered bool) {
	var member bool
	var answer *leadership
	_ = p.sidecar.loop.Do(func() {
		g := p.sidecar.group(name)
		if answered = g != nil && g.recipe != nil && g.recipe.factory.Name == electionFactory.Name; !answered {
			return
		}
		i := slices.IndexFunc(g.views, func(v view) bool { return slices.Contains(v.own(), p.Target) })
		if member = i >= 0; member && g.scope(g.views[i]).running() {
			answer = g.scope(g.views[i]).protocol.leader()
		}
	})
	switch {
	case !answered:
	case !member:
		http.Error(w, "chaos guard: this sidecar takes no part in "+name+" for "+p.Target, http.StatusNotFound)
	case answer == nil:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "chaos guard: "+name+" has no leader yet", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(append(encode(answer), '\n'))
	}
	return answered
}
