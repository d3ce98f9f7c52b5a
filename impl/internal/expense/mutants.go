package expense

import "time"

// NoBound plants a back-off that takes no heed of the bound.
func NoBound(p *Poller) {
	p.Action(Regulate).Replace(func() { p.regulate(1000 * time.Hour) })
}
