package expense

import "time"

// NoBound plants a back-off that ignores the bound.
func NoBound(p *Poller) {
	p.Action(regulate).Replace(func() { p.regulate(1000 * time.Hour) })
}
