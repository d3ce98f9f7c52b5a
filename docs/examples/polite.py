"""Ricart and Agrawala's lock: enters when every neighbour has agreed. Safe, but a crash starves it."""
from node import Body, Node


class Polite(Node):
    def start(self) -> None:
        self.clock = 0
        self.ticket: int | None = None  # from acquire to release
        self.request: Body | None = None  # from acquire to its answer
        self.missing: set[str] = set()
        self.deferred: list[tuple[str, int]] = []

    def on_acquire(self, src: str, body: Body) -> None:
        self.clock += 1
        self.ticket, self.request, self.missing = self.clock, body, set(self.neighbours)
        for peer in self.neighbours:
            self.send(peer, "ask", ticket=self.ticket)
        self.try_to_enter()

    def on_ask(self, src: str, body: Body) -> None:
        self.clock = max(self.clock, body["ticket"])
        holding = self.ticket and not self.request
        if holding or (self.ticket and (self.ticket, self.me) < (body["ticket"], src)):
            self.deferred.append((src, body["ticket"]))
        else:
            self.send(src, "agree", ticket=body["ticket"])

    def on_agree(self, src: str, body: Body) -> None:
        if body["ticket"] == self.ticket:
            self.missing.discard(src)
            self.try_to_enter()

    def on_release(self, src: str, body: Body) -> None:
        for peer, ticket in self.deferred:
            self.send(peer, "agree", ticket=ticket)
        self.ticket, self.deferred = None, []
        self.reply(body)

    def may_enter(self) -> bool:
        return not self.missing

    def try_to_enter(self) -> None:
        if self.request and self.may_enter():
            self.reply(self.request)
            self.request = None


if __name__ == "__main__":
    Polite().run()
