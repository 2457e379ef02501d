// Programs whose time with a CPU for each thread is known. The argument picks one, which prints that time in
// milliseconds.
#include "work.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

static double threads;

static FRAME void work(double milliseconds) { FOR_CPU_TIME(milliseconds) SPIN(500); }

static double rounds(double pieces) { return ceil(pieces / threads); }

static FRAME double few_iterations(void) {
    for (int step = 0; step < 4; step++) {
#pragma omp parallel for // @few_iterations
        for (int i = 0; i < 4; i++) work(40);
    }
    return 4 * 40 * rounds(4);
}

static FRAME double few_chunks(void) {
#pragma omp parallel for schedule(dynamic) // @few_chunks
    for (int i = 0; i < 9; i++) work(120);
    return 120 * rounds(9);
}

// The long chunk comes first, so the others fit in beside it.
static FRAME double long_chunk(void) {
#pragma omp parallel for schedule(runtime) // @long_chunk
    for (int i = 0; i < 1000; i++) work(i == 0 ? 150 : 0.5);
    return fmax(150, 650 / threads);
}

static FRAME double serial(void) {
    work(160); // @serial
#pragma omp parallel for
    for (int i = 0; i < 1024; i++) work(0.4);
    return 160 + 0.4 * rounds(1024);
}

static FRAME double asleep(void) {
    rest(200);
#pragma omp parallel for
    for (int i = 0; i < 1024; i++) work(0.2);
    return 200 + 0.2 * rounds(1024);
}

static FRAME double critical(void) {
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 400; i++) {
        work(0.6);
#pragma omp critical // @critical
        work(0.4);
    }
    return fmax(0.6 + 400 * 0.4, 400 / threads);
}

// The turns at the lock come after the work, and do not overlap it.
static FRAME double merge(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    {
        work(400 / threads);
        omp_set_lock(&lock); // @merge
        work(160 / threads);
        omp_unset_lock(&lock);
    }
    return 400 / threads + 160;
}

static FRAME double mutex(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#pragma omp parallel for
    for (int i = 0; i < 256; i++) {
        work(0.6);
        pthread_mutex_lock(&lock); // @mutex
        work(0.6);
        pthread_mutex_unlock(&lock);
    }
    return 0.6 + 256 * 0.6;
}

static FRAME double chains(void) {
    static char links[3];
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 450; i++) {
#pragma omp task depend(inout : links[i % 3]) // @chains
        work(1);
    }
    (void)links;
    return 450 / fmin(threads, 3);
}

static FRAME double wavefront(void) {
    enum { SIDE = 16 };
    static char cells[SIDE + 1][SIDE + 1];
#pragma omp parallel
#pragma omp single
    for (int i = 1; i <= SIDE; i++) {
        for (int j = 1; j <= SIDE; j++) {
#pragma omp task depend(in : cells[i - 1][j], cells[i][j - 1]) depend(out : cells[i][j]) // @wavefront
            work(4);
        }
    }
    (void)cells;
    double rows = fmin(threads, SIDE);
    return 4 * (SIDE * SIDE / rows + rows - 1);
}

// Serial code between batches of tasks, all within one barrier interval.
static FRAME double batches(void) {
#pragma omp parallel // @batches
#pragma omp single
    for (int step = 0; step < 10; step++) {
        work(12);
        if (step % 2) {
#pragma omp taskloop num_tasks(24)
            for (int i = 0; i < 24; i++) work(2);
        } else {
            for (int i = 0; i < 24; i++) {
#pragma omp task
                work(2);
            }
#pragma omp taskwait
        }
    }
    return 10 * (12 + 2 * rounds(24));
}

static FRAME void descend(int depth) {
    work(25);
    for (int child = 0; depth > 0 && child < 2; child++) {
#pragma omp task untied // @tree
        descend(depth - 1);
    }
}

// Only the group waits for the grandchildren.
static FRAME double tree(void) {
#pragma omp parallel
#pragma omp single
    for (int step = 0; step < 2; step++) {
#pragma omp taskgroup
        descend(3);
    }
    return 2 * 25 * (1 + rounds(2) + rounds(4) + rounds(8));
}

