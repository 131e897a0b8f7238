/* Checks that each BLAS routine gives the same result on two concurrent threads as on one. */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "platform/blas.h"
#include "platform/threads.h"

#define N 64
#define THREADS 2
#define ITERATIONS 30

static const char *const ROUTINES[] = {"gemm NN", "gemm TN", "gemm NT", "trsm", "potrf",
                                       "trsv",    "gemv N",  "gemv T",  "axpy", "dot"};
enum { ROUTINE_COUNT = sizeof ROUTINES / sizeof *ROUTINES };

/* Runs a routine on a positive definite matrix that differs per thread. */
#define DEFINE_RUN(p, real)                                                                        \
    static void run_##p(int routine, int thread, double *result) {                                 \
        real a[N * N], c[N * N];                                                                   \
        for (int i = 0; i < N * N; i++)                                                            \
            a[i] = c[i] = (real)(i % (N + 1) ? (i + 3 * thread) % 7 / 8.0 : N + thread);           \
        switch (routine) {                                                                         \
        case 0:                                                                                    \
            otd_##p##gemm('N', 'N', N, N, N, 1, a, N, a, N, 0, c, N);                              \
            break;                                                                                 \
        case 1:                                                                                    \
            otd_##p##gemm('T', 'N', N, N, N, 1, a, N, a, N, 0, c, N);                              \
            break;                                                                                 \
        case 2:                                                                                    \
            otd_##p##gemm('N', 'T', N, N, N, 1, a, N, a, N, 1, c, N);                              \
            break;                                                                                 \
        case 3:                                                                                    \
            otd_##p##trsm('R', 'U', 'N', 'N', N, N, 1, a, N, c, N);                                \
            break;                                                                                 \
        case 4:                                                                                    \
            otd_##p##potrf('L', N, c, N);                                                          \
            break;                                                                                 \
        case 5:                                                                                    \
            otd_##p##trsv('L', 'N', 'N', N, a, N, c);                                              \
            break;                                                                                 \
        case 6:                                                                                    \
            otd_##p##gemv('N', N, N, 1, a, N, a, 0, c);                                            \
            break;                                                                                 \
        case 7:                                                                                    \
            otd_##p##gemv('T', N, N, 1, a, N, a, 0, c);                                            \
            break;                                                                                 \
        case 8:                                                                                    \
            otd_##p##axpy(N * N, 2, a, c);                                                         \
            break;                                                                                 \
        default:                                                                                   \
            c[0] = otd_##p##dot(N * N, a, a);                                                      \
        }                                                                                          \
        for (int i = 0; i < N * N; i++) result[i] = c[i];                                          \
    }
DEFINE_RUN(s, float)
DEFINE_RUN(d, double)

typedef struct {
    void (*run)(int routine, int thread, double *result);
    int routine;
    double expected[THREADS][N * N];
    atomic_int arrived_count, mismatch_count;
} trial_state;

/* The order of a sum may follow the alignment of the stack, so rounding is allowed for. */
static int are_close(const double *a, const double *b) {
    for (int i = 0; i < N * N; i++)
        if (!(fabs(a[i] - b[i]) <= 1e-4 * (1 + fabs(b[i])))) return 0;
    return 1;
}

static void run_concurrently(void *context, int thread, int worker) {
    (void)worker;
    trial_state *state = context;
    double result[N * N];
    atomic_fetch_add(&state->arrived_count, 1);
    while (atomic_load(&state->arrived_count) < THREADS) continue;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        state->run(state->routine, thread, result);
        atomic_fetch_add(&state->mismatch_count, !are_close(result, state->expected[thread]));
    }
}

int main(void) {
    static trial_state state;
    otd_pool *pool = otd_pool_create();
    if (!pool) return 1;
    int failed = 0;
    for (int n = 0; n < 2 * ROUTINE_COUNT; n++) {
        state.run = n % 2 ? run_d : run_s;
        state.routine = n / 2;
        atomic_store(&state.arrived_count, 0);
        atomic_store(&state.mismatch_count, 0);
        for (int thread = 0; thread < THREADS; thread++)
            state.run(state.routine, thread, state.expected[thread]);
        otd_pool_run(pool, THREADS, THREADS, run_concurrently, &state);
        const int mismatch_count = atomic_load(&state.mismatch_count);
        if (mismatch_count)
            fprintf(stderr, "%c%s: %d of %d wrong\n", "sd"[n % 2], ROUTINES[state.routine],
                    mismatch_count, THREADS * ITERATIONS);
        failed |= mismatch_count > 0;
    }
    otd_pool_free(pool);
    if (!failed) puts("threads may call BLAS at once");
    return failed;
}
