// Shared by the programs with a planted fault. Defining FIXED builds the twin, which does the same work without it.
// The first argument is the unit of time, in milliseconds.
#pragma once

#include "work.h"
#include <glob.h>
#include <omp.h>

static double unit;

// Works by the wall clock, so that a busy machine barely changes the run's shape. A macro, so that its line is the
// caller's.
#define WORK(units)                                                                                                    \
    for (double end = wall_ms() + (units) * unit; wall_ms() < end;) SPIN(20000)

static __attribute__((constructor)) void set_up(int argc, char **argv) {
    CHECK(argc > 1 && (unit = atof(argv[1])) > 0);
}

// Prints the seconds for which the scheduler kept the threads waiting for a CPU: the kernel's word on how disturbed
// the run was, independent of omprun.
static int print_run_delay(void) {
    glob_t threads;
    double total = 0, delay;
    if (glob("/proc/self/task/*/schedstat", 0, NULL, &threads) == 0)
        for (char **path = threads.gl_pathv; *path; path++) {
            FILE *file = fopen(*path, "r");
            if (file && fscanf(file, "%*f %lf", &delay) == 1) total += delay / 1e9;
        }
    printf("%f", total);
    return 0;
}
