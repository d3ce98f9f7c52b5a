// Fill in Acquire and Release. The comments show github.com/bsm/redislock. chaos.go says what else a lock can do.
package main

import "context"

type myLock struct {
	// client *redislock.Client
	// held   *redislock.Lock
}

func (l *myLock) Acquire(ctx context.Context, call *Call) (err error) {
	// l.held, err = l.client.Obtain(ctx, "demo", 2*time.Second, nil)
	// return err
	panic("fill in Acquire in lock.go")
}

func (l *myLock) Release(ctx context.Context, call *Call) error {
	// return l.held.Release(ctx)
	panic("fill in Release in lock.go")
}

func main() {
	lock := &myLock{}
	// lock.client = redislock.New(redis.NewClient(&redis.Options{Addr: Server("redis")}))
	Run(lock)
}
