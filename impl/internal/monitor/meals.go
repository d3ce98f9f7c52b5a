package monitor

import (
	"encoding/binary"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// mealsMessage is followed by the start and the end of each meal, 8 bytes each.
const mealsMessage byte = 1

// keptMeals bounds the memory, and the message.
const keptMeals = 1024

type meal struct {
	from, to   time.Duration // to is Never while it lasts
	overlapped bool
}

func (m *Monitor) eating() bool {
	return len(m.meals) > 0 && m.meals[len(m.meals)-1].to == guarded.Never
}

func (m *Monitor) followMeal() {
	if m.eating() {
		m.meals[len(m.meals)-1].to = m.Now()
		return
	}
	m.meals = append(m.meals[max(0, len(m.meals)+1-keptMeals):], meal{from: m.Now(), to: guarded.Never})
}

func (m *Monitor) sendMeals(to guarded.Peer, since time.Duration) {
	body := []byte{mealsMessage}
	for _, mine := range m.meals {
		if mine.from >= since {
			body = binary.BigEndian.AppendUint64(body, uint64(m.config.Origin+mine.from))
			body = binary.BigEndian.AppendUint64(body, uint64(m.config.Origin+min(mine.to, m.Now())))
		}
	}
	if len(body) > 1 {
		m.Send(to, body)
	}
}

func (m *Monitor) compareMeals(msg guarded.Message) {
	seen, mine := 0, m.meals
	for theirs := msg.Body[1:]; len(theirs) >= 16; theirs = theirs[16:] {
		from, to := time.Duration(binary.BigEndian.Uint64(theirs)), time.Duration(binary.BigEndian.Uint64(theirs[8:]))
		from, to = from-m.config.Origin, to-m.config.Origin
		for len(mine) > 0 && mine[0].to <= from {
			mine = mine[1:]
		}
		for i := 0; i < len(mine) && mine[i].from < to; i++ {
			if !mine[i].overlapped {
				mine[i].overlapped = true
				seen++
			}
		}
	}
	if seen > 0 {
		m.figures.Overlaps += seen
		m.Record(history.Event{Kind: history.OverlapSeen, Peer: msg.From}.WithValue(int64(seen)))
		m.raiseUntil(m.Now() + Window)
	}
}
