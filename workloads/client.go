package workloads

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// retryAfter is the wait after a refusal. Without it, a lock that refuses at once would keep the node spinning.
// It grows to slowestRetry with the wait, so that the runs which are waiting for a lease leave the processors to the others.
const retryAfter, slowestRetry = time.Millisecond, 20 * time.Millisecond

type phase uint8

const (
	thinking phase = iota
	hungry
	refused // hungry, and about to ask again
	eating
	leaving
	stopped // it will not ask again; see Drain
)

// Client gets hungry, eats and exits. The client records those three events, and not the lock, so that the checks
// need not trust the lock that they judge. It is one thread of its node.
//
// A round takes its grants one by one: its keys, and then the first of them again if it re-enters. It gives them back in reverse.
type Client struct {
	c      *guarded.Component
	ports  []*guarded.Port // one for each grant of a round
	port   *guarded.Port   // that of the latest call
	thread int
	load   Load
	sent   func() int64
	rand   *rand.Rand
	timer  *guarded.Timer
	phase  phase
	due    time.Duration // when the next request is due, or the present one was
	meals  int
	hold   func() // if set, the meal does not end, and hold is called when it begins; see Hold

	write, delaysRelease     bool   // see Manner
	rests                    bool   // see Rest
	resting                  func() // see Rest
	pauses                   *pauseWatch
	asked, deadline          time.Duration // of the present request; deadline is 0 if it has none
	granted, lastWait        time.Duration
	lost                     bool          // the present meal is over, since the lock may be gone
	watchedFrom, longestWait time.Duration // see Status

	keys         []history.Key   // of the present round; the one key 0 if locks have no names
	grantedAt    []time.Duration // by key
	wanted, held int             // grants
	reentered    bool            // the round has had its time under all its grants
	onlyKey      history.Key     // see Use

	cancel              *guarded.Timer // nil unless the load cancels
	cancelled           bool           // the open call has been
	leftAt, lastRelease time.Duration

	draining func(done bool) // see Drain
}

// NewClient makes c the client of one thread's ports. sent counts the node's messages.
func NewClient(c *guarded.Component, ports []*guarded.Port, load Load, sent func() int64) *Client {
	thread, stream := ports[0].Request.Thread, "load"
	if thread > 0 {
		stream = fmt.Sprint("load ", thread)
	}
	cl := &Client{
		c: c, watchedFrom: guarded.Never, ports: ports, port: ports[0], thread: thread, load: load, sent: sent,
		rand: c.Rand(stream), timer: c.Timer(), due: load.begins(c.Now()), pauses: watchPauses(c, load.lease),
		keys: make([]history.Key, 1, load.keysPerHold), grantedAt: make([]time.Duration, load.keysPerHold),
	}
	for _, port := range ports {
		port.Client, port.OnLost = cl, func(stopped time.Duration) { cl.lose(port, stopped) }
	}
	if load.Cancels {
		cl.cancel = c.Timer()
		c.Async("cancel", cl.mustCancel, cl.cancelCall)
	}
	cl.think()
	c.Async("get hungry", func() bool { return cl.phase == thinking && (cl.timer.Due() || cl.hold != nil) }, cl.getHungry)
	c.Async("ask again", func() bool { return cl.phase == refused && cl.timer.Due() }, cl.ask)
	c.Async("finish", func() bool { return cl.phase == eating && cl.timer.Due() && !cl.keeping() }, cl.finish)
	return cl
}

// Meals counts the meals begun.
func (cl *Client) Meals() int { return cl.meals }

// Status is how a client's waits have gone. Its times count from the start of the run.
type Status struct {
	Waiting   bool
	Asked     time.Duration // when the present wait began
	LastGrant time.Duration
	// LongestWait is the longest that has ended in a grant, counting only the time since the first Status.
	LongestWait time.Duration
}

// Status describes the client's waits.
func (cl *Client) Status() Status {
	cl.watchedFrom = min(cl.watchedFrom, cl.c.Now())
	return Status{cl.phase == hungry || cl.phase == refused, cl.asked, cl.granted, cl.longestWait}
}

