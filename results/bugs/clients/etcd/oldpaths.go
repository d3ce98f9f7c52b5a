//go:build oldpaths

package main

// The import paths up to 3.4.
import (
	clientv3 "go.etcd.io/etcd/clientv3"
	"go.etcd.io/etcd/clientv3/concurrency"
)

type (
	etcdClient  = clientv3.Client
	config      = clientv3.Config
	kv          = clientv3.KV
	txn         = clientv3.Txn
	opOption    = clientv3.OpOption
	getResponse = clientv3.GetResponse
	session     = concurrency.Session
)

var (
	newClient   = clientv3.New
	newSession  = concurrency.NewSession
	withTTL     = concurrency.WithTTL
	newMutex    = concurrency.NewMutex
	newElection = concurrency.NewElection
)
