// A client of the Semaphore in github.com/hashicorp/consul/api/v2.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"time"

	"github.com/hashicorp/consul/api/v2"
)

var (
	lease = flag.Duration("lease", 2*time.Second, "how long a silent session lasts, which is twice its TTL")
	limit = flag.Int("limit", 2, "how many may hold the semaphore")
)

type client struct {
	consul    *api.Client
	semaphore *api.Semaphore
}

func (c *client) Acquire(ctx context.Context, call *Call) (err error) {
	c.semaphore, err = c.consul.SemaphoreOpts(&api.SemaphoreOptions{Prefix: "demo", Limit: *limit, SessionTTL: (*lease / 2).String()})
	if err != nil {
		return err
	}
	if call.Lost, err = c.semaphore.Acquire(ctx.Done()); err == nil && call.Lost == nil {
		return errors.New("gave up")
	}
	return err
}

func (c *client) Release(context.Context, *Call) error { return c.semaphore.Release() }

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
