# Two updates of one revision both succeed if they reach a replicated bucket together. It takes no fault.
program: [nats-client, -lease, 2s, nats1, nats2, nats3]
nodes: 3
promise: mutex
lease: 2s
exclusion: lease
skip-check: [starvation] # waiters poll, so none is promised a turn
nemesis: none
servers:
  - name: nats1
    command: [nats-server, --name, "{name}", --addr, 127.0.0.1, --port, "{port}", --jetstream, --store_dir, "{dir}",
      --cluster_name, demo, --cluster, "nats://127.0.0.1:{peer-port}", --cluster_advertise, "127.0.0.1:{peer:nats1}", --no_advertise,
      --routes, "nats://127.0.0.1:{peer:nats2},nats://127.0.0.1:{peer:nats3}"]
  - name: nats2
    command: [nats-server, --name, "{name}", --addr, 127.0.0.1, --port, "{port}", --jetstream, --store_dir, "{dir}",
      --cluster_name, demo, --cluster, "nats://127.0.0.1:{peer-port}", --cluster_advertise, "127.0.0.1:{peer:nats2}", --no_advertise,
      --routes, "nats://127.0.0.1:{peer:nats3},nats://127.0.0.1:{peer:nats1}"]
  - name: nats3
    command: [nats-server, --name, "{name}", --addr, 127.0.0.1, --port, "{port}", --jetstream, --store_dir, "{dir}",
      --cluster_name, demo, --cluster, "nats://127.0.0.1:{peer-port}", --cluster_advertise, "127.0.0.1:{peer:nats3}", --no_advertise,
      --routes, "nats://127.0.0.1:{peer:nats1},nats://127.0.0.1:{peer:nats2}"]
