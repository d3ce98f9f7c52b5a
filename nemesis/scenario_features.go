package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// The scenarios of threads, keys, re-entry and cancellation have no fault. A run that has the feature begins with its scenario.

func init() {
	for i, r := range []struct {
		name, about, advice string
		settings            []Setting
	}{
		{"threads", "threads share a process", "Make the owner of the lock a thread, or a hold, and not the process or its session.", []Setting{{"threads", "4"}}},
		{"keys", "many keys", "Give each key a lock of its own: escape its name, and match it whole and never by prefix.", []Setting{{"keys", "8"}}},
		{"reentry", "holder locks again", "Count the holds of each thread, and let the lock go only with the last release.", []Setting{{"reentry", "true"}}},
		{"cancel", "call cancelled", "A call that is cancelled may have taken effect. Keep its token, and release with that.", []Setting{{"workload", "cancel"}}},
	} {
		addRow(Row{
			Entry: names.Entry{Name: r.name, About: r.about}, place: withNoFault + 30 + i, Advice: r.advice,
			Stage: func(l Lock) ([]Staging, error) { return stageFeature(l, history.Feature(r.name), r.settings), nil },
		})
	}
}

// stageFeature adds a second run where there is more to mix up: two keys in a hold, or the counts of two threads.
func stageFeature(l Lock, feature history.Feature, settings []Setting) []Staging {
	runs := []Staging{{Settings: settings, Load: 2 * time.Second}}
	switch {
	case l.HolderNeverReleases && feature == history.Cancel: // a campaign that was left standing shows only when it is next in line
		runs[0].Faults = []Fault{{Kind: "crash", Target: Eater}}
	case l.HolderNeverReleases:
	case feature == history.Keys:
		runs = append(runs, Staging{Settings: []Setting{settings[0], {"keys-per-hold", "2"}}, Load: 2 * time.Second})
	case feature == history.Reentry && slices.Contains(l.Supports, history.Threads):
		runs = append(runs, Staging{Settings: []Setting{settings[0], {"threads", "2"}}, Load: 2 * time.Second})
	}
	return runs
}

func (in *Injector) stageFeatures() {
	c, takesTurns := in.cluster, !in.cluster.HolderNeverReleases // in an election, all candidates ask for as long as the leader stays
	for _, f := range []struct {
		name   string
		wanted bool
		script func(*script)
	}{
		{"threads", c.Threads && takesTurns, secondThreadAsks},
		{"reentry", c.Reenters && takesTurns, askAfterInnerRelease},
		{"keys", c.CornerKeys > 1 && takesTurns, askForOtherKeys},
		{"cancel", c.Cancels && takesTurns, cancelEachStep},
		{"cancel", c.Cancels && !takesTurns, cancelCampaign},
		{"hand-over", c.OutlastsLease && takesTurns, handOverLate},
	} {
		if f.wanted {
			in.runtime.At(0, func() { in.stageWithNoFault(f.name, f.script) })
		}
	}
}

func (in *Injector) stageWithNoFault(name string, body func(*script)) {
	s := in.withNoFault()
	s.alone = true
	in.play(s, func() {
		s.awaitTurn()
		s.renewDeadline()
		s.stopClock()
		s.begin(history.Note{Kind: name})
		untilUnwound(gaveUp, func() { body(s) })
		s.stopWatching()
		s.end()
	})
}

func (s *script) renewDeadline() { s.deadline = s.now() + s.in.schedule.Patience }

// order gives nodes an order, and returns how long they took to carry it out.
func (s *script) order(o Order, nodes ...history.Node) time.Duration {
	given, otherwise := s.now(), "a call did not end in time"
	if o.Do == Hold {
		otherwise = "a node did not get the lock in time"
	}
	s.steer(o, nodes...)
	s.renewDeadline()
	s.require(s.allObeyed(nodes...), otherwise)
	return s.now() - given
}

// quieten rests all nodes. It returns those that would fill the lock, the first of which is the actor, and one more.
func (s *script) quieten() (holders []history.Node, asker history.Node) {
	s.actor = s.contender()
	rivals, others := s.shuffled(s.rivals(s.actor)), max(s.in.cluster.Permits, 1)-1
	if len(rivals) <= others {
		s.giveUp("too few nodes were live")
	}
	s.order(rest, s.drawAvailable()...)
	holders, asker = append([]history.Node{s.actor}, rivals[:others]...), rivals[others]
	s.cast("holder", holders...)
	return holders, asker
}

