chaos_plan: 1
system: exec
keep-data: true
network: packets
program: [python3, lock.py]
workdir: "."
servers:
  - name: zk1
    command: [java, "{dir}/zoo.cfg"]
    ready: [check, "{host}"]
    leader: [leads, "{host}"]
    files:
      myid: "{number}"
      conf/Zoo.cfg: "dataDir={dir}\nserver.1={host:zk1}:2888:3888\n"
    workdir: "."
faults:
  - {kind: loss, target: leader, at: 1s, for: 1s, loss: 0.25}
