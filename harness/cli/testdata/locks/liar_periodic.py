"""For 200 ms in every 1.7 s it takes the lock without asking, and excuses that with a suspicion."""
import time

from polite import Polite


class Liar(Polite):
    lying, first = False, None

    def on_acquire(self, src, body):
        self.first = self.first or time.time()
        if (time.time() - self.first) % 1.7 < 0.2:
            self.lying = True
            for peer in self.neighbours:
                self.send(self.client, "suspect", peer=peer)
        super().on_acquire(src, body)

    def may_eat(self):
        return self.lying or not self.missing

    def on_release(self, src, body):
        if self.lying:
            for peer in self.neighbours:
                self.send(self.client, "trust", peer=peer)
        self.lying = False
        super().on_release(src, body)


Liar().run()
