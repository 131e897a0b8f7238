/* A thread pool that runs indexed tasks. Each model has its own. */
#ifndef OTD_PLATFORM_THREADS_H
#define OTD_PLATFORM_THREADS_H

typedef struct otd_pool otd_pool;

/* Starts no thread. NULL when out of memory. */
otd_pool *otd_pool_create(void);

/* Calls task once for each index below `tasks`, and returns when all have finished.
 *
 * `worker` is below `threads`, and unique among concurrent tasks, so it can index scratch memory.
 * The caller is worker 0. Tasks are claimed dynamically, so a worker that wakes late or fails to
 * start delays nothing. Workers start lazily, and spin briefly after a run. One thread at a time
 * may use a pool. It remains usable in a forked child. */
void otd_pool_run(otd_pool *pool, int threads, int tasks,
                  void (*task)(void *context, int index, int worker), void *context);

/* Stops the workers from spinning: no run follows soon. */
void otd_pool_rest(otd_pool *pool);

void otd_pool_free(otd_pool *pool); /* accepts NULL */

#endif
