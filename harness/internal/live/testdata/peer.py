"""Usage: peer.py NAME PORT PORT_OF_N1.

n0 sends numbers, each on a connection that it closes at once. n1 leads once it has twenty in a row.
"""

import itertools
import socket
import sys
import time

name, port, peer = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(port)))
received: set[int] = set()
for number in itertools.count():
    if name == "n0":
        with socket.create_connection(("127.0.0.1", int(peer))) as out:
            out.sendall(b"%d" % number)
        time.sleep(0.02)
        continue
    with listener.accept()[0] as heard:
        last = int(heard.recv(20) or 0)
    received.add(last)
    if received.issuperset(range(last - 20, last)):
        print("became leader")
