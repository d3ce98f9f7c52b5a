# A grant is held up for longer than the session lasts, and Acquire still succeeds.
nodes: 3
workload: uniform
eat: 20ms
think: 1ms
nemesis: partition
duration: 5s
lease: 2s
start-timeout: 20s
patience: 3s
promise: semaphore:2
exclusion: lease
skip-check: starvation
seed: 1001
program: [semaphore-client, "-lease", 2s, "-limit", 2]
servers:
  - name: consul
    command: [consul, agent, "-dev", "-node", demo, "-log-level", info, "-client", 127.0.0.1, "-bind", 127.0.0.2, "-advertise", 127.0.0.2, "-http-port", "{port}", "-server-port", "{port}", "-serf-lan-port", "{peer-port}", "-serf-wan-port", "-1", "-dns-port", "-1", "-grpc-port", "-1", "-hcl", "disable_update_check = true", "-hcl", "session_ttl_min = \"1s\""]
faults:
  - {kind: partition, shape: isolate, target: n0, when: grant, at: 500ms, for: 3s, within: 1500ms}
