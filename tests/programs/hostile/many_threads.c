// Up to 512 threads at once, at sizes from 32.
#include "hostile.h"
#include <omp.h>

int main(void) {
    int wanted = size < 32 ? 16 * size : 512, started = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : started)
    {
        started++;
#pragma omp barrier
        // The program's own share of its few descriptors must still be there.
#pragma omp master
        for (int i = 0; i < 32; i++) CHECK(dup(1) > 0);
    }
    CHECK(started == wanted);
    stress_all_threads(compute);
}
