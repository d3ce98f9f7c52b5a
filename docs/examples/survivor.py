"""The polite lock with a failure detector: it does not wait for a neighbour that has gone silent."""
from node import Body
from polite import Polite

BEAT = 0.05  # seconds


class Survivor(Polite):
    def start(self) -> None:
        super().start()
        self.suspects: set[str] = set()
        self.silence = dict.fromkeys(self.neighbours, -20)  # in beats; peers get time to start
        self.timeout = dict.fromkeys(self.neighbours, 6)
        self.every(BEAT, self.tick)

    def tick(self) -> None:
        for peer in self.neighbours:
            self.send(peer, "beat")
            self.silence[peer] += 1
            if self.silence[peer] > self.timeout[peer] and peer not in self.suspects:
                self.suspects.add(peer)
                self.send(self.client, "suspect", peer=peer)  # before acting on it
        self.try_to_enter()

    def on_beat(self, src: str, body: Body) -> None:
        self.silence[src] = 0
        if src in self.suspects:  # a mistake, so be slower to suspect it again
            self.suspects.remove(src)
            self.timeout[src] += 2
            self.send(self.client, "trust", peer=src)

    def may_enter(self) -> bool:
        return self.missing <= self.suspects


Survivor().run()
