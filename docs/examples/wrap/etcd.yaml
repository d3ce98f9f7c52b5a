wrap: true
program: [etcdctl, --endpoints, "{server:etcd}", lock, --ttl, 2, chaos]
lease: 2s
exclusion: lease
nemesis: crash
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}",
      --listen-client-urls, "http://{host}:{port}", --advertise-client-urls, "http://{host}:{port}",
      --listen-peer-urls, "http://{host}:{peer-port}", --initial-advertise-peer-urls, "http://{host}:{peer-port}",
      --initial-cluster, "default=http://{host}:{peer-port}"]
