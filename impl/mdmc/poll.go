package mdmc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	pollTimeout = 5 * time.Second
	maxState    = 1 << 20
)

// polling is a proxy's knowledge of its target's state.
type polling struct {
	state     map[string]any // nil until a poll succeeds; a failed poll keeps the last
	pollError string
	pacers    int // components that poll in place of the steady timer
}

func (p *proxy) addPolling(c *guarded.Component) {
	next := c.Timer()
	next.After(0)
	c.Async("poll", func() bool { return next.Due() && p.pacers == 0 }, func() {
		next.Stop()
		p.poll(func(bool) { next.After(p.Poll) })
	})
}

// poll calls done between actions, with whether the state has changed.
func (p *proxy) poll(done func(changed bool)) {
	s := p.sidecar
	s.loop.Go(func(ctx context.Context) {
		state, err := p.fetchState(ctx)
		_ = s.loop.Do(func() {
			changed, failure := err == nil && !reflect.DeepEqual(state, p.state), ""
			if err != nil {
				failure = err.Error()
			} else {
				p.state = state
			}
			if failure != "" && p.pollError == "" {
				s.log.Warn("no state", "target", p.Target, "error", err)
			}
			s.stale, p.pollError = s.stale || changed || failure != p.pollError, failure
			done(changed)
		})
	})
}

func (p *proxy) fetchState(ctx context.Context) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.State, nil)
	if err != nil {
		return nil, err
	}
	res, err := p.transport.RoundTrip(req) // which follows no redirect
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its state URL answered %s", res.Status)
	}
	var state map[string]any
	if err := json.NewDecoder(withoutBOM(io.LimitReader(res.Body, maxState))).Decode(&state); err != nil || state == nil {
		return nil, fmt.Errorf("its state is not a JSON object of at most %d MB", maxState>>20)
	}
	return state, nil
}
