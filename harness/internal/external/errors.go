package external

import (
	"fmt"
	"log"
	"slices"
	"time"
)

// errorCode is the "code" of an error, as Maelstrom defines them.
type errorCode int64

const (
	timeout                errorCode = 0
	nodeNotFound           errorCode = 1
	notSupported           errorCode = 10
	temporarilyUnavailable errorCode = 11
	malformedRequest       errorCode = 12
	abort                  errorCode = 14
	keyDoesNotExist        errorCode = 20
	keyAlreadyExists       errorCode = 21
	preconditionFailed     errorCode = 22
	txnConflict            errorCode = 30
)

// definite reports whether the request is known to have had no effect.
func (c errorCode) definite() bool {
	return slices.Contains([]errorCode{
		nodeNotFound, notSupported, temporarilyUnavailable, malformedRequest, abort,
		keyDoesNotExist, keyAlreadyExists, preconditionFailed, txnConflict,
	}, c)
}

// code takes an error with no code, or with one that is no integer, as indefinite. So does Maelstrom.
func (r reply) code() errorCode {
	if code, ok := integer(r.Code); ok {
		return errorCode(code)
	}
	return timeout
}

// A lock that polls may refuse a thousand times a second.
const maxErrorsLogged = 20

// releaseAgainAfter keeps a program that refuses at once from spinning.
const releaseAgainAfter = 5 * time.Millisecond

func (l *lock) logError(asked string, body []byte) {
	if l.errors++; l.errors <= maxErrorsLogged {
		log.Printf("chaos: the program answered %s with an error: %s", asked, excerpt(body))
	}
}

func (c *call) acquireFailed(code errorCode, body []byte) error {
	switch {
	case code == notSupported:
		return fmt.Errorf("does not support acquire: %s", excerpt(body))
	case code.definite() && c.cancelled == c.open.ID:
		c.port.Fail()
		return nil
	case code == temporarilyUnavailable: // a lock that is polled refuses all the time, so only its first refusal is logged
		c.port.Fail()
		if !c.refused {
			log.Printf("chaos: the program refused an acquire, and is asked again: %s", excerpt(body))
		}
		c.refused = true
		return nil
	case code.definite():
		c.port.Fail()
	default:
		// The node may hold the lock. The client waits on, and hears of the failure once a release has been answered.
		if c.errors == 0 {
			log.Printf(`chaos: an acquire whose error has no definite code may have taken the lock, so a release follows. To refuse, send "code":11, or take the latest starter from chaos new`)
		}
		c.hasHeld = true
		c.giveUpOuterHold()
		c.release()
	}
	c.logError("acquire", body)
	return nil
}

// giveUpOuterHold comes before the release of an inner hold that may never have been granted, since that may free the lock.
func (c *call) giveUpOuterHold() {
	for _, outer := range c.calls {
		if c.port.Request.Nested && outer.port.Held() && outer.port.Request.Thread == c.port.Request.Thread {
			outer.maybeReleased = true
			outer.port.Lose()
		}
	}
}

// releaseFailed leaves the client's release open while it tries again, so that one which never succeeds fails health.
func (c *call) releaseFailed(code errorCode, body []byte) error {
	switch {
	case c.cancelled == c.open.ID:
		c.maybeReleased = true
		return nil
	case c.port.Asked(), c.maybeReleased && (code == keyDoesNotExist || code == preconditionFailed):
		c.released() // there may have been nothing to release
	case code == temporarilyUnavailable, !code.definite():
		c.maybeReleased = c.maybeReleased || !code.definite()
		c.releaseAgain.After(releaseAgainAfter)
	default:
		return fmt.Errorf("answered release with an error: %s", excerpt(body))
	}
	c.logError("release", body)
	return nil
}
