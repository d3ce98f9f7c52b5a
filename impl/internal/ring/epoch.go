package ring

import (
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the actions that begin an epoch.
const (
	invite = "invite"
	accept = "accept"
)

// epoch names one ring. Epochs have no order, which a restart would forget.
type epoch struct {
	leader      guarded.Peer
	incarnation guarded.Incarnation
	number      uint64 // from 1
}

type formation struct {
	epoch       epoch
	successor   guarded.Peer
	invitations map[guarded.Peer]message // each peer's latest, until it is accepted
	awaited     []guarded.Peer           // at the leader: those yet to accept
	led         uint64                   // epochs begun by this incarnation
}

func (r *Ring) inEpoch() bool { return r.epoch.number != 0 }
func (r *Ring) leads() bool   { return len(r.view) > 0 && r.view[0] == r.Self() }

func (r *Ring) addFormation() {
	r.Async(invite, func() bool { return !r.inEpoch() && r.leads() && r.free() }, r.invite)
	r.Sync("be invited", is(inviteMessage), func(m guarded.Message) { r.invitations[m.From] = decode(m) })
	r.Async(accept, func() bool { return r.invited() && r.free() }, r.accept)
	r.Sync("hear accept", r.current(acceptMessage), func(m guarded.Message) {
		r.awaited = slices.DeleteFunc(r.awaited, func(j guarded.Peer) bool { return j == m.From })
	})
	r.Sync("hear quit", r.current(quitMessage), func(guarded.Message) { r.quit() })
}

func (r *Ring) invite() {
	r.led++
	r.enter(epoch{r.Self(), r.Incarnation(), r.led})
	r.awaited = slices.Clone(r.view[1:])
	for _, j := range r.awaited {
		r.send(j, inviteMessage, message{r.epoch, r.digest})
	}
}

// invited holds when this node's leader has invited it to the view that it has itself.
func (r *Ring) invited() bool {
	if len(r.invitations) == 0 || len(r.view) == 0 {
		return false
	}
	m, ok := r.invitations[r.view[0]]
	return ok && m.value == r.digest
}

func (r *Ring) accept() {
	leader := r.view[0]
	r.enter(r.invitations[leader].epoch)
	delete(r.invitations, leader)
	r.send(leader, acceptMessage, message{epoch: r.epoch})
}

func (r *Ring) enter(e epoch) {
	r.epoch, r.token = e, token{busy: true}
	r.successor = r.view[(slices.Index(r.view, r.Self())+1)%len(r.view)]
}

// quit leaves the epoch. Its token dies here, now or when it next comes by.
func (r *Ring) quit() {
	if r.inEpoch() && !r.leads() {
		r.send(r.epoch.leader, quitMessage, message{epoch: r.epoch})
	}
	r.epoch, r.token, r.awaited = epoch{}, token{}, nil
}
