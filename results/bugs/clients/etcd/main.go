// A client of the Mutex and the Election in etcd's package concurrency. Its arguments name the servers.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"time"
)

var (
	lease       = flag.Duration("lease", 2*time.Second, "the session's time to live, in whole seconds")
	elect       = flag.Bool("elect", false, "campaign in an Election, in place of locking a Mutex")
	retryUnlock = flag.Bool("retry-unlock", false, "keep the session when an Unlock fails, and try that again in the background")
)

type client struct {
	etcd    *etcdClient
	session *session
	release func(context.Context) error
}

// open makes a session, unless the last one is still alive.
func (c *client) open() (err error) {
	if c.session != nil {
		select {
		case <-c.session.Done():
		default:
			return nil
		}
	}
	c.session, err = newSession(c.etcd, withTTL(int(lease.Seconds())))
	return err
}

func (c *client) Acquire(ctx context.Context, call *Call) error {
	err := c.open()
	if err != nil {
		return err
	}
	if *elect {
		election := newElection(c.session, "/demo")
		c.release, err = election.Resign, election.Campaign(ctx, call.Node)
	} else {
		mutex := newMutex(c.session, "/demo")
		c.release, err = mutex.Unlock, mutex.Lock(ctx)
	}
	if err != nil {
		// Its key may be in the queue, and would stay there as long as the session.
		return errors.Join(err, c.session.Close())
	}
	call.Lost = c.session.Done()
	return nil
}

func (c *client) Release(context.Context, *Call) error {
	release := c.release
	err := try(release)
	switch {
	case err == nil:
		return nil
	case !*retryUnlock:
		return errors.Join(err, c.session.Close())
	}
	go func() {
		for err := err; err != nil; err = try(release) {
			log.Print("unlock is tried again after: ", err)
			time.Sleep(*lease / 4)
		}
	}()
	return nil
}

func try(release func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), *lease/4)
	defer cancel()
	return release(ctx)
}

func main() {
	flag.Parse()
	var endpoints []string
	for _, name := range flag.Args() {
		endpoints = append(endpoints, Server(name))
	}
	etcd, err := newClient(config{Endpoints: endpoints, DialTimeout: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	c := &client{etcd: etcd}
	// This waits until the cluster has a leader.
	if err := c.open(); err != nil {
		log.Print("session: ", err)
	}
	Run(c)
}
