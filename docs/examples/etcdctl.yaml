# etcdctl lock as a daemon: it prints its key once it has the lock, and exits when it has lost it.
# It needs Debian's etcd-server and etcd-client.
program: [etcdctl, --endpoints, "{server:etcd}", lock, --ttl, 2, chaos]
leads: ^chaos/
stops: ^Error
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}",
      --listen-client-urls, "http://{host}:{port}", --advertise-client-urls, "http://{host}:{port}",
      --listen-peer-urls, "http://{host}:{peer-port}", --initial-advertise-peer-urls, "http://{host}:{peer-port}",
      --initial-cluster, "default=http://{host}:{peer-port}"]
