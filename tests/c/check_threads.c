/* Checks that the pool runs each task once, one at a time per worker, uses all its threads, and
 * works after a fork. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* fork, under -std=c11 */
#endif
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "otd.h"
#include "platform/threads.h"

#define MAX_TASKS 100
#define BARRIER_THREADS 6

static void require(int condition, const char *description) {
    if (condition) return;
    fprintf(stderr, "not true: %s\n", description);
    exit(1);
}

typedef struct {
    int threads;
    int runs[MAX_TASKS];
    atomic_int busy[OTD_MAX_THREADS];
} run_counts;

static void count_run(void *context, int index, int worker) {
    run_counts *counts = context;
    require(worker >= 0 && worker < counts->threads, "the worker is below the thread count");
    require(!atomic_exchange(&counts->busy[worker], 1), "a worker has one task at a time");
    for (volatile int delay = 0; delay < 2000; delay++) continue;
    counts->runs[index]++;
    atomic_store(&counts->busy[worker], 0);
}

/* Returns once BARRIER_THREADS threads have entered. */
static void wait_at_barrier(void *arrived, int index, int worker) {
    (void)index, (void)worker;
    atomic_fetch_add((atomic_int *)arrived, 1);
    while (atomic_load((atomic_int *)arrived) < BARRIER_THREADS) continue;
}

static void check_pool(otd_pool *pool, int max_threads) {
    const int thread_counts[] = {1, 2, BARRIER_THREADS, 3, max_threads, 2};
    for (int tasks = 0; tasks <= MAX_TASKS; tasks++) {
        run_counts counts = {.threads = thread_counts[tasks % 6]};
        otd_pool_run(pool, counts.threads, tasks, count_run, &counts);
        for (int i = 0; i < MAX_TASKS; i++)
            require(counts.runs[i] == (i < tasks), "each task runs once");
        if (tasks % 5 == 0) otd_pool_rest(pool);
    }
    atomic_int arrived = 0;
    otd_pool_run(pool, BARRIER_THREADS, BARRIER_THREADS, wait_at_barrier, &arrived);
}

#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>

static void fork_and_free(otd_pool *pool, int runs_tasks) {
    if (fork() == 0) {
        alarm(60);
        if (runs_tasks) check_pool(pool, BARRIER_THREADS);
        otd_pool_free(pool);
        _exit(0);
    }
    int status;
    require(wait(&status) > 0 && status == 0, "the pool works in a forked child");
}
#endif

int main(void) {
    otd_pool *pool = otd_pool_create();
    require(pool != NULL, "a pool can be created");
#if !defined(_WIN32)
    alarm(120); /* turns a deadlock into a failure */
    /* Every worker has started by the fork. One that is still starting may hold a lock of
     * AddressSanitizer's, which the child would inherit. */
    check_pool(pool, BARRIER_THREADS);
    fork_and_free(pool, 0);
    fork_and_free(pool, 1);
#endif
    check_pool(pool, OTD_MAX_THREADS);
    otd_pool_free(pool);
    puts("the thread pool works");
    return 0;
}
