package proxy

import (
	"io"
	"net"
	"slices"
	"testing"
	"time"
)

// A benchmark takes its samples from the ways in turn, so that a change in the
// machine's load meets them all, and reports medians. Each proxy has a process of its own.
//
//	TOXIPROXY=path/to/server go test -run '^$' -bench . ./nemesis/proxy
func compare(b *testing.B, delay time.Duration, serve func(net.Conn), unit string, sample func(net.Conn) float64) {
	l := listen(b)
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() { defer c.Close(); serve(c) }()
		}
	}()
	upstream := l.Addr().String()
	ways := map[string]string{"chaos": startOurs(b, upstream, delay)}
	if delay == 0 {
		ways["direct"] = upstream
	}
	if addr, ok := startToxiproxy(b, upstream, delay); ok {
		ways["toxiproxy"] = addr
	}
	conns, samples := map[string]net.Conn{}, map[string][]float64{}
	for name, addr := range ways {
		conns[name] = dial(b, addr)
		_ = conns[name].SetDeadline(time.Time{})
		sample(conns[name])
	}
	for b.Loop() {
		for name, c := range conns {
			samples[name] = append(samples[name], sample(c))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name := range ways {
		b.ReportMetric(median(samples[name]), name+"-"+unit)
	}
	if theirs := samples["toxiproxy"]; theirs != nil {
		b.ReportMetric(median(samples["chaos"])/median(theirs), "chaos/toxiproxy")
	}
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func echo(c net.Conn) {
	buf := make([]byte, 64)
	for n, err := c.Read(buf); err == nil; n, err = c.Read(buf) {
		_, _ = c.Write(buf[:n])
	}
}

func roundTrip(c net.Conn) time.Duration {
	var message [64]byte
	sent := time.Now()
	must(c.Write(message[:]))
	must(io.ReadFull(c, message[:]))
	return time.Since(sent)
}

func microseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }

func BenchmarkRoundTrip(b *testing.B) {
	compare(b, 0, echo, "µs", func(c net.Conn) float64 {
		trips := make([]float64, 100)
		for i := range trips {
			trips[i] = microseconds(roundTrip(c))
		}
		return median(trips)
	})
}

func BenchmarkBulk(b *testing.B) { bulk(b, 0, 64) }

func BenchmarkDelayedBulk(b *testing.B) { bulk(b, 100*time.Millisecond, 512) }

func bulk(b *testing.B, delay time.Duration, blocks int) {
	const blockSize = 1 << 20
	sink := func(c net.Conn) {
		buf := make([]byte, blockSize)
		for i := 1; ; i++ {
			if _, err := io.ReadFull(c, buf); err != nil {
				return
			}
			if i%blocks == 0 {
				_, _ = c.Write(buf[:1])
			}
		}
	}
	block := make([]byte, blockSize)
	compare(b, delay, sink, "MB/s", func(c net.Conn) float64 {
		began := time.Now()
		for range blocks {
			must(c.Write(block))
		}
		must(io.ReadFull(c, block[:1]))
		return float64(blocks*blockSize) / microseconds(time.Since(began))
	})
}

// The error is all by which the way from the sender's write to the receiver's
// read differs from the delay, so it includes both hops.
func BenchmarkDelayError(b *testing.B) {
	const delay = 10 * time.Millisecond
	arrivals := make(chan time.Time)
	stamp := func(c net.Conn) {
		buf := make([]byte, 1)
		for _, err := c.Read(buf); err == nil; _, err = c.Read(buf) {
			arrivals <- time.Now()
		}
	}
	compare(b, delay, stamp, "µs", func(c net.Conn) float64 {
		sent := time.Now()
		say(c, "x")
		return microseconds(((<-arrivals).Sub(sent) - delay).Abs())
	})
}
