promise: mutex # or semaphore:3, rw or leader
nemesis: crash+pause # with a server, add +partition

# If the lock expires, give its time to live. Without that no fault outlasts it, and a pass says little.
# lease: 2s
# exclusion: lease # excuses a paused holder that stops once it wakes; leave it out to allow no overlap at all

# chaos starts and stops the servers that are listed here.
# servers:
#   - name: redis
#     command: [redis-server, --bind, "{host}", --protected-mode, "no", --port, "{port}", --dir, "{dir}"]
