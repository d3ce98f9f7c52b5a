# A holder that is cut off sees Session.Done only after its lease has expired.
nodes: 2
workload: uniform
eat: 2ms
think: 50ms
nemesis: partition
duration: 4.92s
lease: 2s
start-timeout: 20s
patience: 5.936s
promise: mutex
exclusion: lease
seed: 1003
program: [etcd-client, "-lease", 2s, etcd]
servers:
  - name: etcd
    command: [etcd, "--data-dir", "{dir}", "--logger", zap, "--listen-client-urls", "http://127.0.0.1:{port}", "--advertise-client-urls", "http://127.0.0.1:{port}", "--listen-peer-urls", "http://127.0.0.1:0", "--initial-advertise-peer-urls", "http://127.0.0.1:0", "--initial-cluster", "default=http://127.0.0.1:0", "--heartbeat-interval", 50, "--election-timeout", 500]
faults:
  - {kind: partition, shape: isolate, target: random, at: 437ms, for: 2.968s, when: renewal, within: 1.515s}
