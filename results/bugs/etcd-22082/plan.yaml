# An Unlock whose reply was lost is tried again, and deletes a newer lock of the same session.
program: [etcd-client, -lease, 2s, -retry-unlock, etcd]
nodes: 3
promise: mutex
lease: 2s
exclusion: lease
nemesis: lose-reply
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}", --logger, zap,
      --listen-client-urls, "http://127.0.0.1:{port}", --advertise-client-urls, "http://127.0.0.1:{port}",
      --listen-peer-urls, "http://127.0.0.1:0", --initial-advertise-peer-urls, "http://127.0.0.1:0",
      --initial-cluster, "default=http://127.0.0.1:0", --heartbeat-interval, "50", --election-timeout, "500"]
