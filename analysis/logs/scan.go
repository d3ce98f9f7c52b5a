package logs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// maxNodes is as many as a history can have if every two conflict.
const maxNodes = history.MaxThreads

// scanner finds the lines that match, and stores them.
type scanner struct {
	Options
	store    *store
	calendar calendar
	seed     maphash.Seed

	nodes   []*node
	byName  map[string]*node
	lines   int64
	matched [Ends + 1]int64
	samples []string // the first lines that matched nothing, for when a pattern never does
}

type node struct {
	name string
	id   uint16
	last time.Time     // of its latest line
	step time.Duration // the finest of its times
}

// found is a line that matched.
type found struct {
	Match
	number int // in its block, from 1
	stamp  stamp
	key    uint64
}

// block is some lines of a file, which one goroutine matches.
type block struct {
	done    chan struct{}
	lines   int
	found   []found
	samples []string
	err     error // at its last line
}

func (s *scanner) scanFile(ctx context.Context, index int, path, nodeName string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	unpacked, err := unpack(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	text, before := bufio.NewReader(unpacked), 0
	var queue []*block
	for ended := false; !ended || len(queue) > 0; {
		if !ended && len(queue) < min(2*runtime.GOMAXPROCS(0), 32) {
			lines, err := nextBlock(text)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			queue, ended = append(queue, &block{done: make(chan struct{})}), len(lines) == 0
			go s.match(queue[len(queue)-1], lines)
			continue
		}
		b := queue[0]
		<-b.done
		for i := range b.found {
			f := &b.found[i]
			if err := s.add(f, place{index, before + f.number}, nodeName, info.ModTime()); err != nil {
				return fmt.Errorf("%s:%d: %w\n    | %s", path, before+f.number, err, clip(f.Line))
			}
		}
		before, queue, s.lines = before+b.lines, queue[1:], s.lines+int64(b.lines)
		if b.err != nil {
			return fmt.Errorf("%s:%d: %w", path, before, b.err)
		}
		s.samples = append(s.samples, b.samples[:min(len(b.samples), mostSamples-len(s.samples))]...)
	}
	return nil
}

const mostSamples = 6

func clip(line []byte) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", longestQuoted, line), "?")
}

func (s *scanner) match(b *block, lines []byte) {
	defer close(b.done)
	stamps := stampReader{zone: s.Zone}
	for line := range bytes.Lines(lines) {
		b.lines++
		m := s.Patterns.Match(line)
		if m.Edge == Neither {
			if len(b.samples) < mostSamples && len(m.Line) > 0 {
				b.samples = append(b.samples, clip(m.Line))
			}
			continue
		}
		text, err := timeOf(m)
		f := found{Match: m, number: b.lines, key: maphash.Bytes(s.seed, m.group("key"))}
		if err == nil {
			f.stamp, err = stamps.read(text)
		}
		if err != nil {
			b.err = fmt.Errorf("%w%s\n    | %s", err, stamps.suggestGroup(m.Line), clip(m.Line))
			return
		}
		b.found = append(b.found, f)
	}
}

// timeOf takes the group `time`, or without one the usual field of a line in JSON, where the order of fields is not fixed.
func timeOf(m Match) (string, error) {
	if text := m.group("time"); text != nil {
		return string(text), nil
	}
	var fields struct {
		Time, Timestamp, TS json.RawMessage
		Logstash            json.RawMessage `json:"@timestamp"`
	}
	_ = json.Unmarshal(m.Line, &fields)
	if text := cmp.Or(string(fields.Time), string(fields.Timestamp), string(fields.TS), string(fields.Logstash)); text != "" {
		return text, nil
	}
	return "", errors.New(`the pattern needs a group for the line's time, as in (?P<time>...), unless the line is JSON with "time", "timestamp", "ts" or "@timestamp"`)
}

func (s *scanner) add(f *found, at place, name string, written time.Time) error {
	if s.Patterns.Begins.has("node") {
		name = strings.ToValidUTF8(string(f.group("node")), "?")
	}
	n := s.byName[name]
	switch {
	case name == "":
		return errors.New("the group `node` is empty")
	case n == nil && len(s.nodes) == maxNodes:
		return fmt.Errorf("the logs name more than the limit of %d nodes", maxNodes)
	case n == nil:
		n = &node{name: name, id: uint16(len(s.nodes)), step: time.Second}
		s.nodes, s.byName[name] = append(s.nodes, n), n
	}
	t, err := s.calendar.place(f.stamp, n.last, written)
	if err != nil {
		return err
	}
	n.last, n.step = t, min(n.step, f.stamp.step)
	s.matched[f.Edge]++
	return s.store.add(mark{t: t.UnixNano(), key: f.key, node: n.id, edge: f.Edge}, at, f.group("key"), f.Line)
}
