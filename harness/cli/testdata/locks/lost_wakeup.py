"""A central lock at n0 that forgets to wake a lone waiter. Each later request rescues that one."""
from node import Node


class LostWakeup(Node):
    def start(self):
        self.queue, self.holder = [], None

    def on_acquire(self, src, body):
        self.request = body
        self.send("n0", "want")

    def on_want(self, src, body):
        self.queue.append(src)
        if not self.holder:
            self.grant_next()

    def on_free(self, src, body):
        self.holder = None
        if len(self.queue) > 1:  # the bug: it should be 0
            self.grant_next()

    def grant_next(self):
        self.holder = self.queue.pop(0)
        self.send(self.holder, "grant")

    def on_grant(self, src, body):
        self.reply(self.request)

    def on_release(self, src, body):
        self.send("n0", "free")
        self.reply(body)


LostWakeup().run()
