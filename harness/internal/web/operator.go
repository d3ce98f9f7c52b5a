package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

// Spec is what an install such as "ring:proceed" asks of the sidecars.
func Spec(t *trial.Trial, install string) mdmc.Spec {
	component, mode, _ := strings.Cut(install, ":")
	return mdmc.Spec{
		Component: component, Name: "lock", Template: template, Acquire: []string{"POST /use"},
		OnSuspect: mdmc.Mode(strings.TrimSpace(mode)), Lower: t.Plan.Lower,
		Hold: max(t.Plan.Patience/4, 4*max(slowUse, t.Load.LongestMeal)), Deadline: 2 * t.Plan.Patience,
	}
}

// operate makes the plan's changes one after another, as an operator would.
func (r *run) operate() {
	changes := r.trial.Changes()
	slices.SortStableFunc(changes, func(a, b trial.Change) int { return cmp.Compare(a.At, b.At) })
	for _, c := range changes {
		if !r.sleep(c.At - r.Now()) {
			return
		}
		r.note(history.Event{Kind: history.Installing}, history.Note{Component: c.Name})
		for !r.order(c) {
			if !r.sleep(5 * time.Millisecond) {
				return
			}
		}
		r.note(history.Event{Kind: history.Install}, history.Note{Component: c.Name})
	}
}

// order reports whether the change is in force. Giving it again is harmless.
// It goes through the sidecar that will leave, so the group has to outlast that one.
func (r *run) order(c trial.Change) bool {
	through := r.leaver()
	if r.Now() >= through.until {
		through = r.steady()
	}
	client, err := mdmc.NewClient(through.sidecar.StateDir+"/manage.sock", mdmc.TLS{})
	if err != nil {
		r.post(func() { r.fail(fmt.Errorf("%s: %w", c.Name, err)) })
		return false
	}
	var status mdmc.GroupStatus
	if c.Swap {
		status, err = client.Swap(r.ctx, "", c.Name)
	} else {
		status, err = client.Install(r.ctx, Spec(r.trial, c.Name))
	}
	return err == nil && status.InForce
}

func (r *run) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.ctx.Done():
		return false
	}
}
