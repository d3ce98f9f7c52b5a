program: [etcd-client, -lease, 2s, etcd]
nodes: 3
promise: mutex
lease: 2s
exclusion: lease
nemesis: partition
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}", --logger, zap,
      --listen-client-urls, "http://127.0.0.1:{port}", --advertise-client-urls, "http://127.0.0.1:{port}",
      --listen-peer-urls, "http://127.0.0.1:0", --initial-advertise-peer-urls, "http://127.0.0.1:0",
      --initial-cluster, "default=http://127.0.0.1:0", --heartbeat-interval, "50", --election-timeout, "500"]
