// A client of the Lock in github.com/hashicorp/consul/api.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"time"

	"github.com/hashicorp/consul/api"
)

var lease = flag.Duration("lease", 2*time.Second, "how long a silent session lasts, which is twice its TTL")

type client struct {
	consul *api.Client
	lock   *api.Lock
}

func (c *client) Acquire(ctx context.Context, call *Call) (err error) {
	// The default delay of 15 s after a session has expired would only make each fault have to be that much longer.
	c.lock, err = c.consul.LockOpts(&api.LockOptions{Key: "demo", SessionTTL: (*lease / 2).String(), LockDelay: time.Millisecond})
	if err != nil {
		return err
	}
	if call.Lost, err = c.lock.Lock(ctx.Done()); err == nil && call.Lost == nil {
		return errors.New("gave up")
	}
	return err
}

func (c *client) Release(context.Context, *Call) error { return c.lock.Unlock() }

func main() {
	flag.Parse()
	config := api.DefaultConfig()
	config.Address = Server("consul")
	consul, err := api.NewClient(config)
	if err != nil {
		log.Fatal(err)
	}
	// The agent takes no session until it has registered itself.
	for {
		if checks, _, err := consul.Health().State(api.HealthPassing, nil); err == nil && len(checks) > 0 {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	Run(&client{consul: consul})
}
