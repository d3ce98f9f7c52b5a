package mdmc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/proxy"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/store"
)

const (
	pollTimeout = 5 * time.Second
	maxState    = 1 << 20
)

// polling is how a proxy learns its target's state.
type polling struct {
	pacers int // components that poll in place of the steady timer
}

func (p *frontend) addPolling(c *guarded.Component) {
	next := c.Timer()
	next.After(0)
	c.Async("poll", func() bool { return next.Due() && p.pacers == 0 && p.config.State != "" }, func() {
		next.Stop()
		p.poll(func(bool) { next.After(p.config.Poll) })
	})
}

// poll calls done between actions, with whether the state has changed.
func (p *frontend) poll(done func(changed bool)) {
	address, upstream := p.config.State, p.upstream
	p.Loop.Go(func(ctx context.Context) {
		state, err := fetchState(ctx, upstream, address)
		_ = p.Loop.Do(func() { done(address == p.config.State && address != "" && p.Gate.SetState(state, err)) })
	})
}

func fetchState(ctx context.Context, upstream *proxy.Upstream, address string) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	res, err := upstream.RoundTrip(req) // which follows no redirect
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its state URL answered %s", res.Status)
	}
	var state map[string]any
	if err := json.NewDecoder(store.WithoutBOM(io.LimitReader(res.Body, maxState))).Decode(&state); err != nil || state == nil {
		return nil, fmt.Errorf("its state is not a JSON object of at most %d MB", maxState>>20)
	}
	return state, nil
}
