// Fill in acquire and release. The comments show redis-semaphore's Mutex. chaos_lock.mjs says what else a lock can do.
import {run, server} from './chaos_lock.mjs';

// import Redis from 'ioredis';
// import {Mutex} from 'redis-semaphore';
// const redis = new Redis(server('redis'));
// let mutex;

run({
  async acquire(call) {
    // mutex = new Mutex(redis, 'demo', {lockTimeout: 2000, onLockLost: call.lost});
    // return mutex.tryAcquire();
    throw new ReferenceError('fill in acquire in lock.mjs');
  },
  async release(call) {
    // await mutex.release();
    throw new ReferenceError('fill in release in lock.mjs');
  },
});
