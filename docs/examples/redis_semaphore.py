"""A semaphore on Redis, as a set of holders that is sorted by expiry. The argument is its number of permits."""
import sys

from chaos_lock import run
from leased import Leased

EXPIRE = "redis.call('zremrangebyscore', 'holders', 0, now) "


class Semaphore(Leased):
    take = EXPIRE + f"""
        if redis.call('zcard', 'holders') >= {int(sys.argv[1])} then return 0 end
        return redis.call('zadd', 'holders', now + lease, token)"""
    renew = EXPIRE + "return redis.call('zadd', 'holders', 'XX', 'CH', now + lease, token)"
    give_back = "return redis.call('zrem', 'holders', token)"


run(Semaphore())
