"""Locks the file argv[1], and so sends nothing over the harness's links."""
import fcntl
import sys

from node import Node


class Flock(Node):
    def start(self):
        self.file = open(sys.argv[1], "w")

    def on_acquire(self, src, body):
        fcntl.flock(self.file, fcntl.LOCK_EX)
        self.reply(body)

    def on_release(self, src, body):
        fcntl.flock(self.file, fcntl.LOCK_UN)
        self.reply(body)


Flock().run()
