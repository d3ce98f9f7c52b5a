package dining

// addWithdraw lets a client give up. To the neighbours it looks like an empty
// meal: deferred forks go out, and a fork that comes late is kept until asked for.
func (d *Diner) addWithdraw() {
	d.Async("withdraw", d.port.Withdrawing, func() {
		d.think()
		d.sendDeferredForks()
	})
}
