package locks

import (
	"errors"
	"strings"
	"testing"
	"time"

	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/redis/go-redis/v9"
)

// endless is a lease whose request timeout outlasts patience, so a client that waits for one hangs.
const endless = time.Hour

func startRedis(t *testing.T) (l links, direct []*redis.Client) {
	var addrs []string
	for range 5 {
		addr := freeAddr()
		startServer(t, "redis-server --bind 127.0.0.1 --port "+strings.TrimPrefix(addr, "127.0.0.1:"))
		client := redis.NewClient(&redis.Options{Addr: addr})
		t.Cleanup(func() { _ = client.Close() })
		addrs, direct = append(addrs, addr), append(direct, client)
	}
	return newLinks(t, addrs...), direct
}

func TestRedlockGoesOnAtAQuorum(t *testing.T) {
	t.Parallel()
	l, _ := startRedis(t)
	client := connect(t, Redis, l, endless)
	l.stall(0, true)
	l.stall(1, true)
	for range 3 {
		startMeal(t, client).awaitGrant().release()
	}

	m := client.(*redlock).newMutex(0)
	renewed := make(chan bool, 1)
	go func() {
		_ = m.TryLock()
		ok, _ := m.Extend()
		renewed <- ok
	}()
	eventually(t, "the renewal ended", func() bool { return len(renewed) > 0 })
	if !<-renewed {
		t.Error("the renewal failed")
	}
}

func TestASlowRedisGetsTheLockAndThenItsRelease(t *testing.T) {
	t.Parallel()
	l, direct := startRedis(t)
	client := connect(t, Redis, l, endless)
	slowHasKey := func() bool { return direct[0].Exists(t.Context(), "chaos:0").Val() == 1 }

	l.stall(0, true)
	m := startMeal(t, client).awaitGrant()
	l.stall(0, false)
	eventually(t, "the slow server had the lock", slowHasKey)
	m.release()
	eventually(t, "the slow server had the release", func() bool { return !slowHasKey() })

	// A release that comes before its SET must wait for it.
	try := &redisTry{server: client.(*redlock).servers[0], setDone: make(chan struct{})}
	conn := must(try.Get(t.Context()))
	time.AfterFunc(50*time.Millisecond, func() { _, _ = conn.SetNX("chaos:0", "token", endless) })
	if deleted, err := conn.Eval(pools.NewScript(1, `return redis.call("DEL", KEYS[1])`, ""), "chaos:0"); deleted != int64(1) {
		t.Errorf("the release deleted %v keys: %v", deleted, err)
	}
}

func TestASilentRedisIsLeftOutUntilItAnswers(t *testing.T) {
	t.Parallel()
	l, direct := startRedis(t)
	client := connect(t, Redis, l, 2*time.Second).(*redlock)
	l.stall(0, true)
	startMeal(t, client).awaitGrant().release()
	eventually(t, "a request timed out", client.servers[0].failed.Load)

	// With two servers taken and two free, only the silent one could decide.
	direct[1].Set(t.Context(), "chaos:1", "another's", 0)
	direct[2].Set(t.Context(), "chaos:1", "another's", 0)
	if err := client.newMutex(1).TryLock(); !errors.Is(err, errUnreachable) {
		t.Errorf("the silent server was asked: %v", err)
	}
	l.stall(0, false)
	eventually(t, "it made a quorum again", func() bool { return client.newMutex(1).TryLock() == nil })
}
