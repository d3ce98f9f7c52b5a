# etcdctl lock as a daemon: it prints its key once it has the lock, and exits when it has lost it.
# The loop starts it again, as a supervisor would. It needs Debian's etcd-server and etcd-client.
program: [sh, -c, "while :; do etcdctl --endpoints {server:etcd} lock --ttl 2 chaos; echo exited; sleep 0.1; done"]
leads: ^chaos/
stops: ^exited
servers:
  - name: etcd
    command: [etcd, --data-dir, "{dir}",
      --listen-client-urls, "http://{host}:{port}", --advertise-client-urls, "http://{host}:{port}",
      --listen-peer-urls, "http://{host}:{peer-port}", --initial-advertise-peer-urls, "http://{host}:{peer-port}",
      --initial-cluster, "default=http://{host}:{peer-port}"]
