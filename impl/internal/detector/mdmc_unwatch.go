package detector

import (
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// Unwatch forgets a neighbour: it gets no more beats, and is not suspected.
func (d *Detector) Unwatch(j guarded.Peer) {
	if i, known := d.place(j); known {
		d.watched = slices.Delete(d.watched, i, i+1)
	}
}
