// With -DSLOW=K -DEXTRA=0.4, kernel K is called 40% more often. Every kernel gives the same result when it is repeated.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SLOW
#define SLOW (-1)
#define EXTRA 0.0
#endif

#ifndef LENGTH
#define LENGTH 1
#endif

#define KERNEL __attribute__((noinline))

static inline int calls(int kernel, int step) {
    return kernel == SLOW ? 1 + (int)((step + 1) * EXTRA) - (int)(step * EXTRA) : 1;
}

// The empty statement keeps the compiler from merging the calls.
#define RUN(kernel, step, call)                                                                                        \
    for (int left = calls(kernel, step); left > 0; left--) {                                                           \
        call;                                                                                                          \
        __asm__ volatile("" ::: "memory");                                                                             \
    }

static inline double next_random(void) {
    static unsigned long state = 1;
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 11) / 9007199254740992.0;
}
