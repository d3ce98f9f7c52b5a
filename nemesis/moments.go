package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Moment is a point in a node's use of the lock. A fault that has one brings it about, and waits for it.
type Moment string

// The moments. [Moments] describes each.
const (
	Held    Moment = "held"
	Acquire Moment = "acquire"
	Grant   Moment = "grant"
	Renewal Moment = "renewal"
	Release Moment = "release"
)

var moments = []names.Entry{
	{Name: string(Held), About: "a node holds the lock, and keeps it through the fault"},
	{Name: string(Acquire), About: "a request for the lock is on its way"},
	{Name: string(Grant), About: "the grant is on its way back"},
	{Name: string(Renewal), About: "a message of the holder's is on its way"},
	{Name: string(Release), About: "the release is on its way"},
}

// cutMoment splits "pause:n1@grant". A node's name may hold an @ too, so after a colon only a known moment counts.
func cutMoment(term string) (rest string, when Moment, err error) {
	i := strings.LastIndex(term, "@")
	if i < 0 {
		return term, "", nil
	}
	entry, _, err := names.Pick("moment", term[i+1:], moments)
	if err != nil && strings.Contains(term[:i], ":") {
		return term, "", nil
	}
	return term[:i], Moment(entry.Name), err
}

// moment is what the fault waits for, if anything, whether or not the plan names it.
func (f Fault) moment(c Cluster) Moment {
	switch {
	case f.When != "":
		return f.When
	case f.Is(LoseReply) && c.Kept:
		return Renewal
	case f.Is(LoseReply):
		return Acquire
	case f.target() == Eater, f.Is(Restart) && c.leasedServer(f.Target): // only a holder can show whether the server forgets it
		return Held
	}
	return ""
}

// onTheWay reports whether the moment is that of a message.
func (m Moment) onTheWay() bool { return m != "" && m != Held }

// leasedServer reports whether the target is a server, in a run that a lease judges.
func (c Cluster) leasedServer(target string) bool { return c.Lease > 0 && c.IsServer(target) }

func (f Fault) checkMoment(c Cluster) error {
	when, waiter, idle := f.moment(c), c.means(f.Target, Waiter), c.means(f.Target, Idle)
	if _, _, err := names.Pick("moment", string(cmp.Or(f.When, Held)), moments); err != nil {
		return err
	}
	switch {
	case f.Step < 0 || f.Step > 0 && !when.onTheWay():
		return errors.New("`step` counts the messages of an acquire, a renewal or a release from 1, and needs that as `when`")
	case f.Within < 0 || f.Within > 0 && when == "" && !waiter && !idle && f.Target != Leader:
		return errors.New("`within` bounds the wait for a moment or a target, and this fault waits for none")
	case f.When == "" && !f.Is(LoseReply) && !waiter && !idle:
		return nil
	case len(c.Conflicts) == 0:
		return errors.New("it is aimed at the use of a lock, and this system has no client that could be steered there")
	case idle && when != "", waiter && when.onTheWay():
		return fmt.Errorf("the target %s is a moment of its own, and cannot go with %s", f.Target, when)
	case f.Is(LoseReply) && when == Held:
		return errors.New("a reply is lost at an acquire, a grant, a renewal or a release")
	case c.Kept && (idle || when == Acquire || when == Grant || when == Release):
		return errors.New("in an election nobody rests or resigns, so only the target waiter and the moments held and renewal can be brought about")
	}
	return nil
}

// latest is the time at which the fault starts even if what it waits for has not come.
func (f Fault) latest(duration time.Duration) time.Duration {
	switch t := f.target(); {
	case t != Eater && t != Waiter && t != Idle && f.When == "" && f.Within == 0 && !f.Is(LoseReply):
		return f.At
	case f.For == 0 && f.Within == 0:
		return duration
	}
	return f.waitsUntil(duration)
}

// waitsUntil allows a short wait even to a fault that is to last until the duration ends. It is then that much shorter.
func (f Fault) waitsUntil(duration time.Duration) time.Duration {
	wait := cmp.Or(f.Within, duration/6)
	if f.When == Renewal { // which may be most of a lease away, and the duration is three leases unless given
		wait = cmp.Or(f.Within, duration/3)
	}
	return min(f.At+wait, max(duration-f.For, f.At+min(f.For/4, 250*time.Millisecond)))
}

// Moments describes what a fault can wait for.
func Moments() []names.Entry { return slices.Clone(moments) }
