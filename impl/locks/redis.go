package locks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-redsync/redsync/v4"
	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/dining-chaos/chaos/impl/guarded"
)

type redlock struct {
	Config
	clients []*redis.Client
	mutexes []*redsync.Mutex
}

// Redis locks with redsync: SET NX PX on one server, and Redlock on several.
func Redis(config Config) (Client, error) {
	logging.Disable()
	r := &redlock{Config: config}
	// Redlock waits out a silent server on each request, so this is short beside the lease.
	timeout := max(config.Lease/20, 100*time.Millisecond) + 8*config.Latency
	var servers []pools.Pool
	for _, addr := range config.Servers {
		client := redis.NewClient(&redis.Options{
			Addr: addr, Protocol: 2, DisableIdentity: true,
			MaxRetries:    -1, // a SET NX that is sent again finds its own key, and gives up
			DialerRetries: 1, DialerRetryTimeout: time.Millisecond,
			ContextTimeoutEnabled: true, ReadTimeout: timeout, WriteTimeout: timeout,
		})
		r.clients, servers = append(r.clients, client), append(servers, goredis.NewPool(client))
	}
	for _, lock := range config.Locks {
		r.mutexes = append(r.mutexes, redsync.New(servers...).NewMutex(fmt.Sprint("chaos:", lock),
			redsync.WithExpiry(config.Lease), redsync.WithTimeoutFactor(float64(timeout)/float64(config.Lease))))
	}
	return r, nil
}

func (r *redlock) Ping(ctx context.Context) error {
	for _, client := range r.clients {
		if err := client.Ping(ctx).Err(); err != nil {
			return err
		}
	}
	return nil
}

func (r *redlock) Hold(ctx context.Context, granted func(guarded.Grant), done <-chan struct{}) error {
	held, err := r.lock(ctx)
	if err == nil {
		granted(guarded.Grant{})
		err = r.keep(ctx, held, done)
	}
	for _, m := range held {
		if ok, unlockErr := m.UnlockContext(ctx); !ok {
			err = errors.Join(err, fmt.Errorf("unlock: %w", unlockErr))
		}
	}
	return err
}

// lock polls with TryLock, which draws a new token each time. Lock would keep
// one, and the late clean-up of a try that failed could delete a later try's key.
func (r *redlock) lock(ctx context.Context) (held []*redsync.Mutex, err error) {
	for len(held) < len(r.mutexes) && err == nil && ctx.Err() == nil {
		if next := r.mutexes[len(held)]; next.TryLockContext(ctx) == nil {
			held = append(held, next)
		} else {
			rest(r.Latency)
		}
		err = r.renew(ctx, held)
	}
	for _, m := range held {
		if err == nil && time.Until(m.Until()) < r.Lease/2 {
			err = errors.New("renew: it took half the lease")
		}
	}
	return held, errors.Join(err, ctx.Err())
}

// keep goes on renewing after a failure, which may have been only a timeout.
func (r *redlock) keep(ctx context.Context, held []*redsync.Mutex, done <-chan struct{}) (err error) {
	for {
		select {
		case <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(r.Lease / 20):
			err = r.renew(ctx, held)
		}
	}
}

// renew extends each lock that has used a quarter of its lease.
func (r *redlock) renew(ctx context.Context, held []*redsync.Mutex) (err error) {
	for _, m := range held {
		if time.Until(m.Until()) > r.Lease*3/4 {
			continue
		}
		if ok, extendErr := m.ExtendContext(ctx); !ok {
			err = fmt.Errorf("renew: %w", extendErr)
		}
	}
	return err
}
