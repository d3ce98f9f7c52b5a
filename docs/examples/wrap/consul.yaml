wrap: true
program: [consul, lock, -http-addr, "{server:consul}", chaos]
nodes: 3
# A session of 15s may last twice that, and a lock-delay of 15s follows.
lease: 45s
exclusion: lease
nemesis: crash
servers:
  - name: consul
    # Consul cannot do without its ports for RPC and gossip. The second is fixed, so run one copy at a time.
    command: [consul, agent, -dev, -log-level, warn, -node, chaos, -bind, 127.0.0.1, -client, 127.0.0.1,
      -http-port, "{port}", -server-port, "{peer-port}", -serf-lan-port, 8311,
      -serf-wan-port, -1, -dns-port, -1, -grpc-port, -1,
      -hcl, "disable_update_check = true", -hcl, "connect { enabled = false }"]
