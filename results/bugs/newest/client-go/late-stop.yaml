# A leader that is cut off tries to release its lease before it cancels its work.
nodes: 3
workload: uniform
eat: 5ms
think: 1ms
nemesis: partition
duration: 5.503s
lease: 3s
start-timeout: 1m0s
patience: 8.476s
promise: leader
exclusion: lease
seed: 1002
program: [client-go-client, "-lease", 3s]
servers:
  - name: etcd
    command: [etcd, "--data-dir", "{dir}", "--logger", zap, "--listen-client-urls", "http://127.0.0.1:{port}", "--advertise-client-urls", "http://127.0.0.1:{port}", "--listen-peer-urls", "http://127.0.0.1:0", "--initial-advertise-peer-urls", "http://127.0.0.1:0", "--initial-cluster", "default=http://127.0.0.1:0", "--heartbeat-interval", 50, "--election-timeout", 500]
  - name: apiserver
    command: [kube-apiserver, "--bind-address", 127.0.0.1, "--advertise-address", 127.0.0.1, "--secure-port", "{port}", "--etcd-servers", "http://127.0.0.1:{peer:etcd}", "--cert-dir", "{dir}", "--token-auth-file", "{dir}/tokens.csv", "--service-account-key-file", "{dir}/accounts.key", "--service-account-signing-key-file", "{dir}/accounts.key", "--service-account-issuer", "https://127.0.0.1", "--service-cluster-ip-range", 10.0.0.0/24, "--endpoint-reconciler-type", none, "--permit-address-sharing"]
    setup: [sh, "-c", "openssl genrsa -out {dir}/accounts.key 2048 && echo demo,demo,1,system:masters >{dir}/tokens.csv"]
faults:
  - {kind: partition, shape: isolate, target: eater, at: 500ms, for: 4.238s, within: 765ms}
