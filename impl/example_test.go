package impl_test

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/dining-chaos/chaos/impl"
)

// Two writers share a ledger. In real use each is a process of its own, with a
// fixed address.
func Example() {
	graph := impl.Graph{Addrs: map[string]string{}, Edges: [][2]string{{"east", "west"}}}
	listeners := map[string]net.Listener{}
	for _, name := range []string{"east", "west"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			panic(err)
		}
		listeners[name], graph.Addrs[name] = listener, listener.Addr().String()
	}

	ledger := make(chan string, 2)
	var writers sync.WaitGroup
	for name, listener := range listeners {
		diner, err := impl.Join(graph, impl.Config{Name: name, Listener: listener})
		if err != nil {
			panic(err)
		}
		defer diner.Close()
		writers.Go(func() {
			if err := diner.Acquire(context.Background()); err != nil {
				panic(err)
			}
			ledger <- name + " has the ledger"
			if err := diner.Release(); err != nil {
				panic(err)
			}
		})
	}
	writers.Wait()
	fmt.Println(<-ledger)
	fmt.Println(<-ledger)
	// Unordered output:
	// east has the ledger
	// west has the ledger
}
