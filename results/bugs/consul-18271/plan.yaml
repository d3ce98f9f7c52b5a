# A holder that is cut off waits on a silent connection, and is not told that its session has expired.
program: [consul-client, -lease, 2s]
nodes: 3
promise: mutex
lease: 2s
exclusion: lease
skip-check: [starvation] # waiters race for the key, so none is promised a turn
nemesis: partition
servers:
  - name: consul
    # It needs three ports and is given two, so it uses one of them on two addresses.
    command: [consul, agent, -dev, -node, demo, -log-level, info, -client, 127.0.0.1, -bind, 127.0.0.2, -advertise, 127.0.0.2,
      -http-port, "{port}", -server-port, "{port}", -serf-lan-port, "{peer-port}",
      -serf-wan-port, "-1", -dns-port, "-1", -grpc-port, "-1",
      -hcl, "disable_update_check = true", -hcl, 'session_ttl_min = "1s"']
