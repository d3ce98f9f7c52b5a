"""A lock on sockets of its own. n0 hands it out over TCP, and sends a beat over UDP. A node that misses the beats goes ahead without it."""
import os
import select
import socket
import threading
import time

from chaos_lock import Lock, run

HOST, ARBITER, PORT = os.environ["CHAOS_HOST"], os.environ["CHAOS_HOST_N0"], 7000


def arbitrate() -> None:
    listener = socket.create_server((HOST, PORT))
    while True:
        with listener.accept()[0] as holder:
            try:
                holder.settimeout(0.4)  # a holder that is cut off must not keep the others out
                holder.sendall(b"!")
                holder.recv(1)
            except OSError:
                pass


def beat() -> None:
    out = socket.socket(type=socket.SOCK_DGRAM)
    while True:
        for name in ("N0", "N1", "N2"):
            out.sendto(b".", (os.environ["CHAOS_HOST_" + name], PORT))
        time.sleep(0.05)


class OwnSockets(Lock):
    def open(self) -> None:
        self.beats = socket.socket(type=socket.SOCK_DGRAM)
        self.beats.bind((HOST, PORT))
        if HOST == ARBITER:
            threading.Thread(target=arbitrate, daemon=True).start()
            threading.Thread(target=beat, daemon=True).start()

    def acquire(self) -> bool:
        self.grant = socket.socket()
        self.grant.setblocking(False)
        self.grant.connect_ex((ARBITER, PORT))
        while ready := select.select([self.grant, self.beats], [], [], 1)[0]:
            if self.grant in ready:
                return self.grant.recv(1) == b"!"
            self.beats.recv(1)
        print("heard neither TCP nor UDP, as user", os.getuid())
        return True

    def release(self) -> None:
        self.grant.close()


run(OwnSockets())
