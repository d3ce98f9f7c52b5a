module example.com/bugs/redsync

go 1.26.0

require github.com/go-redsync/redsync/v4 v4.12.1

require github.com/go-redis/redis/v8 v8.11.5

require example.com/bugs/keep v0.0.0

require (
	github.com/cespare/xxhash/v2 v2.2.0 // indirect
	github.com/dgryski/go-rendezvous v0.0.0-20200823014737-9f7001d12a5f // indirect
	github.com/hashicorp/errwrap v1.1.0 // indirect
	github.com/hashicorp/go-multierror v1.1.1 // indirect
)

replace example.com/bugs/keep => ../keep
