chaos_plan: 1
system: exec
counter: true
fencing: true
nemesis: restart:db
wipe: true
suspicions: true
program: [python3, "my lock.py", "--retries", 010, ""]
workdir: "."
servers:
  - name: db
    command: [db-server, "--port={port}", "{dir}"]
    setup: [db-init, "{dir}"]
    workdir: servers/db
