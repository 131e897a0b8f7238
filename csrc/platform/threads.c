#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* pthread_sigmask, under -std=c11 */
#endif
#include "threads.h"

#include <stdlib.h>

#include "../otd.h"
#include "native_threads.h"

#define MAX_POLLS 4000 /* about a millisecond */

typedef struct {
    otd_pool *pool;
    int index; /* from 1: the caller is worker 0 */
    native_thread thread;
} pool_worker;

typedef struct {
    void (*task)(void *context, int index, int worker);
    void *context;
    int threads;
    int front, back; /* tasks [front, back) are unclaimed */
    int unfinished_count;
} pool_job;

struct otd_pool {
    native_lock lock; /* guards job, is_spinning and is_closing */
    native_condition job_posted, job_finished;
    pool_job job;
    int is_spinning, is_closing;
    long process; /* that owns the worker threads */
    int started_count;
    pool_worker workers[OTD_MAX_THREADS - 1];
};

/* Waking a thread takes longer than most tasks, so short waits spin. */
static void spin_acquire_lock(native_lock *lock) {
    for (int n = 0; n < MAX_POLLS; n++) {
        if (try_acquire_lock(lock)) return;
        yield_thread();
    }
    acquire_lock(lock);
}

static void spin_or_wait(otd_pool *pool, native_condition *condition, int *poll_count) {
    if (!pool->is_spinning || ++*poll_count > MAX_POLLS) {
        wait_on_condition(condition, &pool->lock);
        return;
    }
    release_lock(&pool->lock);
    yield_thread();
    spin_acquire_lock(&pool->lock);
}

/* Runs tasks until none is left to claim, and returns whether there was any. The caller works from
 * the front and the others from the back, so that rows tend to stay in one core's cache. The lock
 * is held on entry and on return. */
static int run_tasks(otd_pool *pool, int worker) {
    pool_job *job = &pool->job;
    int has_run = 0;
    for (; worker < job->threads && job->front < job->back; has_run = 1) {
        const int index = worker ? --job->back : job->front++;
        release_lock(&pool->lock);
        job->task(job->context, index, worker); /* the job stays until this task has finished */
        spin_acquire_lock(&pool->lock);
        if (--job->unfinished_count == 0) broadcast_condition(&pool->job_finished);
    }
    return has_run;
}

static THREAD_FUNCTION(run_worker) {
    const pool_worker *self = argument;
    otd_pool *pool = self->pool;
    acquire_lock(&pool->lock);
    for (int poll_count = 0; !pool->is_closing;) {
        if (run_tasks(pool, self->index)) poll_count = 0;
        spin_or_wait(pool, &pool->job_posted, &poll_count);
    }
    release_lock(&pool->lock);
    return 0;
}

static void reset_pool(otd_pool *pool) {
    *pool = (otd_pool){.lock = LOCK_INITIALIZER,
                       .job_posted = CONDITION_INITIALIZER,
                       .job_finished = CONDITION_INITIALIZER,
                       .process = get_process_id()};
}

/* A forked child inherits none of the workers, and perhaps a lock that one of them held. */
static void reset_if_forked(otd_pool *pool) {
    if (pool->process != get_process_id()) reset_pool(pool);
}

static void start_workers(otd_pool *pool, int worker_count) {
    while (pool->started_count < worker_count && pool->started_count < OTD_MAX_THREADS - 1) {
        pool_worker *worker = &pool->workers[pool->started_count];
        worker->pool = pool;
        worker->index = pool->started_count + 1;
        if (!start_thread(&worker->thread, run_worker, worker)) return;
        pool->started_count++;
    }
}

otd_pool *otd_pool_create(void) {
    otd_pool *pool = malloc(sizeof *pool);
    if (pool) reset_pool(pool);
    return pool;
}

void otd_pool_run(otd_pool *pool, int threads, int tasks,
                  void (*task)(void *context, int index, int worker), void *context) {
    if (threads > tasks) threads = tasks;
    if (threads <= 1) {
        for (int index = 0; index < tasks; index++) task(context, index, 0);
        return;
    }
    reset_if_forked(pool);
    start_workers(pool, threads - 1);

    spin_acquire_lock(&pool->lock);
    pool->job = (pool_job){task, context, threads, .back = tasks, .unfinished_count = tasks};
    pool->is_spinning = 1;
    broadcast_condition(&pool->job_posted);
    run_tasks(pool, 0);
    for (int poll_count = 0; pool->job.unfinished_count;)
        spin_or_wait(pool, &pool->job_finished, &poll_count);
    release_lock(&pool->lock);
}

void otd_pool_rest(otd_pool *pool) {
    if (!pool->is_spinning) return; /* only this thread writes it */
    reset_if_forked(pool);
    spin_acquire_lock(&pool->lock);
    pool->is_spinning = 0;
    release_lock(&pool->lock);
}

void otd_pool_free(otd_pool *pool) {
    if (!pool) return;
    reset_if_forked(pool);
    acquire_lock(&pool->lock);
    pool->is_closing = 1;
    broadcast_condition(&pool->job_posted);
    release_lock(&pool->lock);
    for (int i = 0; i < pool->started_count; i++) join_thread(pool->workers[i].thread);
    destroy_condition(&pool->job_posted);
    destroy_condition(&pool->job_finished);
    destroy_lock(&pool->lock);
    free(pool);
}
