package mdmc

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
)

// The mask takes a lock from nonmasking to masking (6.3.4). The lock runs on,
// with a safety condition on its one unsafe action. That condition holds only
// within one view, so the group also stops excusing suspects from its views.
var maskFactory = Factory{
	Entry: names.Entry{Name: "mask", About: "adds a safety condition to a lock that proceeds: no more overlaps, but it waits for the suspected"},
	tend:  func() tender { return mask },
	masks: true,
}

func mask(s *Site, lock *scope) (Protocol, error) {
	unsafe := lock.protocol.unsafe
	if unsafe == nil {
		return Protocol{}, fmt.Errorf("%s has no safety condition to add", lock.group.Spec.Component)
	}
	// The scope may have started without a suspect, which still serves an earlier view.
	unsafe.And(s.Name(), func() bool { return lock.agreed && lock.protocol.safe() })
	return Protocol{
		Witness: func() bool { return lock.group.unmasked() == "" },
		Detail:  func() string { return fmt.Sprintf("on %q of group %s", unsafe.Label(), lock.group.Spec.Name) },
		Close:   func() { unsafe.RemoveCondition(s.Name()) },
	}, nil
}

func (g *group) masks() bool { return g.recipe != nil && g.recipe.factory.masks }

// checkMask notes what was granted before a mask came, which may yet overlap.
func (g *group) checkMask() {
	was := g.masked
	g.masked = slices.ContainsFunc(g.sidecar.groups, func(meta *group) bool { return meta.masks() && meta.tends(g) })
	if was || !g.masked || g.Spec.OnSuspect == Wait {
		return
	}
	for _, t := range g.turns {
		t.unmasked = true
	}
	for _, sc := range g.scopes {
		if sc.port.Held() && sc.turn == nil {
			sc.port.Release() // the gate asks again
		}
	}
}

// unmasked says why a masked lock could still overlap here, if it could.
func (g *group) unmasked() string {
	if slices.ContainsFunc(g.turns, func(t *turn) bool { return t.unmasked }) {
		return "a call or a session from before the mask has yet to end"
	}
	return g.pending()
}
