// Constructs that are too small to be timed one by one: tiny KIND [COUNT]. Prints how many tasks or barriers there
// were, and the seconds of work by its own clock.
#include <omp.h>
#include <stdatomic.h>
#include <string.h>

#include "../work.h"

enum { LONG_WAIT_MS = 200 };

static _Thread_local double worked_ms;

static FRAME void work(double microseconds) {
    double start = wall_ms(), now;
    int readings = 0;
    do readings++;
    while ((now = wall_ms()) < start + microseconds / 1e3);
    // The two halves of a reading at the ends are work too.
    worked_ms += (now - start) * (readings + 1) / readings;
}

static int print(long count) {
    double all_ms = 0;
#pragma omp parallel reduction(+ : all_ms)
    all_ms += worked_ms;
    return printf("%ld %f\n", count, all_ms / 1e3) < 0;
}

// Each thread makes its own tasks, and waits for each.
static long own_tasks(long count) {
#pragma omp parallel for
    for (long i = 0; i < count; i++) {
#pragma omp task
        work(2);
#pragma omp taskwait
    }
    return count;
}

// One thread makes tasks that are short and long in turn.
static long alternating_tasks(long count) {
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < count; i++) {
#pragma omp task
        work(i % 2 ? 4 : 0.3);
    }
    return count;
}

static long split(long count) {
    long left, right;
    if (count < 2) return work(3), 0;
#pragma omp task shared(left)
    left = split(count / 2);
#pragma omp task shared(right)
    right = split(count - count / 2);
#pragma omp taskwait
    return left + right + 2;
}

static long recursive_tasks(long count) {
    long tasks;
#pragma omp parallel // @team
#pragma omp single
    tasks = split(count / 2);
    return tasks;
}

// All waits but one find their task done.
static long one_long_taskwait(long count) {
    atomic_int has_begun = 0;
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < count; i++) {
        if (i == count / 4 * 3) {
#pragma omp task
            has_begun = 1, work(LONG_WAIT_MS * 1e3);
            while (!has_begun);
        } else {
#pragma omp task if (0)
            work(0.7);
        }
#pragma omp taskwait
    }
    return count;
}

static long alternating_barriers(long count) {
#pragma omp parallel
    for (long i = 0; i < count; i++) {
        work(omp_get_thread_num() == 1 && i % 2 ? 4 : 1);
#pragma omp barrier
    }
    return count;
}

static long one_long_barrier(long count) {
#pragma omp parallel
    for (long i = 0; i < count; i++) {
        work(omp_get_thread_num() == 1 && i == count / 4 * 3 ? LONG_WAIT_MS * 1e3 : 0.5);
#pragma omp barrier
    }
    return count;
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        long (*run)(long), count;
    } kinds[] = {{"own_tasks", own_tasks, 600000},
                 {"alternating_tasks", alternating_tasks, 600000},
                 {"recursive_tasks", recursive_tasks, 600000},
                 {"one_long_taskwait", one_long_taskwait, 1000000},
                 {"alternating_barriers", alternating_barriers, 100000},
                 {"one_long_barrier", one_long_barrier, 1000000}};
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++) {
        if (!strcmp(argv[1], kinds[i].name)) return print(kinds[i].run(argc > 2 ? atol(argv[2]) : kinds[i].count));
    }
    return 2;
}