// keepOut has a client ask while the lock is full, for long enough to get it if it could.
func (s *script) keepOut(holders []history.Node, o Order, asker history.Node) {
	took := s.order(holdAsWriter, holders...)
	s.steer(o, asker)
	s.cast("waiter", asker)
	s.until(s.now()+2*s.roundTrip()+4*took, s.allObeyed(asker))
}

func secondThreadAsks(s *script) {
	holders, _ := s.quieten()
	s.keepOut(holders, Order{Do: Hold, AsWriter: true, OfSecondThread: true}, s.actor)
}

// askAfterInnerRelease rests on the order to hold, which under re-entry is obeyed only after the inner releases.
func askAfterInnerRelease(s *script) {
	holders, asker := s.quieten()
	s.keepOut(holders, holdAsWriter, asker)
}

// askForOtherKeys holds each of the first keys in turn, while another node takes all the others. So does a second thread of the holder, once.
func askForOtherKeys(s *script) {
	holders, asker := s.quieten()
	s.cast("asker", asker)
	keys := history.Key(s.in.cluster.CornerKeys)
	p := keyPair{script: s, holders: holders, quickest: s.in.schedule.Patience}
	for p.held = 1; p.held <= keys; p.held++ {
		for free := history.Key(1); free <= keys; free++ {
			if free != p.held && p.blocksTwice(Order{Key: free}, asker) {
				return
			}
		}
		if s.in.cluster.Threads && p.held == keys {
			p.blocksTwice(Order{Key: 1, OfSecondThread: true}, s.actor)
		}
		s.order(rest, holders...)
	}
}

// keyPair tries whether one key that is held keeps another waiting.
type keyPair struct {
	*script
	holders  []history.Node
	held     history.Key
	quickest time.Duration // of the grants so far
}

// blocksTwice tries again after a wait, since one alone may be chance.
func (p *keyPair) blocksTwice(o Order, asker history.Node) bool {
	for range 2 {
		if !p.blocks(o, asker) {
			return false
		}
	}
	return true
}

func (p *keyPair) blocks(o Order, asker history.Node) bool {
	if !p.in.members[p.actor].holds(p.held) {
		p.quickest = min(p.quickest, p.order(Order{Do: Hold, AsWriter: true, Key: p.held}, p.holders...))
	}
	o.Do, o.AsWriter = Hold, true
	p.steer(o, asker)
	granted := p.until(p.now()+history.TimeToBlock(p.in.schedule.Patience, p.quickest)+4*p.roundTrip(), p.allObeyed(asker))
	if slices.ContainsFunc(p.holders, p.lost) {
		p.giveUp("the holder lost its key before it was clear whether that kept another waiting")
	}
	if !granted {
		p.steer(rest, p.holders...)
		o.OfSecondThread = false
	}
	p.order(Order{Do: Rest, OfSecondThread: o.OfSecondThread}, asker)
	return !granted
}

func (m member) holds(key history.Key) bool {
	return m.order.Do == Hold && m.order.Key == key && m.obeyed
}

// cancelEachStep cancels an acquire and a release as each of their messages is on its way, and an acquire that waits behind a holder.
// After each, another node takes the lock.
func cancelEachStep(s *script) {
	const mostSteps = 6
	holders, other := s.quieten()
	cancel := func() {
		s.order(Order{Do: Cancel}, s.actor)
		s.stopWatching()
		s.order(rest, append(holders, other)...)
		s.order(holdAsWriter, append(without(holders, s.actor), other)...)
		s.order(rest, append(holders, other)...)
	}
	for _, call := range [][2]Order{{rest, holdAsWriter}, {holdAsWriter, rest}} {
		for step := 1; step <= mostSteps; step++ {
			s.order(call[0], s.actor)
			s.sleep(s.roundTrip()) // for the last messages of that call to pass
			s.startWatching(false)
			s.steer(call[1], s.actor)
			s.renewDeadline()
			if !s.awaitStep(step, s.allObeyed(s.actor)) {
				s.stopWatching()
				break
			}
			cancel()
		}
	}
	s.order(rest, s.actor)
	s.keepOut(append(without(holders, s.actor), other), holdAsWriter, s.actor)
	cancel()
}

func cancelCampaign(s *script) {
	chooseFollower(s)
	s.cast("waiter", s.actor)
	s.sleep(s.roundTrip())
	s.order(Order{Do: Cancel}, s.actor)
}
