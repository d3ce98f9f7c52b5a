package redis

import (
	"errors"
	"strings"
	"testing"
	"time"

	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/redis/go-redis/v9"

	"github.com/dining-chaos/chaos/harness/internal/locks/locktest"
)

func startRedis(t *testing.T) (l locktest.Links, direct []*redis.Client) {
	var addrs []string
	for range 5 {
		addr := "127.0.0.1:" + locktest.FreePort(t)
		locktest.StartServer(t, "redis-server --user default on nopass allkeys +@all -@admin --bind 127.0.0.1 --port "+strings.TrimPrefix(addr, "127.0.0.1:"))
		client := redis.NewClient(&redis.Options{Addr: addr})
		t.Cleanup(func() { _ = client.Close() })
		addrs, direct = append(addrs, addr), append(direct, client)
	}
	return locktest.NewLinks(t, addrs...), direct
}

func TestRedlockGoesOnAtAQuorum(t *testing.T) {
	t.Parallel()
	l, _ := startRedis(t)
	client := locktest.Connect(t, newClient, l, locktest.Endless)
	l.Stall(0, true)
	l.Stall(1, true)
	for range 3 {
		locktest.StartMeal(t, client).AwaitGrant().Release()
	}

	m := client.(*redlock).newMutex(0, "")
	renewed := make(chan bool, 1)
	go func() {
		_ = m.TryLock()
		ok, _ := m.Extend()
		renewed <- ok
	}()
	locktest.Eventually(t, "the renewal ended", func() bool { return len(renewed) > 0 })
	if !<-renewed {
		t.Error("the renewal failed")
	}
}

func TestASlowRedisGetsTheLockAndThenItsRelease(t *testing.T) {
	t.Parallel()
	l, direct := startRedis(t)
	client := locktest.Connect(t, newClient, l, locktest.Endless)
	slowHasKey := func() bool { return direct[0].Exists(t.Context(), "chaos:0:").Val() == 1 }

	l.Stall(0, true)
	m := locktest.StartMeal(t, client).AwaitGrant()
	l.Stall(0, false)
	locktest.Eventually(t, "the slow server had the lock", slowHasKey)
	m.Release()
	locktest.Eventually(t, "the slow server had the release", func() bool { return !slowHasKey() })

	// A release that comes before its SET must wait for it.
	try := &redisTry{server: client.(*redlock).servers[0], setDone: make(chan struct{})}
	conn := locktest.Must(try.Get(t.Context()))
	time.AfterFunc(50*time.Millisecond, func() { _, _ = conn.SetNX("chaos:0:", "token", locktest.Endless) })
	if deleted, err := conn.Eval(pools.NewScript(1, `return redis.call("DEL", KEYS[1])`, ""), "chaos:0:"); deleted != int64(1) {
		t.Errorf("the release deleted %v keys: %v", deleted, err)
	}
}

func TestASilentRedisIsLeftOutUntilItAnswers(t *testing.T) {
	t.Parallel()
	l, direct := startRedis(t)
	client := locktest.Connect(t, newClient, l, 2*time.Second).(*redlock)
	l.Stall(0, true)
	locktest.StartMeal(t, client).AwaitGrant().Release()
	locktest.Eventually(t, "a request timed out", client.servers[0].failed.Load)

	// With two servers taken and two free, only the silent one could decide.
	direct[1].Set(t.Context(), "chaos:1:", "another's", 0)
	direct[2].Set(t.Context(), "chaos:1:", "another's", 0)
	if err := client.newMutex(1, "").TryLock(); !errors.Is(err, errUnreachable) {
		t.Errorf("the silent server was asked: %v", err)
	}
	l.Stall(0, false)
	locktest.Eventually(t, "it made a quorum again", func() bool { return client.newMutex(1, "").TryLock() == nil })
}
