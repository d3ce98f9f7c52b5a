module example.com/bugs/nats

go 1.26.0

require github.com/nats-io/nats.go v1.28.0

require example.com/bugs/keep v0.0.0

require (
	github.com/klauspost/compress v1.16.5 // indirect
	github.com/nats-io/nkeys v0.4.4 // indirect
	github.com/nats-io/nuid v1.0.1 // indirect
	golang.org/x/crypto v0.6.0 // indirect
	golang.org/x/sys v0.5.0 // indirect
)

replace example.com/bugs/keep => ../keep
