package mdmc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// proxy serves one [Proxy].
type proxy struct {
	Proxy
	sidecar   *Sidecar
	listener  net.Listener
	transport *http.Transport
	reverse   httputil.ReverseProxy

	chain           *chain
	calls           []*call // in flight
	recent, orphans memory  // calls that ended; those of them that may still run upstream
	polling
}

func newProxy(s *Sidecar, config Proxy, listener net.Listener) *proxy {
	upstream, _ := url.Parse(config.Upstream) // Resolve has checked it
	p := &proxy{Proxy: config, sidecar: s, listener: listener}
	p.transport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second, ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: 90 * time.Second,
		DisableCompression: true,
	}
	p.chain = &chain{transport: p.transport}
	p.reverse = httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = upstream.Scheme, upstream.Host, r.In.URL.RawQuery
			for _, key := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values := r.In.Header[key]; values != nil { // ReverseProxy has taken them off
					r.Out.Header[key] = values
				}
			}
		},
		FlushInterval: 5 * time.Millisecond, // a body of unknown length is flushed at once
		BufferPool:    buffers{},
		ErrorLog:      slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "chaos guard: no answer from "+config.Target+": "+err.Error(), http.StatusBadGateway)
		},
	}
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if group, asks := strings.CutPrefix(r.URL.Path, askPrefix); asks && p.tellLeader(w, group) {
		return
	}
	s := p.sidecar
	x := &exchange{began: time.Now(), control: *http.NewResponseController(w)}
	x.call = call{proxy: p, trace: trace{address: addressOf(r), client: r.Header.Get(ClientHeader)}}
	// Then a client that goes is noticed while it is held, and cannot cut an upload short.
	if s.locking.Load() && buffer(r) != nil {
		http.Error(w, "chaos guard: the request's body was cut short", http.StatusBadRequest)
		return
	}
	if refusal := x.enter(r.Context()); refusal != "" {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "chaos guard: "+refusal, http.StatusServiceUnavailable)
		return
	}
	defer x.leave(r.Context())
	if r.Context().Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	defer context.AfterFunc(r.Context(), func() { x.outlast(ctx, cancel) })()
	if r.ContentLength < 0 {
		_ = x.control.EnableFullDuplex()
		defer r.Body.Close()
	}
	w.Header()["Content-Type"] = nil // or net/http would guess one
	reverse := p.reverse
	reverse.Transport = x
	reverse.ServeHTTP(w, r.WithContext(ctx))
}

// exchange is a call as its own goroutine sees it.
type exchange struct {
	call
	began    time.Time
	control  http.ResponseController
	stall    time.Duration // how long its client may stand still; 0 for ever
	answered int
	tried    bool
	complete bool
	cut      atomic.Bool // its upload was
	body     io.ReadCloser
}

// enter returns once the call is let through, or with why it is not.
func (x *exchange) enter(ctx context.Context) (refusal string) {
	s := x.proxy.sidecar
	var wake chan struct{}
	read := func() { wake, refusal, x.stall = x.wake, x.refusal, x.patience() }
	err := s.loop.Do(func() {
		s.admit(&x.call)
		read()
	})
	if err == nil && wake != nil {
		deadline := time.NewTimer(x.deadline)
		defer deadline.Stop()
		select {
		case <-wake:
		case <-deadline.C:
		case <-ctx.Done():
		case <-s.loop.Done():
		}
		err = s.loop.Do(func() {
			s.giveUp(&x.call)
			read()
		})
	}
	if err != nil {
		return "this sidecar has stopped"
	}
	return refusal
}

func (x *exchange) leave(client context.Context) {
	s := x.proxy.sidecar
	_ = s.loop.Do(func() {
		x.sent, x.status = x.tried, x.answered
		x.unfinished = x.tried && !x.complete && (client.Err() != nil || x.cut.Load())
		s.finish(&x.call)
	})
}

// outlast passes on a client's hang-up: at once, unless a lock covers the call.
// Cancelling does not stop the work upstream, and only the reply shows its end.
func (x *exchange) outlast(upstream context.Context, cancel func()) {
	defer cancel()
	s := x.proxy.sidecar
	var hold time.Duration
	_ = s.loop.Do(func() { x.hungUp, hold = s.now(), x.patience() })
	select {
	case <-upstream.Done():
	case <-time.After(hold):
	}
}

// RoundTrip takes the call through the interceptors and to the upstream.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil && r.GetBody == nil {
		r.Body = upload{r.Body, x}
	}
	x.tried = true
	res, err := x.chain.roundTrip(Call{Target: x.proxy.Target, Began: x.began, Request: r})
	if err != nil {
		return nil, err
	}
	x.answered = res.StatusCode
	if x.complete = res.Body == http.NoBody || res.StatusCode == http.StatusSwitchingProtocols; !x.complete {
		x.body, res.Body = res.Body, x
	}
	return res, nil
}

// Read passes on the reply's body.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	x.complete = errors.Is(err, io.EOF)
	if x.stall > 0 {
		_ = x.control.SetWriteDeadline(time.Now().Add(x.stall))
	}
	return n, err
}

// Close reads on to the end of the reply, unless outlast cancels it first.
func (x *exchange) Close() error {
	if !x.complete {
		_, err := io.Copy(io.Discard, x.body)
		x.complete = err == nil
	}
	return x.body.Close()
}

// upload is a request's body that streams through.
type upload struct {
	io.ReadCloser
	x *exchange
}

func (u upload) Read(p []byte) (int, error) {
	if u.x.stall > 0 {
		_ = u.x.control.SetReadDeadline(time.Now().Add(u.x.stall))
		defer func() { _ = u.x.control.SetReadDeadline(time.Time{}) }()
	}
	n, err := u.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.x.cut.Store(true)
	}
	return n, err
}

const mostBuffered = 1 << 20

// buffer reads a short body of known length into memory, so that it can be sent again.
func buffer(r *http.Request) error {
	if r.GetBody != nil || r.ContentLength <= 0 || r.ContentLength > mostBuffered {
		return nil
	}
	data, err := io.ReadAll(r.Body)
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	r.Body, _ = r.GetBody()
	return err
}

type buffers struct{}

const bufferSize = 32 << 10

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (buffers) Get() []byte  { return bufferPool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*[bufferSize]byte)(b)) }
