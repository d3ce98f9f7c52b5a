program: [semaphore-client, -lease, 2s, -limit, "2"]
nodes: 4
promise: semaphore:2
lease: 2s
exclusion: lease
skip-check: [starvation] # waiters race for a slot, so none is promised a turn
nemesis: partition+pause+reset+lose-reply
servers:
  - name: consul
    # It needs three ports and is given two, so it uses one of them on two addresses.
    command: [consul, agent, -dev, -node, demo, -log-level, info, -client, 127.0.0.1, -bind, 127.0.0.2, -advertise, 127.0.0.2,
      -http-port, "{port}", -server-port, "{port}", -serf-lan-port, "{peer-port}",
      -serf-wan-port, "-1", -dns-port, "-1", -grpc-port, "-1",
      -hcl, "disable_update_check = true", -hcl, 'session_ttl_min = "1s"']
