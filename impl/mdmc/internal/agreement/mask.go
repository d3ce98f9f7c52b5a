package agreement

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Mask takes a lock from nonmasking to masking (6.3.4). The lock runs on,
// with a safety condition on its one unsafe action. That condition holds only
// within one view, so the group also stops excusing suspects from its views.
var Mask = Factory{
	Entry: names.Entry{Name: "mask", About: "adds a safety condition to a lock that proceeds: no more overlaps, but it waits for the suspected"},
	Meta:  func() Attacher { return mask },
	masks: true,
}

func mask(s *Site) (Protocol, error) {
	lock := s.scope
	unsafe := lock.protocol.Unsafe
	if unsafe == nil {
		return Protocol{}, fmt.Errorf("%s has no safety condition to add", lock.group.Spec.Component)
	}
	// The scope may have started without a suspect, which still serves an earlier view.
	unsafe.And(s.Name(), func() bool { return lock.agreed && lock.protocol.Safe() })
	return Protocol{
		Witness: func() bool { return lock.group.unmasked() == "" },
		Detail:  func() string { return fmt.Sprintf("on %q of group %s", unsafe.Label(), lock.group.Spec.Name) },
		Close:   func() { unsafe.RemoveCondition(s.Name()) },
	}, nil
}

func (g *group) masks() bool { return g.compiled != nil && g.compiled.factory.masks }

// checkMask notes what was granted before a mask came, which may yet overlap.
func (g *group) checkMask() {
	was := g.masked
	g.masked = slices.ContainsFunc(g.node.groups, func(meta *group) bool { return meta.masks() && meta.looksAfter(g) })
	if was || !g.masked || g.Spec.OnSuspect == Wait {
		return
	}
	for _, h := range g.holders {
		h.unmasked = true
	}
	for _, sc := range g.scopes {
		if sc.port.Held() && sc.holder == nil {
			sc.port.Release() // the gate asks again
		}
	}
}

// unmasked says why a masked lock could still overlap here, if it could.
func (g *group) unmasked() string {
	if slices.ContainsFunc(g.holders, func(h *holder) bool { return h.unmasked }) {
		return "a call or a session from before the mask has yet to end"
	}
	return g.pending()
}
