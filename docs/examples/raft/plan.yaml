# Five nodes of hashicorp/raft on sockets of their own. Run `go build` in this folder first.
network: packets
program: [./raft]
promise: leader
lease: 2s
exclusion: lease
nemesis: partition
