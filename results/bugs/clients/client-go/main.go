// A client of k8s.io/client-go/tools/leaderelection, set up as in that module's example.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var (
	lease           = flag.Duration("lease", 3*time.Second, "LeaseDuration, in whole seconds")
	releaseOnCancel = flag.Bool("release-on-cancel", true, "ReleaseOnCancel")
)

type client struct {
	leases *coordination.CoordinationV1Client
	cancel context.CancelFunc
	ended  chan struct{}
}

func (c *client) Acquire(_ context.Context, call *Call) error {
	leading := make(chan (<-chan struct{}), 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Name: "demo", Namespace: metav1.NamespaceDefault},
			Client:     c.leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: call.Node},
		},
		ReleaseOnCancel: *releaseOnCancel,
		// The documented defaults are 15 s, 10 s and 2 s. These keep their ratios.
		LeaseDuration: *lease,
		RenewDeadline: *lease * 10 / 15,
		RetryPeriod:   *lease * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) { leading <- ctx.Done() },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel, c.ended = cancel, make(chan struct{})
	go func() {
		defer close(c.ended)
		elector.Run(ctx)
	}()
	call.Lost = <-leading
	return nil
}

func (c *client) Release(context.Context, *Call) error {
	c.cancel()
	<-c.ended
	return nil
}

func main() {
	flag.Parse()
	leases, err := coordination.NewForConfig(&rest.Config{
		Host:            "https://" + Server("apiserver"),
		BearerToken:     "demo",
		TLSClientConfig: rest.TLSClientConfig{Insecure: true}, // the server makes its own certificate for each run
	})
	if err != nil {
		log.Fatal(err)
	}
	// The server accepts connections before it can store a lease.
	for leases.RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error() != nil {
		time.Sleep(200 * time.Millisecond)
	}
	Run(&client{leases: leases})
}
