package locks

import (
	"context"
	"time"
)

// Call is what one [Client.Hold] is asked for. It travels in the context, since the methods of Client are fixed.
type Call struct {
	Shared  bool          // take the lock as a reader
	Timeout time.Duration // if above zero, give up after this long
	// Lost says that the holder has stopped, since it may no longer have the lock. Hold still waits for done.
	Lost func()
}

type callKey struct{}

// CallOf returns the call that ctx belongs to.
func CallOf(ctx context.Context) Call {
	if call, ok := ctx.Value(callKey{}).(Call); ok {
		return call
	}
	return Call{Lost: func() {}}
}

// watchLease says lost once three quarters of the lease have passed since it was last renewed. The last
// quarter is the margin for a slow machine. It returns when done is closed, and reports false if ctx ends first.
func watchLease(ctx context.Context, done <-chan struct{}, lease time.Duration, renewed func() time.Time) bool {
	for {
		left := time.Until(renewed().Add(lease * 3 / 4))
		if left <= 0 {
			CallOf(ctx).Lost()
			return await(ctx, done)
		}
		select {
		case <-done:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(left):
		}
	}
}
