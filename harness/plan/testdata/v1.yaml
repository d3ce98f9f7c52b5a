chaos_plan: 1
system: hygienic
mutant: no-lower
lower: decrement:10
detector: fixed:100ms
heartbeat: 20ms
nodes: 3
topology: custom
workload: poisson:50
eat: 0s
think: 500µs
nemesis: partition+delay+restart
install: detector@2s
latency: 1ms
duration: 4s
lease: 1s
start-timeout: 20s
patience: 2s
exclusion: eventual
skip-check: forks+overtaking
expect-fail: starvation
max-wait: 1.5s
seed: 18446744073709551615
sim: true
edges:
  - [007, "東京"]
  - ["東京", "a, \"b\""]
faults:
  - {kind: partition, shape: halves, target: random, at: 0s, for: 1s, group: [007]}
  - {kind: partition, shape: edge, target: 007, peer: "東京", at: 1s, for: 500ms}
  - {kind: delay, target: eater, at: 2s, for: 1s, delay: 300ms, jitter: 10ms}
  - {kind: restart, target: 007, at: 3s, for: 1s}
# Worked out from the rest, and again when that changes. The checksums tell what was edited.
derived: [patience]
checksums: [x3db024f1, x55279c41]
