// Shared by the programs that do what a profiler may not expect. The first argument is the size: the CPU time, in
// milliseconds, that each thread spends in stress(). No program's output depends on it.
#pragma once

#include "work.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int size;

static __attribute__((constructor(101))) void set_up(int argc, char **argv) {
    struct rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
    setvbuf(stdout, NULL, _IOLBF, 0);
    CHECK(argc > 1 && (size = atoi(argv[1])) > 0);
}

static FRAME void compute(void) { SPIN(5000); }

static FRAME void stress(void (*step)(void)) { FOR_CPU_TIME(size) step(); }

static FRAME void stress_all_threads(void (*step)(void)) {
#pragma omp parallel
    stress(step);
}

static inline int wait_for(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

// A figure from /proc/self/status.
static inline long status_kb(const char *name) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, name, strlen(name)) != 0) continue;
    fclose(status);
    return atol(line + strlen(name) + 1);
}
