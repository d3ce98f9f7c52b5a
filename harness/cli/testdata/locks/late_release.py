"""From argv[1] seconds after its first acquire, a node never answers a release. It still lets its peers go."""
import sys
import time

from polite import Polite


class LateRelease(Polite):
    first = None

    def reply(self, request, **fields):
        if request["type"] == "acquire":
            self.first = self.first or time.time()
        if request["type"] != "release" or time.time() - self.first <= float(sys.argv[1]):
            super().reply(request, **fields)


LateRelease().run()
