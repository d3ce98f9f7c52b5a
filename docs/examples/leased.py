"""What the Redis examples share: a connection, and the care that any lease needs."""
from __future__ import annotations

import socket
import time
import uuid
from typing import TextIO

from chaos_lock import Lock

LEASE = 2.0  # seconds


class Leased(Lock):
    """A subclass gives three scripts in Lua, each of which returns 1 on success.

    They see `token`, which is new for each try; `lease` and `now`, in milliseconds; and `node` and `shared`.
    """

    take: str
    renew: str
    give_back: str
    stream: TextIO | None = None

    def script(self, lua: str) -> bool:
        """Raises OSError if Redis gives no answer, which leaves the outcome unknown."""
        prelude = "local token, lease, node, shared = ARGV[1], ARGV[2] + 0, ARGV[3], ARGV[4] == 'True'\n"
        prelude += "local time = redis.call('time'); local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"
        words = ["EVAL", prelude + lua, "0", self.token, str(int(LEASE * 1000)), self.node, str(self.shared)]
        stream = self.stream or socket.create_connection(self.server("redis"), LEASE / 4).makefile("rw", newline="")
        self.stream = None  # after a failure, a late answer must not be taken for the next one
        stream.write(f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words))
        stream.flush()
        answer = stream.readline()
        if not answer.startswith(":"):
            raise OSError(f"Redis answered {answer!r}")
        self.stream = stream
        return answer.strip() == ":1"

    def acquire(self) -> bool:
        # A lease runs from when it was asked for, since the answer may have been held up.
        self.token, self.renewed = uuid.uuid4().hex, time.monotonic()
        return self.script(self.take)

    def held(self) -> bool:
        asked = time.monotonic()
        if asked - self.renewed > LEASE / 4:
            if not self.script(self.renew):
                return False
            self.renewed = asked
        return True

    def release(self) -> None:
        self.script(self.give_back)  # if this fails, the lease runs out
