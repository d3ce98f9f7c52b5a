// Package keep renews a lock, for libraries that leave that to their caller.
package keep

import (
	"context"
	"log"
	"time"
)

// Alive calls renew every quarter of a lease, until stop. The lock is valid until the given time, and renew
// returns the next such time. Lost is closed when renew fails, or a quarter of a lease before the lock expires.
// Stop waits for a renewal that is on its way, so that a release cannot cross it.
func Alive(lease time.Duration, until time.Time, renew func() (time.Time, error)) (lost <-chan struct{}, stop func()) {
	held, lose := context.WithCancel(context.Background())
	// A timer of its own, since renew may hang.
	timer := time.AfterFunc(time.Until(until)-lease/4, lose)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer timer.Stop()
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(lease / 4):
			}
			until, err := renew()
			if err != nil {
				log.Print("renew: ", err)
				lose()
				return
			}
			timer.Reset(time.Until(until) - lease/4)
		}
	}()
	return held.Done(), func() { lose(); <-ended }
}
