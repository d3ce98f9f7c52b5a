package history

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// PromiseKind is a family of locks.
type PromiseKind string

// The kinds of lock.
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

// ParsePromise reads a name such as "semaphore:3". An empty one is a mutex.
func ParsePromise(text string) (Promise, error) {
	name, param, hasParam := strings.Cut(text, ":")
	switch kind := PromiseKind(fold(name)); {
	case text == "" || kind == Mutex && !hasParam:
		return Promise{}, nil
	case (kind == RW || kind == Leader) && !hasParam:
		return Promise{Kind: kind}, nil
	case kind != Semaphore:
		return Promise{}, fmt.Errorf("it must be mutex, semaphore:K, rw or leader, not %.40q", text)
	}
	permits, err := strconv.Atoi(fold(param))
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
