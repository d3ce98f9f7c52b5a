"""One lock for all, on a Redis server: SET NX with a lease of 2 s, which it never renews."""
import os
import random
import socket
import time
import uuid

from node import Node

DELETE_IF_MINE = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end"


class RedisLock(Node):
    stream = None

    def redis(self, *words):
        """Returns the first line of the answer, or None if the connection broke."""
        try:
            if not self.stream:
                host, port = os.environ["CHAOS_SERVER_REDIS"].split(":")
                self.stream = socket.create_connection((host, int(port))).makefile("rw", newline="")
            self.stream.write(f"*{len(words)}\r\n" + "".join(f"${len(w)}\r\n{w}\r\n" for w in words))
            self.stream.flush()
            return next(self.stream).strip()
        except (OSError, StopIteration):
            self.stream = None

    def on_acquire(self, src, body):
        while True:
            self.token, asked = uuid.uuid4().hex, time.monotonic()
            # An answer that took long may tell of a lease that has since run out.
            if self.redis("SET", "lock", self.token, "NX", "PX", "2000") == "+OK" and time.monotonic() - asked < 1:
                return self.reply(body)
            time.sleep(random.uniform(0.001, 0.005))

    def on_release(self, src, body):
        self.redis("EVAL", DELETE_IF_MINE, "1", "lock", self.token)  # if this fails, the lease runs out
        self.reply(body)


RedisLock().run()
