wrap: true
program: [etcdctl, --endpoints, "{server:etcd}", lock, --ttl, 2, chaos]
lease: 2s
exclusion: lease
nemesis: crash
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}",
      --listen-client-urls, "http://127.0.0.1:{port}", --advertise-client-urls, "http://127.0.0.1:{port}",
      --listen-peer-urls, "http://127.0.0.1:{peer-port}", --initial-advertise-peer-urls, "http://127.0.0.1:{peer-port}",
      --initial-cluster, "default=http://127.0.0.1:{peer-port}"]
