package mdmc

import (
	"cmp"
	"net/http"
	"slices"
)

// chain is a proxy's interceptors. It never changes: a call keeps the one that it began with.
type chain struct {
	at        [points][]func(*Call)
	transport http.RoundTripper
}

func (p *proxy) rechain() {
	ch := &chain{transport: p.transport}
	for protocol := range p.protocols {
		if protocol.upstream != nil && p.Side != Consumer {
			ch.transport = cmp.Or(protocol.upstream(), ch.transport)
		}
	}
	for protocol := range p.protocols {
		ch.add(protocol, p.Side)
	}
	p.chain = ch
}

// protocols yields those that act on the proxy's target, in order of their groups' names.
func (p *proxy) protocols(yield func(Protocol) bool) {
	for _, g := range p.sidecar.groups {
		for _, sc := range g.scopes {
			if slices.Contains(sc.own, p.Target) && !yield(sc.protocol) {
				return
			}
		}
	}
}

func (ch *chain) add(protocol Protocol, side Side) {
	for point := range points {
		if intercept := protocol.Interceptors[point]; intercept != nil && side.has(point) {
			ch.at[point] = append(ch.at[point], intercept)
		}
	}
	if protocol.Transport != nil {
		ch.transport = protocol.Transport(ch.transport)
	}
}

func (ch *chain) roundTrip(c Call) (*http.Response, error) {
	answered := func() bool { return c.Response != nil || c.Err != nil }
	for point := range points {
		if point == TargetSend && !answered() {
			c.Response, c.Err = ch.transport.RoundTrip(c.Request) //nolint:bodyclose // it is returned
		}
		for _, intercept := range ch.at[point] {
			if point >= TargetSend || !answered() {
				intercept(&c)
			}
		}
	}
	if c.Err != nil && c.Response != nil {
		_ = c.Response.Body.Close()
		return nil, c.Err
	}
	return c.Response, c.Err
}
