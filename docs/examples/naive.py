"""Wrong: waits until no neighbour is known to hold the lock, then says so and takes it."""
from node import Body, Node


class Naive(Node):
    def start(self) -> None:
        self.holders: set[str] = set()
        self.request: Body | None = None

    def on_acquire(self, src: str, body: Body) -> None:
        self.request = body
        self.try_to_enter()

    def on_release(self, src: str, body: Body) -> None:
        for peer in self.neighbours:
            self.send(peer, "done")
        self.reply(body)

    def on_holding(self, src: str, body: Body) -> None:
        self.holders.add(src)

    def on_done(self, src: str, body: Body) -> None:
        self.holders.discard(src)
        self.try_to_enter()

    def try_to_enter(self) -> None:
        if self.request and not self.holders:  # but a "holding" may be on its way
            for peer in self.neighbours:
                self.send(peer, "holding")
            self.reply(self.request)
            self.request = None


Naive().run()
