// One program in several builds. Its costs are CPU time, so they are the same on a busy machine.
#include "work.h"

#ifdef MOVED
#line 100
FRAME void unused(void) {
#pragma omp parallel
    burn(1);
}
#define INLINING static inline __attribute__((always_inline))
#define setup set_up
#else
#define INLINING static FRAME
#endif

#define COMPUTE(milliseconds)                                                                                          \
    for (double end = cpu_ms() + (milliseconds); cpu_ms() < end;) SPIN(200000)

static FRAME void setup(void) { COMPUTE(20); }

INLINING void smooth(void) { COMPUTE(10); }

static FRAME void solve(void) {
#pragma omp parallel
    {
        COMPUTE(10);
#ifdef SLOWER
        COMPUTE(20); // @slower
#endif
        smooth();
        SPIN(1);
    }
    SPIN(1);
}

static FRAME void write_output(void) {
#ifdef SERIAL
    COMPUTE(80); // @serial
#endif
}

// The holder sleeps, so that other processes cannot explain the wait for it.
static FRAME void append(void) {
#pragma omp parallel
    {
#pragma omp barrier
#ifdef LOCKED
#pragma omp critical
#endif
        rest(300);
    }
}

int main(int count, char **arguments) {
    setup();
    for (int step = 0; step < (count > 1 ? atoi(arguments[1]) : 4); step++) solve();
    write_output();
    if (count > 2) append();
    puts("done");
}
