"""A lock on a Consul session, through the HTTP API."""
import http.client
import json
import random
import time

from chaos_lock import Lock, run

TTL = 1.0  # seconds


class ConsulLock(Lock):
    session = ""

    def put(self, path: str, body: str = "") -> str:
        # After a failure the session is left to expire, so that a late request cannot undo a later lock.
        session, self.session = self.session, ""
        agent = http.client.HTTPConnection(self.agent, 8500, timeout=TTL / 2)
        agent.request("PUT", "/v1/" + path + session, body)
        answer = agent.getresponse()
        if answer.status != 200:
            raise OSError(answer.read())
        self.session = session
        return answer.read().decode().strip()

    def acquire(self) -> bool:
        if not self.session:
            self.agent, self.renewed = self.host(random.choice(["consul1", "consul2", "consul3"])), time.monotonic()
            self.session = json.loads(self.put("session/create", json.dumps({"TTL": f"{TTL}s", "LockDelay": f"{TTL}s"})))["ID"]
        time.sleep(random.uniform(0, 0.02))  # each try is a write to the Raft log
        return self.held() and self.put("kv/demo?acquire=") == "true"

    def held(self) -> bool:
        asked = time.monotonic()
        if asked - self.renewed > TTL / 4:
            self.put("session/renew/")
            self.renewed = asked
        return True

    def release(self) -> None:
        if self.session:
            self.put("kv/demo?release=")


run(ConsulLock())
