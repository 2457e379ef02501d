// Work of a known length, for programs whose profile is known in advance.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// A function that keeps its own frame and its own name.
#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                                    \
            _exit(99);                                                                                                 \
        }                                                                                                              \
    } while (0)

#define SPIN(turns)                                                                                                    \
    for (long turn = 0; turn < (turns); turn++) __asm__ volatile("" : "+r"(turn))

static inline double clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline double cpu_ms(void) { return clock_ms(CLOCK_THREAD_CPUTIME_ID); }

static inline double wall_ms(void) { return clock_ms(CLOCK_MONOTONIC); }

// Uses this much of the thread's CPU time, however busy the machine is.
static FRAME void burn(double milliseconds) {
    for (double end = cpu_ms() + milliseconds; cpu_ms() < end;) SPIN(200000);
}

// Sleeps until the time has passed, even if signals interrupt it.
static FRAME void rest(double milliseconds) {
    for (double end = wall_ms() + milliseconds, left; (left = end - wall_ms()) > 0;) usleep(left * 1e3);
}
