// Known numbers of events. The first argument names a scene, and the second says how often it repeats.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static FRAME void regions(long count) {
    for (long step = 0; step < count; step++) {
#pragma omp parallel num_threads(2) // @step
        {
            SPIN(100);
#pragma omp barrier
            SPIN(100);
        }
    }
}

static FRAME void tasks(long count, int threads) {
#pragma omp parallel num_threads(threads) // @team
#pragma omp single
    for (long task = 0; task < count; task++) {
#pragma omp task // @task
        SPIN(1);
    }
}

static FRAME void nested(long count) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) // @outer
    for (long step = 0; step < count; step++) {
#pragma omp parallel num_threads(2) // @inner
        SPIN(100);
    }
}

static FRAME void lock_waits(long count) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2) // @locking
    for (long round = 0; round < count; round++) {
        if (omp_get_thread_num() == 0) omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            usleep(2000);
        } else {
            omp_set_lock(&lock);
        }
        omp_unset_lock(&lock);
#pragma omp barrier
    }
}

// A child's peak includes its exit, at which the journal is packed.
static void print_peak_kilobytes(long count) {
    if (fork() == 0) {
        tasks(count, 1);
        exit(0);
    }
    struct rusage usage;
    wait3(NULL, 0, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    long count = atol(argv[2]);
    if (strcmp(argv[1], "regions") == 0) regions(count);
    if (strcmp(argv[1], "tasks") == 0) tasks(count, 2);
    if (strcmp(argv[1], "tasks-alone") == 0) tasks(count, 1);
    if (strcmp(argv[1], "peak") == 0) print_peak_kilobytes(count);
    if (strcmp(argv[1], "all") == 0) {
        regions(count);
        tasks(count, 2);
        lock_waits(20);
        nested(10);
    }
    if (strcmp(argv[1], "killed") == 0) {
        regions(count);
        // Where the journal is only copied, a sample does that once a second.
        if (argc > 3) burn(1300);
        raise(SIGKILL);
    }
}
