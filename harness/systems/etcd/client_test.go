package etcd

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/dining-chaos/chaos/harness/internal/locks/locktest"
)

// startEtcd gives three links to one server, which a client takes for three members.
func startEtcd(t *testing.T) (l locktest.Links, keys func() int64) {
	addr, peer := "127.0.0.1:"+locktest.FreePort(t), "127.0.0.1:"+locktest.FreePort(t)
	locktest.StartServer(t, fmt.Sprintf("etcd --listen-client-urls http://%s --advertise-client-urls http://%[1]s --listen-peer-urls http://%s "+
		"--initial-advertise-peer-urls http://%[2]s --initial-cluster default=http://%[2]s --heartbeat-interval 10 --election-timeout 100", addr, peer))
	direct := locktest.Must(dialEtcd([]string{addr}))
	t.Cleanup(func() { _ = direct.Close() })
	return locktest.NewLinks(t, addr, addr, addr), func() int64 {
		return locktest.Must(direct.Get(t.Context(), "/chaos/", clientv3.WithPrefix(), clientv3.WithCountOnly())).Count
	}
}

func TestEtcdHoldsAndHandsOverThroughTheLastMember(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	for last := range 3 {
		t.Run(fmt.Sprint("member ", last), func(t *testing.T) {
			t.Parallel()
			l, keys := startEtcd(t)
			holder := locktest.StartMeal(t, locktest.Connect(t, newClient, l, lease)).AwaitGrant()
			client := locktest.Connect(t, newClient, l, lease).(*etcd)
			from := spyOnWatches(client)
			waiter := locktest.StartMeal(t, client)
			// Its key is there before it has the answer. If a stall held that answer, it would queue again under a second key.
			locktest.Eventually(t, "the waiter watched", func() bool { return from.Load() >= 0 })
			l.Stall((last+1)%3, true)
			l.Stall((last+2)%3, true)
			time.Sleep(lease * 3 / 2)
			if n := keys(); n != 2 || waiter.Granted.Load() {
				t.Fatalf("a lease ran out: %d keys are left, and the waiter's grant is %v", n, waiter.Granted.Load())
			}
			holder.Release()
			waiter.AwaitGrant().Release()
		})
	}
}

// revisionSpy notes the revision from which the latest watch began, or -1 before the first.
type revisionSpy struct {
	clientv3.Watcher
	from *atomic.Int64
}

func spyOnWatches(client *etcd) *atomic.Int64 {
	from := new(atomic.Int64)
	from.Store(-1)
	for _, member := range client.cluster.members {
		member.Watcher = revisionSpy{member.Watcher, from}
	}
	return from
}

func (s revisionSpy) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	defer s.from.Store(clientv3.OpGet(key, opts...).Rev())
	return s.Watcher.Watch(ctx, key, opts...)
}

// The server catches up a watch from a past revision only ten times a second.
func TestEtcdWatchesFromThePresent(t *testing.T) {
	t.Parallel()
	l, _ := startEtcd(t)
	holder := locktest.StartMeal(t, locktest.Connect(t, newClient, l, locktest.Endless)).AwaitGrant()
	client := locktest.Connect(t, newClient, l, locktest.Endless).(*etcd)
	from, member := spyOnWatches(client), client.cluster.member()
	waiter := locktest.StartMeal(t, client)
	locktest.Eventually(t, "the waiter watched", func() bool { return from.Load() >= 0 })
	if from.Load() != 0 {
		t.Errorf("it watches from revision %d", from.Load())
	}
	holder.Release()
	waiter.AwaitGrant().Release()

	// So a deletion before the watch must be found by a read, even if the key is back.
	before := locktest.Must(member.Put(t.Context(), "key", "")).Header.Revision
	locktest.Must(member.Delete(t.Context(), "key"))
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), locktest.Patience)
		if response := <-client.client.Watch(ctx, "key", clientv3.WithRev(before)); len(response.Events) != 1 {
			t.Error("the deletion was missed")
		}
		cancel()
		locktest.Must(member.Put(t.Context(), "key", ""))
	}
}
