package locks

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/dining-chaos/chaos/impl/guarded"
)

type etcd struct {
	Config
	client  *clientv3.Client
	timeout time.Duration // of one request
	session *concurrency.Session
	renewed time.Time // the session's lease runs from this or later
}

// Etcd locks with the official client's Mutex. The lease must be whole seconds.
// A grant's fence is the store's revision.
func Etcd(config Config) (Client, error) {
	client, err := dialEtcd(config.Servers)
	if err != nil {
		return nil, err
	}
	e := &etcd{Config: config, client: client, timeout: config.Lease/2 + 8*config.Latency}
	client.KV = clientv3.NewKVFromKVClient(timedKV{clientv3.RetryKVClient(client), e.timeout}, client)
	return e, nil
}

func dialEtcd(servers []string) (*clientv3.Client, error) {
	redial := backoff.DefaultConfig // it grows to minutes, which would outlast any patience
	redial.BaseDelay, redial.MaxDelay = 20*time.Millisecond, 200*time.Millisecond
	return clientv3.New(clientv3.Config{
		Endpoints: servers, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 20 * time.Second})},
	})
}

// Ping reads once through each member, as requests go round them in turn.
func (e *etcd) Ping(ctx context.Context) error {
	for range e.Servers {
		if _, err := e.client.Get(ctx, "chaos"); err != nil {
			return err
		}
	}
	return nil
}

func (e *etcd) Hold(ctx context.Context, granted func(guarded.Grant), done <-chan struct{}) (err error) {
	if err := e.openSession(ctx); err != nil {
		return fmt.Errorf("open a session: %w", err)
	}
	defer func() {
		if err != nil { // keys go by the lease, so a late delete would hit the next lock
			_ = e.session.Close()
			e.session = nil
		}
	}()
	var held []*concurrency.Mutex
	var grant guarded.Grant
	for _, lock := range e.Locks {
		m := concurrency.NewMutex(e.session, fmt.Sprint("/chaos/", lock))
		if err := m.Lock(e.session.Ctx()); err != nil {
			return fmt.Errorf("lock: %w", err)
		}
		held, grant = append(held, m), guarded.Grant{Fence: m.Header().Revision, Fenced: true}
	}
	if err := e.confirmLease(ctx); err != nil {
		return fmt.Errorf("renew the lease: %w", err)
	}
	if granted(grant); !await(ctx, done) {
		return ctx.Err()
	}
	for _, m := range held {
		if err := m.Unlock(ctx); err != nil {
			return fmt.Errorf("unlock: %w", err)
		}
	}
	return nil
}

func (e *etcd) openSession(ctx context.Context) error {
	if e.session != nil {
		return nil
	}
	seconds := int(e.Lease / time.Second)
	request, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	e.renewed = time.Now()
	lease, err := e.client.Grant(request, int64(seconds))
	if err != nil {
		return err
	}
	e.session, err = concurrency.NewSession(e.client, concurrency.WithLease(lease.ID), concurrency.WithTTL(seconds), concurrency.WithContext(ctx))
	if e.session == nil && err == nil {
		err = errors.New("the client is closed")
	}
	return err
}

// confirmLease is needed since a session counts its lease from when an answer
// came, and a partition can hold back the news of a lock until it has expired.
func (e *etcd) confirmLease(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	for time.Since(e.renewed) > e.Lease/2 {
		asked := time.Now()
		if _, err := e.client.KeepAliveOnce(ctx, e.session.Lease()); err != nil {
			return err
		}
		e.renewed = asked
	}
	return nil
}

// timedKV bounds the requests inside Mutex.Lock, but not its wait. The server
// takes over five seconds to give up on a request that an election dropped.
type timedKV struct {
	pb.KVClient
	timeout time.Duration
}

func (kv timedKV) Range(ctx context.Context, in *pb.RangeRequest, opts ...grpc.CallOption) (*pb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, kv.timeout)
	defer cancel()
	return kv.KVClient.Range(ctx, in, opts...)
}

func (kv timedKV) DeleteRange(ctx context.Context, in *pb.DeleteRangeRequest, opts ...grpc.CallOption) (*pb.DeleteRangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, kv.timeout)
	defer cancel()
	return kv.KVClient.DeleteRange(ctx, in, opts...)
}

func (kv timedKV) Txn(ctx context.Context, in *pb.TxnRequest, opts ...grpc.CallOption) (*pb.TxnResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, kv.timeout)
	defer cancel()
	return kv.KVClient.Txn(ctx, in, opts...)
}
