package history

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dining-chaos/chaos/analysis/names"
)

// PromiseKind is a family of locks.
type PromiseKind string

// The kinds of lock. [Promises] describes each.
const (
	Mutex     PromiseKind = "mutex"
	Semaphore PromiseKind = "semaphore"
	RW        PromiseKind = "rw"
	Leader    PromiseKind = "leader"
)

// Promise says who may hold a lock together. The zero value is a mutex.
type Promise struct {
	Kind    PromiseKind
	Permits int // of a semaphore
}

// Promises lists what [ParsePromise] takes.
func Promises() []names.Entry {
	return []names.Entry{
		{Name: string(Mutex), About: "one holder at a time, and everyone who asks gets a turn"},
		{Name: string(Semaphore), Param: "K", About: "at most K holders at a time"},
		{Name: string(RW), About: "many readers, or one writer"},
		{Name: string(Leader), About: "one leader, who keeps the lock until it is lost; the others may wait for ever"},
	}
}

// ParsePromise reads a name such as "semaphore:3". An empty one is a mutex.
func ParsePromise(text string) (Promise, error) {
	if text == "" {
		return Promise{}, nil
	}
	entry, param, err := names.Pick("promise", text, Promises())
	switch kind := PromiseKind(entry.Name); {
	case err != nil || kind == Mutex:
		return Promise{}, err
	case kind != Semaphore:
		return Promise{Kind: kind}, nil
	}
	permits, err := strconv.Atoi(param)
	if err != nil || permits < 1 || permits >= MaxNodes {
		return Promise{}, errors.New("a semaphore needs its number of permits, 1 or more, as in semaphore:3")
	}
	return Promise{Semaphore, permits}, nil
}

func (p Promise) String() string {
	switch p.Kind {
	case "":
		return string(Mutex)
	case Semaphore:
		return fmt.Sprint(p.Kind, ":", p.Permits)
	}
	return string(p.Kind)
}

// Is reports whether the promise is of that kind.
func (p Promise) Is(kind PromiseKind) bool { return p.Kind == kind || p.Kind == "" && kind == Mutex }

// Holders is how many nodes may hold the lock together, readers aside.
func (p Promise) Holders() int { return max(p.Permits, 1) }
