package ring

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

type membership struct {
	members  []guarded.Peer          // sorted
	suspects func(guarded.Peer) bool // nil unless the ring proceeds
	view     []guarded.Peer          // the members not suspected; empty at a node that is no member
	digest   uint64                  // of the view

	dismissed  []dismissal // dropped by this node, and perhaps still holding the lock
	unanswered []dismissal // by which peers dropped this node; answered once it has released the lock
	dismissals uint64
}

type dismissal struct {
	peer   guarded.Peer
	serial uint64
}

// SetMembers takes a new list. A node leaves by a list without itself, such as
// nil, and can come back by another.
//
// A dropped member may not know it yet, and may hold the lock. So the ring waits
// until that member's component says that it has released the lock, or it restarts, or
// (with Proceed) is suspected. If its component is gone, call [Ring.Forget].
func (r *Ring) SetMembers(members []guarded.Peer) {
	members = slices.Compact(slices.Sorted(slices.Values(members)))
	for _, j := range r.members {
		if j != r.Self() && !slices.Contains(members, j) {
			r.dismissals++
			r.dismissed = append(r.dismissed, dismissal{j, r.dismissals})
			r.send(j, dismissMessage, message{value: r.dismissals})
		}
	}
	r.members = members
	for _, j := range members {
		if j != r.Self() {
			r.Meet(j)
		}
	}
	if r.viewIsStale() {
		r.changeView()
	}
}

// Forget stops waiting for j. The caller promises that j,
// which SetMembers has dropped, does not hold the lock and will not ask for it.
func (r *Ring) Forget(j guarded.Peer) {
	r.dismissed = slices.DeleteFunc(r.dismissed, func(d dismissal) bool { return d.peer == j })
}

func (r *Ring) addMembership() {
	if r.suspects != nil {
		r.Async("change view", r.viewIsStale, r.changeView)
	}
	r.Sync("meet a restart", func(m guarded.Message) bool { return m.Hello != 0 }, r.meetRestart)
	r.Sync("be dismissed", is(dismissMessage), func(m guarded.Message) {
		r.unanswered = append(r.unanswered, dismissal{m.From, decode(m).value})
		r.quit()
	})
	r.Async("say gone", func() bool { return len(r.unanswered) > 0 && !r.holding }, r.sayGone)
	r.Sync("hear gone", is(goneMessage), func(m guarded.Message) {
		answered := dismissal{m.From, decode(m).value}
		r.dismissed = slices.DeleteFunc(r.dismissed, func(d dismissal) bool { return d == answered })
	})
}

func (r *Ring) leftOut(j guarded.Peer) bool {
	return r.suspects != nil && j != r.Self() && r.suspects(j)
}

// trusted yields the view as it should be.
func (r *Ring) trusted(yield func(guarded.Peer) bool) {
	if _, member := slices.BinarySearch(r.members, r.Self()); !member {
		return
	}
	for _, j := range r.members {
		if !r.leftOut(j) && !yield(j) {
			return
		}
	}
}

func (r *Ring) viewIsStale() bool {
	i := 0
	for j := range r.trusted {
		if i == len(r.view) || r.view[i] != j {
			return true
		}
		i++
	}
	return i != len(r.view)
}

func (r *Ring) changeView() {
	r.quit()
	r.view = slices.Collect(r.trusted)
	h := fnv.New64a()
	for _, j := range r.view {
		h.Write(binary.AppendUvarint(nil, uint64(j)))
	}
	r.digest = h.Sum64()
}

// meetRestart ends the epoch at a follower too: it may have sent the token to
// the old incarnation even after the leader met the new one.
func (r *Ring) meetRestart(m guarded.Message) {
	r.Forget(m.From)
	r.unanswered = slices.DeleteFunc(r.unanswered, func(d dismissal) bool { return d.peer == m.From })
	delete(r.invitations, m.From)
	if slices.Contains(r.view, m.From) {
		r.quit()
	}
}

func (r *Ring) sayGone() {
	for _, d := range r.unanswered {
		r.send(d.peer, goneMessage, message{value: d.serial})
	}
	r.unanswered = nil
}

// free holds when neither this node nor one that it dropped can hold the lock.
func (r *Ring) free() bool {
	return !r.holding && !slices.ContainsFunc(r.dismissed, func(d dismissal) bool { return !r.leftOut(d.peer) })
}
