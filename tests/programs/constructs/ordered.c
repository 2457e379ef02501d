#include <stdio.h>

static volatile unsigned long long count = 40;

#define ORDERED(pragma)                                                                                                \
    _Pragma(pragma) for (int i = 0; i < 40; i++) _Pragma("omp ordered") hash = hash * 31 + i;                          \
    _Pragma(pragma) for (unsigned long long i = 0; i < count; i++) _Pragma("omp ordered") hash = hash * 31 + i;

int main(void) {
    unsigned long hash = 0, chain[40] = {1};
#pragma omp parallel
    {
        ORDERED("omp for ordered schedule(static, 3)")
        ORDERED("omp for ordered schedule(dynamic, 2)")
        ORDERED("omp for ordered schedule(guided)")
        ORDERED("omp for ordered schedule(runtime)")
#pragma omp for ordered(1) schedule(dynamic)
        for (int i = 1; i < 40; i++) {
#pragma omp ordered depend(sink : i - 1)
            chain[i] = chain[i - 1] * 3 + i;
#pragma omp ordered depend(source)
        }
    }
    printf("%lu %lu\n", hash, chain[39]);
}
