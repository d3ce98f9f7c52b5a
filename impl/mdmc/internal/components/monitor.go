package components

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/detector"
	"github.com/dining-chaos/chaos/impl/internal/monitor"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/agreement"
)

// Monitor is a meta-detector for a lock, with an optional corrector.
var Monitor = agreement.Factory{
	Entry: names.Entry{Name: "monitor", Param: "DETECTOR", About: "counts a lock's wrong suspicions and overlaps; on too many it swaps to DETECTOR, if given"},
	Check: func(_ agreement.Spec, param string) error {
		_, err := detector.Parse(cmp.Or(param, detector.Default), detector.DefaultHeartbeat)
		return err
	},
	Meta: func() agreement.Attacher { return accuracy{}.attach },
}

// accuracy keeps a record for each lock and its targets. A monitor lasts only
// as long as its scope, and its own corrector ends that.
type accuracy map[string]*record

type record struct {
	mistakes, overlaps int // in earlier scopes
	corrected          bool
}

func (all accuracy) attach(s *agreement.Site) (agreement.Protocol, error) {
	lock := s.Lock()
	if lock.Keyed {
		return agreement.Idle("the lock has keys"), nil
	}
	key := lock.Name + " " + strings.Join(s.Targets, " ")
	past := cmp.Or(all[key], &record{})
	all[key] = past
	m := monitor.New(s.Component, s.Port, monitor.Config{
		Suspects: s.Suspects, Origin: s.Origin(),
		Peers:     slices.DeleteFunc(slices.Clone(s.Members), func(j guarded.Peer) bool { return j == s.Self() }),
		Conflicts: func(j guarded.Peer) bool { return slices.Contains(s.Neighbours, j) },
	})
	if s.Param != "" {
		// Once among all members, so that it never undoes an operator's later swap.
		past.corrected = past.corrected || lock.Detector == s.Param
		s.Async("correct", func() bool { return m.Inaccurate() && !past.corrected && s.Current() }, func() {
			past.corrected = true
			s.Swap("detector=" + s.Param)
		})
	}
	return agreement.Protocol{
		Witness: m.Inaccurate,
		Detail:  func() string { return past.describe(m.Figures()) },
		Close: func() {
			past.mistakes += m.Figures().Mistakes
			past.overlaps += m.Figures().Overlaps
		},
	}, nil
}

func (past *record) describe(now monitor.Figures) string {
	text := fmt.Sprintf("mistakes %d (%d in the last %v), overlaps seen %d",
		past.mistakes+now.Mistakes, now.RecentMistakes, monitor.Window, past.overlaps+now.Overlaps)
	if past.corrected {
		text += "; its corrector is done"
	}
	return text
}