// Hold makes the client eat as soon as it can, call holding, and go on eating until Unhold. It lets a fault hit a
// node in mid-meal, which would seldom happen by chance with meals of 5 ms.
func (cl *Client) Hold(holding func()) {
	cl.hold = holding
	if cl.phase == eating && cl.port.Held() && !cl.lost && cl.keeping() {
		holding()
	}
}

// Unhold lets the meal end.
func (cl *Client) Unhold() {
	cl.hold, cl.write, cl.delaysRelease, cl.onlyKey = nil, false, false, 0
	if cl.phase == thinking {
		cl.awaitNextRound()
	}
}

// Manner says how the client holds the lock until Unhold. A writer keeps no meal open that it began as a reader.
// A client that delays its release stops working if it loses the lock, but releases only at Unhold.
func (cl *Client) Manner(asWriter, delaysRelease bool) {
	cl.write, cl.delaysRelease = asWriter, delaysRelease
}

// Use makes Hold be about that key, and not the hottest, until Unhold. Such a hold ends as soon as it may.
func (cl *Client) Use(key history.Key) { cl.onlyKey = key }

// Rest makes the client begin no round, unless it is told to Hold. It calls resting once no round is open. Rest(nil) ends that.
func (cl *Client) Rest(resting func()) {
	cl.rests, cl.resting = resting != nil, resting
	if cl.phase == thinking {
		cl.awaitNextRound()
	}
}

func (cl *Client) awaitNextRound() {
	if !cl.rests {
		cl.timer.Set(cl.due)
		return
	}
	cl.timer.Stop()
	if resting := cl.resting; resting != nil && cl.hold == nil {
		cl.resting = nil
		resting()
	}
}

// keeping reports whether the round is the one that Hold asked for, and has come to where it stays: past any re-entry.
func (cl *Client) keeping() bool {
	if cl.hold == nil || cl.held != len(cl.keys) || cl.keys[0] != cl.keyToHold() || cl.load.reenters && !cl.reentered {
		return false
	}
	if cl.lost {
		return cl.delaysRelease
	}
	return !cl.write || !cl.port.Request.Shared
}

func (cl *Client) keyToHold() history.Key {
	if cl.load.Keys == nil {
		return 0
	}
	return cmp.Or(cl.onlyKey, hottest)
}

// Drain makes the client finish the round that it is in, and begin no other. It calls progress at each step of
// that round, and with done once nothing is open.
func (cl *Client) Drain(progress func(done bool)) {
	cl.draining, cl.hold = progress, nil
	switch {
	case cl.phase == thinking:
		cl.think()
	case cl.load.keeps && (cl.phase != leaving || cl.port.Request.Nested): // a leader need not resign, and so no campaign need end
		cl.draining = func(bool) {}
		progress(true)
	}
}

func (cl *Client) reportProgress() {
	if cl.draining != nil {
		cl.draining(cl.phase == stopped)
	}
}

func (cl *Client) think() {
	if cl.draining != nil {
		cl.phase = stopped
		cl.timer.Stop()
		cl.reportProgress()
		return
	}
	if !cl.load.open {
		cl.due = cl.c.Now()
	}
	cl.phase, cl.due = thinking, cl.load.next(cl.c.Self(), cl.due, cl.rand)
	cl.awaitNextRound()
}

func (cl *Client) getHungry() {
	cl.planRound()
	shared := cl.load.shared != nil && !cl.write && cl.load.shared(cl.c.Self(), cl.rand)
	for i, port := range cl.ports[:cl.wanted] {
		port.Request.Shared, port.Request.Nested = shared, i >= len(cl.keys)
		if key := cl.keyOf(i); key != 0 {
			port.Request.Key = cl.load.Keys[key-1]
		}
	}
	cl.askForNext()
}

