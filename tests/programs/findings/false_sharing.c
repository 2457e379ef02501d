// Each thread has counters of its own, next to the other's. -DHEAP puts them where they have no name.
#include "planted.h"

#ifdef FIXED
enum { STRIDE = 32 };
#else
enum { STRIDE = 1 };
#endif

static _Alignas(128) volatile long counts[1024];

static FRAME void tally(volatile long *all, long count) {
#pragma omp parallel
    {
        volatile long *own = all + omp_get_thread_num() * STRIDE;
#pragma omp for
        for (long i = 0; i < count; i++) own[0] += i, own[4] ^= i; // @cause
    }
}

int main(void) {
#ifdef HEAP
    tally(aligned_alloc(128, sizeof counts), unit * 1500000);
#else
    tally(counts, unit * 1500000);
#endif
    return print_run_delay();
}
