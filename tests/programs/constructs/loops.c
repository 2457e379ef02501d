// Worksharing loops of each schedule, with signed and with unsigned 64-bit counters.
#include <stdio.h>

static volatile unsigned long long far = 1ULL << 63;

#define LOOPS(pragma)                                                                                                  \
    _Pragma(pragma) for (long i = 500; i > -100; i -= 3) sum += i;                                                     \
    _Pragma(pragma) for (unsigned long long i = far; i < far + 700; i += 5) sum += i % 1000;

int main(void) {
    long sum = 0, running = 0, prefix[100] = {0};
    int last = 0;
#pragma omp parallel
    {
        LOOPS("omp for reduction(+ : sum) schedule(static)")
        LOOPS("omp for reduction(+ : sum) schedule(dynamic, 4)")
        LOOPS("omp for reduction(+ : sum) schedule(monotonic : dynamic)")
        LOOPS("omp for reduction(+ : sum) schedule(guided)")
        LOOPS("omp for reduction(+ : sum) schedule(monotonic : guided, 2)")
        LOOPS("omp for reduction(+ : sum) schedule(runtime)")
        LOOPS("omp for reduction(+ : sum) schedule(monotonic : runtime)")
        LOOPS("omp for reduction(task, + : sum) schedule(dynamic)")
        LOOPS("omp for reduction(+ : sum) schedule(dynamic) nowait")
// Clang 19 computes these two wrongly, with or without a profiler.
#ifndef __clang__
#pragma omp for lastprivate(conditional : last) schedule(dynamic)
        for (int i = 0; i < 100; i++)
            if (i % 7 == 0) last = i;
#pragma omp for reduction(inscan, + : running)
        for (int i = 0; i < 100; i++) {
            running += i;
#pragma omp scan inclusive(running)
            prefix[i] = running;
        }
#endif
    }
    printf("%ld %d %ld %ld\n", sum, last, prefix[50], prefix[99]);
}
