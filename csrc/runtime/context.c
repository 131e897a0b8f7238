#include "runtime/context.h"

#define TASKS_PER_THREAD 4   /* few, since each starts with cold caches; enough to balance */
#define MIN_RUNS_TO_SHARE 24 /* fewer take less time than a barrier */

typedef struct {
    otd_worker *workers;
    otd_row_function *function;
    const void *args;
    int first, row_count, task_count;
} row_job;

static void run_row_task(void *shared, int task, int worker) {
    const row_job *job = shared;
    const int end = (int)((int64_t)job->row_count * (task + 1) / job->task_count);
    for (int row = (int)((int64_t)job->row_count * task / job->task_count); row < end; row++)
        job->function(job->args, job->workers + worker, job->first + row);
}

void otd_for_rows(const otd_context *context, int first, int end, otd_row_function *function,
                  const void *args) {
    const int task_count = context->threads > 1 ? context->threads * TASKS_PER_THREAD : 1;
    row_job job = {context->workers, function, args, first, end - first, task_count};
    otd_pool_run(context->pool, context->threads, task_count, run_row_task, &job);
}

typedef struct {
    const otd_run_list *list;
    otd_run_function *function;
    const void *args;
} run_job;

static void process_run(const void *shared, otd_worker *worker, int index) {
    const run_job *job = shared;
    job->function(job->args, worker, job->list->runs[index]);
}

void otd_for_runs(const otd_context *context, const otd_run_list *list, otd_run_function *function,
                  const void *args) {
    if (context->threads > 1 && list->count >= MIN_RUNS_TO_SHARE)
        otd_for_rows(context, 0, list->count, process_run, &(run_job){list, function, args});
    else
        for (int index = 0; index < list->count; index++)
            function(args, context->workers, list->runs[index]);
}
