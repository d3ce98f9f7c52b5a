// A client of the lock in github.com/go-zookeeper/zk.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

var lease = flag.Duration("lease", 2*time.Second, "the session's timeout")

type client struct {
	conn *zk.Conn
	lock *zk.Lock

	mu   sync.Mutex
	lose context.CancelFunc
}

// onEvent stops a holder that has no connection, since it would not hear that its session has expired.
func (c *client) onEvent(e zk.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.State == zk.StateDisconnected && c.lose != nil {
		c.lose()
	}
}

func (c *client) Acquire(_ context.Context, call *Call) error {
	c.lock = zk.NewLock(c.conn, "/demo", zk.WorldACL(zk.PermAll))
	if err := c.lock.Lock(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	held, lose := context.WithCancel(context.Background())
	call.Lost, c.lose = held.Done(), lose
	if c.conn.State() != zk.StateHasSession {
		lose()
	}
	return nil
}

// Release tries until the node is gone, since it would otherwise last as long as the session.
func (c *client) Release(context.Context, *Call) error {
	for {
		err := c.lock.Unlock()
		if err == nil || errors.Is(err, zk.ErrNoNode) {
			return nil
		}
		log.Print("unlock: ", err)
		time.Sleep(100 * time.Millisecond)
	}
}

func main() {
	flag.Parse()
	c := &client{}
	conn, events, err := zk.Connect([]string{Server("zookeeper")}, *lease, zk.WithEventCallback(c.onEvent))
	if err != nil {
		log.Fatal(err)
	}
	for e := range events {
		if e.State == zk.StateHasSession {
			break
		}
	}
	c.conn = conn
	Run(c)
}
