"""An advisory lock. With the argument works-on, its holder never asks whether its session is still there."""
import sys

import psycopg2

from chaos_lock import Lock, run


class PostgresLock(Lock):
    connection = None

    def query(self, sql: str) -> bool:
        if self.connection is None or self.connection.closed:
            host, port = self.server("postgres")
            # The client gives up on a silent server after 1 s, before the server gives up on it.
            self.connection = psycopg2.connect(host=host, port=port, user="chaos", dbname="postgres", connect_timeout=2,
                                               keepalives_idle=1, keepalives_interval=1, tcp_user_timeout=1000)
            self.connection.autocommit = True
        self.connection.cursor().execute(sql)
        return True

    def acquire(self) -> bool:
        return self.query("SELECT pg_advisory_lock(1)") and self.held()

    def held(self) -> bool:
        return sys.argv[1:] == ["works-on"] or self.query("SELECT 1")

    def release(self) -> None:
        self.query("SELECT pg_advisory_unlock(1)")


run(PostgresLock())
