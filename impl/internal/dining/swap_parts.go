package dining

import "github.com/dining-chaos/chaos/impl/lower"

// SetLower replaces the strategy from the next exit on. Heights stay as they
// are: any mix of strategies is wait-free, so neighbours need not agree on when.
func (d *Diner) SetLower(strategy lower.Strategy) { d.strategy = strategy }

// HoldsEveryFork is the safety condition of Action 5: meals begun under it never overlap.
func (d *Diner) HoldsEveryFork() bool { return !d.some((*edge).lacksFork) }
