// Each step has its scratch array from malloc, which is too large for the C library to keep.
#include "planted.h"
#include <sys/prctl.h>

enum { BYTES = 40 << 20, PAGE = 4096 };

static FRAME void fill(volatile char *scratch) {
#pragma omp parallel
    {
#pragma omp for nowait
        for (long i = PAGE / 2; i < BYTES; i += PAGE) scratch[i] = 1; // @cause
        WORK(0.05);
    }
}

int main(void) {
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    char *scratch = malloc(BYTES);
    for (int step = 0; step < unit / 4; step++) {
        fill(scratch);
#ifndef FIXED
        free(scratch); // @release
        scratch = malloc(BYTES);
#endif
    }
    return print_run_delay();
}
