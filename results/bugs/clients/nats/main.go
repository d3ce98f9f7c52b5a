// A lock on a key of a NATS bucket: Create takes it, Update renews it and Delete gives it back.
// Its arguments name the servers.
package main

import (
	"context"
	"flag"
	"log"
	"strings"
	"time"

	"example.com/bugs/keep"
	"github.com/nats-io/nats.go"
)

const key = "demo"

var lease = flag.Duration("lease", 2*time.Second, "the bucket's time to live")

type client struct {
	bucket   nats.KeyValue
	revision uint64
	stop     func()
}

func (c *client) Acquire(_ context.Context, call *Call) (err error) {
	sent := time.Now()
	if c.revision, err = c.bucket.Create(key, []byte(call.Node)); err != nil {
		return err
	}
	if time.Since(sent) > *lease/2 {
		return nats.ErrTimeout // too little of the lease is left
	}
	log.Print("holds revision ", c.revision)
	call.Lost, c.stop = keep.Alive(*lease, sent.Add(*lease), func() (time.Time, error) {
		sent := time.Now()
		revision, err := c.bucket.Update(key, []byte(call.Node), c.revision)
		if err == nil {
			c.revision = revision
		}
		return sent.Add(*lease), err
	})
	return nil
}

func (c *client) Release(context.Context, *Call) error {
	c.stop()
	return c.bucket.Delete(key, nats.LastRevision(c.revision))
}

func main() {
	flag.Parse()
	var urls []string
	for _, name := range flag.Args() {
		urls = append(urls, "nats://"+Server(name))
	}
	conn, err := nats.Connect(strings.Join(urls, ","), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	streams, err := conn.JetStream(nats.MaxWait(*lease / 2))
	if err != nil {
		log.Fatal(err)
	}
	// This fails until the cluster has a leader.
	for {
		bucket, err := streams.CreateKeyValue(&nats.KeyValueConfig{Bucket: "locks", TTL: *lease, Replicas: len(urls)})
		if err == nil {
			Run(&client{bucket: bucket})
			return
		}
		log.Print("bucket: ", err)
		time.Sleep(100 * time.Millisecond)
	}
}
