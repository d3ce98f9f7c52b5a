program: [python3, redis_lock.py]
lease: 2s
exclusion: lease
nemesis: crash+partition
servers:
  - name: redis
    command: [redis-server, --bind, 127.0.0.1, --port, "{port}", --dir, "{dir}"]
