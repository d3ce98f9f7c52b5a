package mdmc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
)

// Leave lets the calls and sessions under way end, tells the peers to go on
// without this sidecar, and closes it. If ctx ends first, they see a crash.
func (s *Sidecar) Leave(ctx context.Context) error {
	defer s.Close()
	err := s.await(ctx, func() bool {
		s.closing = true
		return !slices.ContainsFunc(s.groups, func(g *group) bool { return g.locks() && len(g.recipe.release) > 0 && len(g.turns) > 0 })
	})
	for _, server := range s.servers[:len(s.proxies)] {
		err = cmp.Or(err, server.Shutdown(ctx))
	}
	if err := cmp.Or(err, s.await(ctx, s.depart)); err != nil {
		return fmt.Errorf("calls were still under way, so the peers will take this for a crash: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	if s.await(ctx, s.told) != nil {
		s.log.Warn("not every peer has heard that this sidecar left")
	}
	return nil
}

// depart saves the roster for the last time. Two that leave at once then cannot
// each take itself for the last, and come back alone.
func (s *Sidecar) depart() bool {
	if s.saving || s.busy() || len(s.held) > 0 || slices.ContainsFunc(s.groups, func(g *group) bool { return g.recipe != nil && g.haunted() }) {
		return false
	}
	s.left, s.stale = true, true
	s.gossip.Fail(s.store.save(encode(s.snapshot())))
	return true
}

// told reports whether every peer that is not suspected has this sidecar's card.
func (s *Sidecar) told() bool {
	return !s.saving && !slices.ContainsFunc(s.members, func(m *member) bool { return m.present() && !m.suspected && m.acked < s.version })
}

// await calls done between actions until it holds.
func (s *Sidecar) await(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		var ok bool
		if err := s.loop.Do(func() { ok = done() }); ok || err != nil {
			return err
		}
		if !clock.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// Close stops the sidecar at once. To its peers it is a crash.
func (s *Sidecar) Close() {
	s.closed.Do(func() {
		if s.loop != nil {
			s.loop.Close()
		}
		for _, server := range s.servers {
			_ = server.Close()
		}
		for _, undo := range slices.Backward(s.cleanup) {
			undo()
		}
	})
}
