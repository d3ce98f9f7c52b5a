"""What the examples share: JSON lines in and out, and one handler at a time."""
import json
import sys
import threading
import time


class Node:
    """Calls the method on_TYPE(src, body) for each message."""

    def send(self, dest, type, **fields):
        print(json.dumps({"src": self.me, "dest": dest, "body": {"type": type, **fields}}), flush=True)

    def reply(self, request, **fields):
        self.send(self.client, request["type"] + "_ok", in_reply_to=request["msg_id"], **fields)

    def on_init(self, src, body):
        self.me, self.client = body["node_id"], src
        self.reply(body)

    def on_topology(self, src, body):
        self.neighbours = body["topology"][self.me]
        self.start()
        self.reply(body)

    def start(self):
        """Runs once the neighbours are known."""

    def every(self, seconds, action):
        def repeat():
            while True:
                time.sleep(seconds)
                with self.turn:
                    action()

        threading.Thread(target=repeat, daemon=True).start()

    def run(self):
        self.turn = threading.Lock()
        for line in sys.stdin:
            message = json.loads(line)
            with self.turn:
                getattr(self, "on_" + message["body"]["type"])(message["src"], message["body"])
