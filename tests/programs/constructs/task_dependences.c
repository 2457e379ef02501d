#include <omp.h>
#include <stdio.h>

int main(void) {
    unsigned long hash = 1, copies[50], exclusive = 0, sum = 0;
    omp_depend_t on_hash;
#pragma omp depobj(on_hash) depend(inout : hash)
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 50; i++) {
#pragma omp task depend(inout : hash) priority(i % 3)
        hash = hash * 31 + i;
#pragma omp task depend(in : hash) if (i % 5)
        copies[i] = hash;
#pragma omp task depend(depobj : on_hash) final(i % 2) mergeable
        hash ^= 5;
#pragma omp task depend(mutexinoutset : exclusive)
        exclusive += i;
    }
    for (int i = 0; i < 50; i++) sum += copies[i];
    printf("%lu %lu %lu\n", hash, sum, exclusive);
}
