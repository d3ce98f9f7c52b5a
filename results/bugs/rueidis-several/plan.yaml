# Two bugs at once: a waiter that is never woken, and a holder that is told of its loss half a lease late.
program: [rueidis-client, -lease, 1s]
nodes: 5
promise: mutex
lease: 1s
exclusion: lease
nemesis: partition
servers:
  - name: redis
    command: [redis-server, --bind, 127.0.0.1, --port, "{port}", --dir, "{dir}", --save, "",
      --user, default, "on", nopass, allkeys, allchannels, +@all, -@admin]