// planRound draws the keys, and how often to re-enter.
func (cl *Client) planRound() {
	switch load := &cl.load; {
	case load.Keys == nil:
	case load.keeps: // a candidate stands in one election
		cl.keys[0] = hottest + history.Key(cl.thread%len(load.Keys))
	case cl.hold != nil:
		cl.keys = append(cl.keys[:0], cl.keyToHold())
	default:
		cl.keys = load.drawKeys(cl.keys[:0], cl.rand)
	}
	cl.wanted, cl.lost, cl.reentered = len(cl.keys), false, false
	if cl.load.reenters && (cl.hold != nil || cl.load.keeps || cl.rand.IntN(2) == 0) {
		cl.wanted += 1 + cl.rand.IntN(mostReentries)
	}
}

// keyOf is the key of the round's grant at that place.
func (cl *Client) keyOf(place int) history.Key {
	if place >= len(cl.keys) {
		return cl.keys[0]
	}
	return cl.keys[place]
}

// record stores an event about the round's grant at that place.
func (cl *Client) record(e history.Event, place int) {
	if cl.load.threads > 1 {
		e.Thread = uint16(cl.thread + 1)
	}
	cl.c.Record(e.WithKey(cl.keyOf(place)))
}

func (cl *Client) askForNext() {
	cl.port, cl.asked, cl.deadline = cl.ports[cl.held], cl.c.Now(), 0
	if cl.port.Request.Nested {
		cl.record(history.Event{Kind: history.Reenter}, cl.held)
		cl.ask()
		return
	}
	e := cl.withHeight(history.Hungry)
	if cl.load.open && cl.held == 0 {
		cl.due = min(cl.due, cl.c.Now())
		e = e.WithAux(int64(cl.due))
	}
	if cl.port.Request.Shared {
		e.Flags |= history.Shared
	}
	// A deadline is drawn around the last wait, so that grants often cross it. A first call may be slow for other reasons, such as connecting.
	if cl.load.Deadlines && cl.meals > 0 && cl.hold == nil && cl.rand.IntN(2) == 0 {
		cl.deadline = cl.asked + time.Millisecond + time.Duration(cl.rand.Int64N(int64(2*cl.lastWait)+1))
	}
	if cl.meals > 0 {
		cl.drawCancel(cl.lastWait)
	}
	cl.record(e, cl.held)
	cl.ask()
}

func (cl *Client) ask() {
	cl.port.Request.Timeout = 0
	if cl.deadline > 0 {
		cl.port.Request.Timeout = max(cl.deadline-cl.c.Now(), time.Millisecond)
	}
	cl.phase = hungry
	cl.timer.Stop()
	cl.port.Acquire()
}

// Granted asks for the round's next grant, or begins the meal.
func (cl *Client) Granted(g guarded.Grant) {
	cl.endCall()
	if cl.port.Request.Nested {
		cl.record(history.Event{Kind: history.Reentered}, cl.held)
	} else {
		cl.beginHold(g)
	}
	cl.held++
	switch {
	case cl.lost:
		cl.leave()
	case cl.held < cl.wanted:
		cl.askForNext()
	default:
		cl.eat()
	}
	cl.reportProgress()
}

func (cl *Client) beginHold(g guarded.Grant) {
	e := history.Event{Kind: history.Eat}
	if g.Fenced {
		e = e.WithValue(g.Fence)
	}
	cl.record(e, cl.held)
	if cl.lost { // it has stopped working under the keys that it took earlier, and does not begin under this one
		cl.record(history.Event{Kind: history.Lost}, cl.held)
	}
	cl.granted, cl.grantedAt[cl.held], cl.lastWait = cl.c.Now(), cl.c.Now(), cl.c.Now()-cl.asked
	cl.longestWait = max(cl.longestWait, cl.granted-max(cl.asked, cl.watchedFrom))
	cl.meals++
}

// eat keeps the grants that it has. Only a meal that has no inner hold, and has the hottest key, may be put off, so that such meals meet.
func (cl *Client) eat() {
	end := cl.c.Now()
	if cl.onlyKey == 0 {
		end += cl.load.hold(cl.c.Self(), cl.due)
	}
	if cl.load.until != nil && cl.held == len(cl.keys) && (cl.keys[0] <= hottest && cl.onlyKey == 0 || cl.load.keeps) {
		end = cl.load.until(cl.c.Self(), end, cl.port.Request.Shared)
	}
	cl.phase = eating
	cl.timer.Set(end)
	if cl.keeping() {
		cl.hold()
	}
}

