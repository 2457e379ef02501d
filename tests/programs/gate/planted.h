// Plants a slowdown. Every kernel gives the same result when it is repeated.
//
// -DSLOW=K -DEXTRA=0.4     kernel K is called 40% more often
// -DERRATIC                by one to four times that, drawn anew for each run
// -DFAULT=F -DFAULT_MS=50  the function `fault` adds so much time, as SERIAL code, IMBALANCE or CONTENTION
// -DDISTURBED              the third run in a folder does all its work three times
#pragma once

#include "work.h"
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#ifndef SLOW
#define SLOW (-1)
#define EXTRA 0.0
#endif

#ifndef LENGTH
#define LENGTH 1
#endif

#define KERNEL __attribute__((noinline))

enum { NONE, SERIAL, IMBALANCE, CONTENTION };
#ifndef FAULT
#define FAULT NONE
#define FAULT_MS 0.0
#endif

static double extra = EXTRA;
static int usual_calls = 1;

__attribute__((constructor)) static void plant(void) {
#ifdef ERRATIC
    srand48(wall_ms() * 1e3);
    extra *= 1 + 3 * drand48();
#endif
#ifdef DISTURBED
    int counter = open("runs-so-far", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(counter, "x", 1) == 1 && lseek(counter, 0, SEEK_CUR) == 3) usual_calls = 3;
#endif
}

static inline int calls(int kernel, int step) {
    return usual_calls + (kernel == SLOW ? (int)((step + 1) * extra + 0.5) - (int)(step * extra + 0.5) : 0);
}

static FRAME void fault(double milliseconds) {
    if (FAULT == SERIAL) {
        FOR_CPU_TIME(milliseconds) SPIN(20000);
    } else {
#pragma omp parallel
        if (FAULT == CONTENTION) {
#pragma omp critical
            FOR_CPU_TIME(milliseconds / omp_get_num_threads()) SPIN(20000);
        } else if (omp_get_thread_num() == 0) {
            FOR_CPU_TIME(milliseconds) SPIN(20000);
        }
    }
}

// The empty statement keeps the compiler from merging the calls.
#define RUN(kernel, step, call)                                                                                        \
    if (FAULT != NONE && kernel == 0) fault(FAULT_MS / STEPS);                                                         \
    for (int left = calls(kernel, step); left > 0; left--) {                                                           \
        call;                                                                                                          \
        __asm__ volatile("" ::: "memory");                                                                             \
    }

static inline double next_random(void) {
    static unsigned long state = 1;
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 11) / 9007199254740992.0;
}