static FRAME double undeferred(void) {
    static char value;
#pragma omp parallel
#pragma omp single
    for (int step = 0; step < 4; step++) {
#pragma omp task depend(out : value) // @undeferred
        work(30);
#pragma omp taskwait depend(in : value)
#pragma omp task if (0)
        work(10);
    }
    (void)value;
    return 4 * 40;
}

static FRAME double mix(void) {
    for (int step = 0; step < 5; step++) {
        work(5);
#pragma omp parallel
        {
#pragma omp for // @mix
            for (int i = 0; i < 4; i++) work(25);
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 64; i++) {
                work(1);
#pragma omp critical
                work(0.1);
            }
        }
    }
    return 5 * (5 + 25 * rounds(4) + fmax(1 + 6.4, 1.1 * rounds(64) + 0.1 * (fmin(threads, 64) - 1)));
}

// Each inner team has CPUs of its own.
static FRAME double nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel for // @nested
    for (int i = 0; i < 2; i++) {
#pragma omp parallel for num_threads(2)
        for (int j = 0; j < 2; j++) work(150);
    }
    return 150 * rounds(2);
}

// Each thread's first section waits for the whole block before its own.
static FRAME double ordered(void) {
#pragma omp parallel for ordered schedule(static)
    for (int i = 0; i < 512; i++) {
        work(0.05);
#pragma omp ordered // @ordered
        work(0.35);
    }
    return 512 * 0.4 - 0.05 * (threads - 1);
}

// The threads are not all there yet when the first tasks end.
static FRAME double early_tasks(void) {
    for (int step = 0; step < 40; step++) {
#pragma omp parallel
#pragma omp single
        {
            for (int i = 0; i < 4; i++) {
#pragma omp task // @early_tasks
                work(4);
            }
#pragma omp taskwait
        }
    }
    return 40 * 4;
}

static FRAME double lock_after_tasks(void) {
#pragma omp parallel for
    for (int i = 0; i < 256; i++) {
#pragma omp task
        work(0.2);
#pragma omp taskwait
#pragma omp critical // @lock_after_tasks
        work(0.7);
    }
    return 0.2 + 256 * 0.7;
}

static FRAME double serial_constructs(void) {
    for (int i = 0; i < 40000; i++) {
#pragma omp parallel if (0)
#pragma omp critical
        SPIN(1);
    }
    FOR_CPU_TIME(400) SPIN(200000); // @serial_constructs
#pragma omp parallel
    SPIN(1);
    return 400;
}

static FRAME double leaving(void) {
#pragma omp parallel
    {
#pragma omp for // @leaving
        for (int i = 0; i < 4; i++) work(160);
#pragma omp master
        exit(puts("160") < 0);
        rest(1e4);
    }
    return 0;
}

static FRAME double spinning(void) {
    static volatile int is_ready;
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        work(200);
        is_ready = 1;
    } else if (omp_get_thread_num() < 4) {
        while (!is_ready) {
        }
    }
    return 200;
}

static FRAME double own_count(void) {
#pragma omp parallel num_threads(2)
    work(20);
    return 20;
}

#define CASE(name) {#name, name}

static const struct {
    const char *name;
    double (*run)(void);
} cases[] = {CASE(few_iterations),
             CASE(few_chunks),
             CASE(long_chunk),
             CASE(serial),
             CASE(asleep),
             CASE(critical),
             CASE(merge),
             CASE(mutex),
             CASE(chains),
             CASE(wavefront),
             CASE(batches),
             CASE(tree),
             CASE(undeferred),
             CASE(mix),
             CASE(nested),
             CASE(ordered),
             CASE(early_tasks),
             CASE(lock_after_tasks),
             CASE(serial_constructs),
             CASE(leaving),
             CASE(spinning),
             CASE(own_count)};

int main(int count, char **words) {
    threads = omp_get_max_threads();
    omp_set_schedule(omp_sched_dynamic, 1);
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(words[1], cases[i].name) == 0) return printf("%g\n", cases[i].run()) < 0;
    }
    return 2;
}