// leave gives back the last of its grants as soon as it may, or ends the round if it has none.
func (cl *Client) leave() {
	if cl.held == 0 {
		cl.think()
		return
	}
	cl.phase, cl.port = eating, cl.ports[cl.held-1]
	cl.timer.Set(cl.c.Now())
}

// lose ends the meal at once, even one that a fault is keeping open.
func (cl *Client) lose(port *guarded.Port, stopped time.Duration) {
	if cl.lost || !cl.heldAt(port, stopped) {
		return
	}
	cl.lost = true
	for i := range cl.keys {
		if at := max(stopped, cl.grantedAt[i]); cl.heldAt(cl.ports[i], at) {
			cl.record(history.Event{Kind: history.Lost, T: at}, i)
		}
	}
	if cl.phase == eating {
		cl.timer.Set(cl.c.Now())
	}
}

// heldAt reports whether the client had yet to give back the port's grant at that time.
func (cl *Client) heldAt(port *guarded.Port, at time.Duration) bool {
	return port.Held() || port.Releasing() && at < cl.leftAt
}

// Failed leaves the client hungry, and makes it ask again shortly, unless it has a reason to give up.
// A node asks about as often however many threads it has, or those that poll would take all the processors.
func (cl *Client) Failed() {
	if !cl.lost && !cl.cancelled && (cl.deadline == 0 || cl.c.Now() < cl.deadline) {
		cl.phase = refused
		cl.timer.After(max(min((cl.c.Now()-cl.asked)/100, slowestRetry), retryAfter*time.Duration(cl.load.threads)))
		return
	}
	cl.endCall()
	if !cl.port.Request.Nested {
		cl.record(history.Event{Kind: history.GiveUp}, cl.held)
	}
	cl.leave()
}

// finish gives back one grant. It records the exit before it releases the lock, so that no neighbour's meal can seem to
// overlap. A lock with heights releases in the same instant, so its exit is recorded in Released, with the new
// height.
func (cl *Client) finish() {
	if until := cl.pauses.keepUntil(); !cl.lost && until > cl.c.Now() {
		cl.timer.Set(until)
		return
	}
	cl.phase, cl.leftAt = leaving, cl.c.Now()
	if cl.port.Request.Nested {
		cl.record(history.Event{Kind: history.InnerExit}, cl.held-1)
	} else if cl.port.Height == nil {
		cl.recordExit(history.Pending)
		cl.drawCancel(cl.lastRelease)
	}
	cl.reportProgress()
	cl.port.Release()
}

// Released goes on to the next release, or the next round. After its last inner release it eats once more, since that is when a lock may let go too soon.
func (cl *Client) Released() {
	cl.endCall()
	nested := cl.port.Request.Nested
	switch {
	case nested:
	case cl.port.Height == nil:
		cl.record(history.Event{Kind: history.Released}, cl.held-1)
	default:
		cl.recordExit(0)
	}
	cl.held, cl.lastRelease = cl.held-1, cl.c.Now()-cl.leftAt
	cl.leave()
	if nested && cl.held == len(cl.keys) && !cl.lost {
		cl.reentered = true
		cl.eat()
	}
}

func (cl *Client) recordExit(flags history.Flags) {
	e := cl.withHeight(history.Exit)
	e.Flags |= flags
	if sent := cl.sent(); sent > 0 {
		e = e.WithAux(sent)
	}
	cl.record(e, cl.held-1)
}

// withHeight makes an event that carries the diner's height, if the lock has heights.
func (cl *Client) withHeight(kind history.Kind) history.Event {
	e := history.Event{Kind: kind}
	if cl.port.Height != nil {
		e = e.WithValue(cl.port.Height())
	}
	return e
}
